//! Kubewarden's host calls by name, and which of them wadmit answers.

use std::collections::HashSet;

use parking_lot::Mutex;

/// The calls that a `lookups` grant opens.
pub const CLUSTER_CALLS: [&str; 3] = [
    "kubernetes/get_resource",
    "kubernetes/list_resources_all",
    "kubernetes/list_resources_by_namespace",
];

/// The call that a `lookups` grant of access reviews opens.
pub const ACCESS_REVIEW_CALL: &str = "kubernetes/can_i";

/// The calls that a `registries` grant opens.
pub const REGISTRY_CALLS: [&str; 5] = [
    "oci/v1/manifest_digest",
    "oci/v1/oci_manifest",
    "oci/v1/oci_manifest_config",
    "oci/v1/verify",
    "oci/v2/verify",
];

/// The rest of Kubewarden's calls.
pub const UNSUPPORTED_CALLS: [&str; 2] =
    ["net/v1/dns_lookup_host", "crypto/v1/is_certificate_trusted"];

/// Whether a host capability, such as `oci/*`, includes `call`.
pub fn covers(capability: &str, call: &str) -> bool {
    let capability = capability.trim();
    capability.strip_suffix('*').map_or(capability == call, |start| call.starts_with(start))
}

/// The unsupported calls that one plugin has made, so that each is logged once.
pub(crate) struct Unsupported {
    plugin: String,
    seen: Mutex<HashSet<&'static str>>,
}

impl Unsupported {
    pub fn new(plugin: &str) -> Self {
        Self { plugin: plugin.to_owned(), seen: Mutex::default() }
    }

    /// Notes a call, and gives its name.
    pub fn note(&self, namespace: &[u8], operation: &[u8]) -> String {
        let name = [namespace, operation]
            .map(|part| String::from_utf8_lossy(&part[..part.len().min(64)]))
            .join("/");
        // A guest could put anything it has read into a call's name, so only known ones are logged.
        let call =
            UNSUPPORTED_CALLS.into_iter().find(|known| *known == name).unwrap_or("an unknown call");
        if self.seen.lock().insert(call) {
            tracing::warn!(
                plugin = self.plugin,
                call,
                "plugin made a host call that is not supported"
            );
        }
        name
    }
}
