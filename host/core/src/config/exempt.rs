//! Requests that are never sent to a webhook.

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::validate::{Field, Format};

/// Requests that Kubernetes never sends to the host.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "exempt")]
pub struct Exempt {
    #[schemars(transform = Format::Namespace)]
    pub namespaces: Vec<String>,
    #[schemars(transform = Format::NotBlank)]
    pub users: Vec<String>,
    #[schemars(transform = Format::NotBlank)]
    pub groups: Vec<String>,
    /// Also leave out kube-system and the other namespaces that keep a cluster running.
    pub system: bool,
    /// A namespace with this label key opts out.
    #[schemars(transform = Format::LabelKey)]
    pub label: Option<String>,
}

impl Default for Exempt {
    fn default() -> Self {
        Self { namespaces: vec![], users: vec![], groups: vec![], system: true, label: None }
    }
}

impl Exempt {
    /// These exemptions added to the `inherited` ones.
    pub(super) fn added_to(&self, inherited: &Self, at: &Field<'_>) -> Self {
        let union = |first: &[String], second: &[String]| {
            first.iter().chain(second).cloned().collect::<IndexSet<_>>().into_iter().collect()
        };
        Self {
            namespaces: union(&inherited.namespaces, &self.namespaces),
            users: union(&inherited.users, &self.users),
            groups: union(&inherited.groups, &self.groups),
            system: if at.get("system").is_set() { self.system } else { inherited.system },
            label: self.label.clone().or(inherited.label.clone()),
        }
    }
}
