//! The namespaces that a team is confined to.

use std::{fmt, sync::Arc};

use serde::Deserialize;

use crate::names::matches_pattern;

/// Names, in which `*` stands for any text.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct NamespaceSet(Arc<[String]>);

impl NamespaceSet {
    /// False for the empty name, which cluster-scoped objects have.
    pub fn contains(&self, name: &str) -> bool {
        !name.is_empty() && self.0.iter().any(|pattern| matches_pattern(pattern, name))
    }

    pub fn patterns(&self) -> &[String] {
        &self.0
    }

    pub fn has_wildcard(&self) -> bool {
        self.0.iter().any(|pattern| pattern.contains('*'))
    }

    /// The names that have no wildcard.
    pub fn named(&self) -> Vec<String> {
        self.0.iter().filter(|pattern| !pattern.contains('*')).cloned().collect()
    }
}

impl From<Vec<String>> for NamespaceSet {
    fn from(patterns: Vec<String>) -> Self {
        Self(patterns.into())
    }
}

impl fmt::Display for NamespaceSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(", "))
    }
}
