//! Which fields of a resource the host has.

use std::sync::LazyLock;

use super::{Fields, Pointer, QueryError, Result};

static NODE: LazyLock<Fields> = LazyLock::new(|| {
    let fields = Fields::new([
        "/metadata/labels",
        "/metadata/annotations",
        "/spec/taints",
        "/spec/unschedulable",
        "/status/allocatable",
        "/status/capacity",
        "/status/conditions/*/type",
        "/status/conditions/*/status",
        "/status/nodeInfo/architecture",
        "/status/nodeInfo/operatingSystem",
        "/status/nodeInfo/kubeletVersion",
    ]);
    fields.expect("these are pointers")
});

/// No cache has `managedFields`.
#[doc(hidden)]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Cached {
    #[default]
    Whole,
    /// What is kept of a node whose grant has no `fields`. Of its conditions, that is only Ready.
    Node,
    Only(Fields),
}

impl Cached {
    /// `None` for all of them.
    pub fn fields(&self) -> Option<&Fields> {
        match self {
            Self::Whole => None,
            Self::Node => Some(&NODE),
            Self::Only(fields) => Some(fields),
        }
    }

    /// Whether every value that the pointer can reach is cached.
    pub fn holds(&self, pointer: &Pointer) -> bool {
        let partial = *self == Self::Node && pointer.starts_with(&["status", "conditions"]);
        !partial && self.has(pointer, Pointer::covers)
    }

    /// A node's platform comes from its status, or else from its labels.
    pub fn check_platforms(&self) -> Result<()> {
        let Self::Only(_) = self else { return Ok(()) };
        let holds = |text| Pointer::parse(text).is_ok_and(|pointer| self.holds(&pointer));
        let status = ["/status/nodeInfo/operatingSystem", "/status/nodeInfo/architecture"];
        let labels = ["kubernetes.io/os", "kubernetes.io/arch"].map(Pointer::label);
        if status.into_iter().all(holds) || labels.iter().all(|label| self.holds(label)) {
            return Ok(());
        }
        Err(QueryError(format!(
            "`platforms` reads {}, which are not cached; add them to `fields` in the grant",
            status.join(" and ")
        )))
    }

    pub(super) fn holds_part_of(&self, pointer: &Pointer) -> bool {
        self.has(pointer, Pointer::overlaps)
    }

    fn has(&self, pointer: &Pointer, fits: fn(&Pointer, &Pointer) -> bool) -> bool {
        !pointer.starts_with(&["metadata", "managedFields"])
            && self.fields().is_none_or(|fields| fields.pointers().any(|ours| fits(ours, pointer)))
    }
}
