//! The question of whether a user may do something.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// The `spec` of a SubjectAccessReview about a resource.
#[derive(Clone, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct AccessReview {
    user: String,
    groups: BTreeSet<String>,
    resource_attributes: Attributes,
}

#[derive(Clone, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
struct Attributes {
    namespace: String,
    verb: String,
    group: String,
    version: String,
    resource: String,
    subresource: String,
    name: String,
}

impl AccessReview {
    /// Empty for a question about the whole cluster.
    pub fn namespace(&self) -> &str {
        &self.resource_attributes.namespace
    }

    /// Whether `asked` has all that this one names.
    pub fn stands_for(&self, asked: &Self) -> bool {
        let mut pairs = self.texts().into_iter().zip(asked.texts());
        self.groups.is_subset(&asked.groups)
            && pairs.all(|(it, asked)| it.is_empty() || it == asked)
    }

    fn texts(&self) -> [&String; 8] {
        let Attributes { namespace, verb, group, version, resource, subresource, name } =
            &self.resource_attributes;
        [&self.user, namespace, verb, group, version, resource, subresource, name]
    }
}
