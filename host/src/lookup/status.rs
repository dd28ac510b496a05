//! How each grant is doing, for `/status`.

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GrantStatus {
    /// `resource.group`, or a registry's host.
    pub grant: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub state: GrantState,
    /// The cause, where something is wrong.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// How many objects are cached, or have been listed so far while it is starting.
    pub objects: usize,
    /// For how long the cache has not been following the cluster.
    pub stale_seconds: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum GrantState {
    /// The first list has not ended yet.
    Starting,
    /// The cache is complete and its watch is open.
    Synced,
    /// The watch is broken. What was cached is still served.
    Stale,
    /// The host lacks RBAC for it.
    Forbidden,
    /// The cluster has no such resource, so far.
    NotInstalled,
    /// It is too large to cache or cannot be watched, so lookups go to the API server.
    Uncached,
    /// Nothing is cached and the source cannot be reached.
    Unavailable,
    /// A registry that answered its last fetch, or has had none.
    Ready,
}
