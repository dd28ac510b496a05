//! How kinds and resources are named, and what can be told about them without a cluster.

use std::fmt;

use crate::config::LookupGrant;

/// A resource as the config names it: `nodes`, `rayjobs.ray.io`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ResourceName {
    pub plural: String,
    pub group: String,
}

impl ResourceName {
    pub fn of(grant: &LookupGrant) -> Self {
        Self { plural: grant.resource.clone(), group: grant.group.clone() }
    }

    /// The likely resource of a kind.
    pub fn guess(api_version: &str, kind: &str) -> Self {
        Self { plural: plural(kind), group: group_of(api_version).into() }
    }

    pub fn secrets() -> Self {
        Self::guess("v1", "Secret")
    }

    pub fn is(&self, text: &str) -> bool {
        text.split_once('.').unwrap_or((text, "")) == (&self.plural, &self.group)
    }
}

impl fmt::Display for ResourceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dot = if self.group.is_empty() { "" } else { "." };
        write!(f, "{}{dot}{}", self.plural, self.group)
    }
}

/// What a cluster's discovery, or the objects in files, say about a resource.
#[derive(Clone, Debug)]
pub struct KindInfo {
    pub kind: String,
    pub namespaced: bool,
    pub watchable: bool,
    /// Each `apiVersion` that serves it, never none. The first is the one that is cached.
    pub api_versions: Vec<String>,
}

/// The group of an `apiVersion`; empty for the core group.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// The resource name that Kubernetes' own kinds have, and that generators give to custom ones.
pub fn plural(kind: &str) -> String {
    let kind = kind.to_ascii_lowercase();
    match kind.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ if kind == "endpoints" => kind,
        _ if ["s", "x", "z", "ch", "sh"].iter().any(|end| kind.ends_with(end)) => kind + "es",
        _ => kind + "s",
    }
}

/// Whether this is one of Kubernetes' own kinds that live outside namespaces.
pub fn is_cluster_scoped(group: &str, kind: &str) -> bool {
    is_namespaced(group, kind) == Some(false)
}

/// Whether this is one of Kubernetes' own groups.
pub fn is_built_in(group: &str) -> bool {
    is_namespaced(group, "").is_some()
}

/// Whether one of Kubernetes' own kinds lives in namespaces; `None` for a group that is not its own.
pub fn is_namespaced(group: &str, kind: &str) -> Option<bool> {
    is_namespaced_resource(group, &plural(kind))
}

/// The same by the resource's plural name.
pub fn is_namespaced_resource(group: &str, plural: &str) -> Option<bool> {
    let cluster = match group.strip_suffix(".k8s.io").unwrap_or(group) {
        "" => matches!(plural, "nodes" | "namespaces" | "persistentvolumes" | "componentstatuses"),
        "apps" | "autoscaling" | "batch" | "policy" | "coordination" | "discovery" | "events" => {
            false
        }
        "admissionregistration"
        | "apiextensions"
        | "apiregistration"
        | "flowcontrol.apiserver"
        | "node"
        | "scheduling" => true,
        "certificates" => plural != "podcertificaterequests",
        "networking" => matches!(plural, "ingressclasses" | "ipaddresses" | "servicecidrs"),
        "rbac.authorization" => plural.starts_with("cluster"),
        "resource" => !plural.starts_with("resourceclaim"),
        "storage" => plural != "csistoragecapacities",
        _ => return None,
    };
    Some(!cluster)
}
