//! Leaving out the changes that would set a controller looping.
//!
//! A controller compares what it made with the owner that it was made for. If a webhook has made
//! them differ, the controller makes another, which the webhook changes in turn. Failing the
//! plugin for it could block the rollout, so only that part of its change is left out.

use std::{borrow::Cow, cell::OnceCell};

use super::{
    allow::PointerSet,
    path::{Segment, to_pointer},
    tree::{Body, Set, Tree},
    view::View,
};
use crate::json::Node;

/// The group and name of each resource, apart from pods, that has parts which are left out.
pub const CONTROLLED_RESOURCES: [(&str, &str); 3] = [
    ("apps", "replicasets"),
    ("apps", "controllerrevisions"),
    ("discovery.k8s.io", "endpointslices"),
];

/// Each kind, and the `apiVersion` and kind of an owner whose controller makes it.
const OWNERS: &[(&str, &str, &str)] = &[
    ("ReplicaSet", "apps/v1", "Deployment"),
    ("ControllerRevision", "apps/v1", "DaemonSet"),
    ("ControllerRevision", "apps/v1", "StatefulSet"),
    ("Pod", "apps/v1", "DaemonSet"),
    ("Pod", "apps/v1", "ReplicaSet"),
    ("Pod", "apps/v1", "StatefulSet"),
    ("Pod", "batch/v1", "Job"),
    ("Pod", "v1", "ReplicationController"),
    ("EndpointSlice", "v1", "Endpoints"),
    ("EndpointSlice", "v1", "Service"),
];

const MANAGED_BY: &str = "endpointslice.kubernetes.io/managed-by";

/// Controllers add these, and go by them.
#[rustfmt::skip]
const CONTROLLER_LABELS: &[&str] = &[
    "batch.kubernetes.io/controller-uid", "controller-revision-hash", "controller-uid", MANAGED_BY,
    "kubernetes.io/service-name", "pod-template-generation", "pod-template-hash",
    "statefulset.kubernetes.io/pod-name",
];

/// A pod does not show its owner's selector. These are what kubectl, Helm and custom put there.
#[rustfmt::skip]
const USUAL_SELECTOR_LABELS: &[&str] = &[
    "app", "app.kubernetes.io/component", "app.kubernetes.io/instance", "app.kubernetes.io/name",
    "component", "k8s-app", "name", "release", "run",
];

/// The parts of a plugin's change that were not sent.
#[derive(Debug)]
pub struct LeftOut {
    /// Pointers into the object.
    pub paths: Vec<String>,
    /// The kind of the object's owner.
    pub owner: &'static str,
}

impl LeftOut {
    pub fn reason(&self) -> String {
        let owner = self.owner;
        format!(
            "that could set the {owner} controller looping; if it is safe, name it in allowInvalid"
        )
    }
}

/// Undoes those changes in `merged`, unless `allow` covers them. `requested` is the request's object.
pub(super) fn leave_out(
    requested: Node<'_>,
    merged: &mut Tree<'_>,
    allow: &PointerSet,
) -> Option<LeftOut> {
    let object = View::Given(requested);
    let (kind, owner) =
        (object.text("kind")?, controller(object.find("metadata/ownerReferences"))?);
    let (api_version, owner_kind) = (owner.text("apiVersion")?, owner.text("kind")?);
    let &(kind, _, owner) =
        OWNERS.iter().find(|it| **it == (&*kind, &*api_version, &*owner_kind))?;
    // Anyone may publish a slice for a Service, and the controllers leave those alone.
    let manager = || object.find("metadata/labels")?.text(MANAGED_BY);
    if kind == "EndpointSlice" && !manager()?.ends_with("-controller.k8s.io") {
        return None;
    }
    let mut paths = Vec::new();
    Owned { object, kind, owner, allow, labels: OnceCell::new() }.undo(
        merged,
        &mut Vec::new(),
        &mut paths,
    );
    (!paths.is_empty()).then_some(LeftOut { paths, owner })
}

struct Owned<'a> {
    object: View<'a>,
    kind: &'static str,
    owner: &'static str,
    allow: &'a PointerSet,
    /// The keys of those by which the controller knows the object.
    labels: OnceCell<Set<Cow<'a, str>>>,
}

type Value<'a> = Option<View<'a>>;

impl<'a> Owned<'a> {
    /// Leaves `tree` open only if something in it is still changed.
    fn undo<'t>(&self, tree: &mut Tree<'t>, path: &mut Vec<Segment<'t>>, undone: &mut Vec<String>) {
        let (Some(given), Body::Map(entries)) = (tree.origin, &mut tree.body) else { return };
        let (olds, before) = (OnceCell::new(), undone.len());
        entries.retain(|key, slot| {
            let new = slot.as_ref().map(Tree::view);
            if new.is_some_and(|new| !new.is_changed()) {
                return true;
            }
            let old = match &*slot {
                Some(tree) => tree.origin,
                None => olds.get_or_init(|| View::Given(given).keyed())[&**key].node(),
            };
            path.push(Segment::Key(key.clone()));
            let is_undone =
                self.is_compared(path, old.map(View::Given), new) && !self.allow.covers(path);
            if is_undone {
                undone.push(to_pointer(path));
                *slot = old.map(Tree::given);
            } else if let Some(tree) = slot.as_mut().filter(|tree| tree.is_in_place())
                && matches!(&**key, "metadata" | "labels" | "annotations" | "spec")
                && path.len() <= 2
            {
                self.undo(tree, path, undone);
            }
            path.pop();
            !is_undone || old.is_some()
        });
        if undone.len() > before && tree.view().edits().next().is_none() {
            *tree = Tree::given(given);
        }
    }

    fn is_compared(&self, path: &[Segment<'_>], old: Value<'_>, new: Value<'_>) -> bool {
        let keys = [0, 1, 2].map(|at| path.get(at).and_then(Segment::key).unwrap_or_default());
        let is_replaced = old.is_some() && new.and_then(View::origin).is_none();
        let is_zero =
            |it: View<'_>| it.is_null() || matches!(it.node().map(Node::raw), Some("0" | "\"\""));
        match (self.owner, self.kind, keys) {
            // What a round trip through a typed struct adds.
            (_, _, ["spec", "nodeName" | "minReadySeconds", _])
                if old.is_none() && new.is_some_and(is_zero) =>
            {
                false
            }
            (_, _, ["metadata", "labels", ""]) => is_replaced && !self.labels().is_empty(),
            (_, _, ["metadata", "labels", key]) => self.labels().contains(key),
            (_, _, ["metadata", "ownerReferences", _]) => owner_uid(old) != owner_uid(new),
            // A Deployment's annotations are copied to its ReplicaSet.
            (_, "ReplicaSet", ["metadata", "annotations", _]) => is_replaced,
            (_, "ReplicaSet", ["spec", key, _]) => {
                matches!(key, "template" | "selector" | "replicas" | "minReadySeconds")
            }
            (_, "ControllerRevision", [key, ..]) => key == "data",
            (_, "EndpointSlice", [key, ..]) => matches!(key, "addressType" | "ports"),
            ("Job", _, ["metadata", "annotations", key]) => {
                is_replaced && key == "batch.kubernetes.io/job-completion-index"
            }
            ("StatefulSet", _, ["metadata", "name", _]) => true,
            ("DaemonSet", _, ["spec", "affinity", _]) => target_node(old) != target_node(new),
            ("DaemonSet", _, ["spec", "nodeName", _]) => {
                new.and_then(View::as_str) != target_node(self.object.find("spec/affinity"))
            }
            _ => false,
        }
    }

    fn labels(&self) -> &Set<Cow<'a, str>> {
        self.labels.get_or_init(|| {
            let keys =
                |path| self.object.find(path).into_iter().flat_map(View::entries).map(|it| it.0);
            let all = || keys("metadata/labels");
            let is_added = |key: &Cow<'_, str>| CONTROLLER_LABELS.contains(&&**key);
            match (self.owner, self.kind) {
                (_, "ReplicaSet") => {
                    let terms = self.object.find("spec/selector/matchExpressions");
                    let terms = terms.into_iter().flat_map(View::items);
                    keys("spec/selector/matchLabels")
                        .chain(terms.filter_map(|it| it.text("key")))
                        .collect()
                }
                (_, "ControllerRevision") => all().collect(),
                ("Job", _) | (_, "EndpointSlice") => all().filter(is_added).collect(),
                // A selector cannot be empty.
                _ if all().filter(|key| !is_added(key)).count() == 1 => all().collect(),
                _ => all()
                    .filter(|key| is_added(key) || USUAL_SELECTOR_LABELS.contains(&&**key))
                    .collect(),
            }
        })
    }
}

fn controller(owners: Value<'_>) -> Value<'_> {
    owners?.items().find(|owner| {
        owner.get("controller").and_then(View::node).and_then(Node::as_bool) == Some(true)
    })
}

fn owner_uid(owners: Value<'_>) -> Option<Cow<'_, str>> {
    controller(owners)?.text("uid")
}

/// The node that a DaemonSet's pod was made for.
fn target_node(affinity: Value<'_>) -> Option<Cow<'_, str>> {
    fn named(term: View<'_>) -> Option<Cow<'_, str>> {
        let mut fields = term.get("matchFields")?.items();
        let field = fields.find(|field| field.text("operator").as_deref() == Some("In"))?;
        field.get("values")?.items().next()?.as_str()
    }
    let required = affinity?.find("nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution")?;
    let mut nodes = required.get("nodeSelectorTerms")?.items().map(named);
    let first = nodes.next()??;
    // Terms are alternatives, so each must name the node.
    nodes.all(|node| node.as_ref() == Some(&first)).then_some(first)
}
