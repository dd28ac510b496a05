//! What a replica tells its peers, as JSON in its Lease.
//!
//! Two releases read each other's reports during an upgrade, so fields may only ever be added.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wadmit_core::config::WebhookType;

use crate::control::certificate::identity::Ca;

/// A path in one of the two webhook configurations.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Route {
    pub path: String,
    pub mutating: bool,
}

impl Route {
    pub fn new(path: &str, kind: WebhookType) -> Self {
        Self { path: path.to_owned(), mutating: kind == WebhookType::Mutating }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::control) struct ReplicaReport {
    /// It takes traffic.
    pub ready: bool,
    /// The digest of its config file.
    pub config: String,
    /// What its config registers, in order.
    pub wants: Vec<Want>,
    /// Every path that it answers, which includes those on their way out.
    pub answers: Vec<String>,
    /// Paths with a fail-closed plugin that has no module.
    pub impaired: Vec<String>,
    /// The path and name of each plugin that lacks its module from a registry.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unpulled: Vec<(String, String)>,
    /// The lookup caches and schemas that it needs and lacks.
    pub missing: Vec<String>,
    /// Paths that wait for the first attempt to fill one of those to end.
    pub filling: Vec<String>,
    /// Some path or plugin is not served as its config file has it.
    pub relies_on_memory: bool,
    /// Those paths.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub held: Vec<String>,
    /// By team, the digest of its files, if they are served as they are written.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub teams: BTreeMap<String, String>,
    /// The CAs that it needs in every `caBundle`.
    pub cas: Vec<Ca>,
    /// The CA of the certificate that it serves.
    pub signer: Option<Ca>,
}

/// One version of a path's entry.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Want {
    #[serde(flatten)]
    pub route: Route,
    /// The digest of the entry, as this replica would write it.
    pub entry: String,
}

impl ReplicaReport {
    pub fn entry(&self, route: &Route) -> Option<&str> {
        self.wants.iter().find(|want| want.route == *route).map(|want| want.entry.as_str())
    }

    /// Whether a request for `path` gets the decision that the config asks for.
    pub fn serves(&self, path: &String) -> bool {
        self.answers.contains(path) && !self.impaired.contains(path)
    }
}
