//! The host calls of Kubewarden's policies, answered through the plugin's lookups.

use std::collections::HashSet;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::ask;
use crate::{
    limits::LOOKUP_QUERY_BYTES,
    sandbox::{Level, state::State},
};

/// A reply, or an error that the guest can handle.
pub(super) type Reply = Result<String, String>;

/// The calls that a `lookups` grant opens.
pub const CLUSTER_CALLS: [&str; 3] = [
    "kubernetes/get_resource",
    "kubernetes/list_resources_all",
    "kubernetes/list_resources_by_namespace",
];

/// The calls that a `registries` grant opens.
pub const REGISTRY_CALLS: [&str; 3] =
    ["oci/v1/manifest_digest", "oci/v1/oci_manifest", "oci/v1/oci_manifest_config"];

/// The rest of Kubewarden's calls.
pub const UNSUPPORTED_CALLS: [&str; 5] = [
    "kubernetes/can_i",
    "oci/v1/verify",
    "oci/v2/verify",
    "net/v1/dns_lookup_host",
    "crypto/v1/is_certificate_trusted",
];

/// Runs the call that `name` gives as binding, namespace and operation.
pub(super) async fn run(
    state: &mut State,
    name: [&[u8]; 3],
    payload: &[u8],
) -> wasmtime::Result<Reply> {
    if let [b"kubewarden", b"tracing", b"log"] = name {
        return log(state, payload).map(|()| Ok(String::new()));
    }
    let reply = async {
        match name {
            [b"kubewarden", b"kubernetes", b"get_resource"] => {
                ask::get(state, read(payload)?).await
            }
            [
                b"kubewarden",
                b"kubernetes",
                b"list_resources_all" | b"list_resources_by_namespace",
            ] => ask::list(state, read(payload)?).await,
            [b"kubewarden", b"oci", b"v1/manifest_digest"] => {
                ask::digest(state, read(payload)?).await
            }
            [b"kubewarden", b"oci", b"v1/oci_manifest"] => {
                ask::manifest(state, read(payload)?).await
            }
            [b"kubewarden", b"oci", b"v1/oci_manifest_config"] => {
                ask::manifest_and_config(state, read(payload)?).await
            }
            [_, namespace, operation] => Err(state.setup.unsupported.refuse(namespace, operation)),
        }
    };
    Ok(reply.await)
}

fn read<T: DeserializeOwned>(payload: &[u8]) -> Result<T, String> {
    if payload.len() > LOOKUP_QUERY_BYTES {
        return Err(format!("a payload of more than {LOOKUP_QUERY_BYTES} bytes"));
    }
    serde_json::from_slice(payload).map_err(|error| format!("bad payload: {error}"))
}

fn log(state: &mut State, payload: &[u8]) -> wasmtime::Result<()> {
    // What is too long to log is too long to parse.
    let event =
        (payload.len() <= crate::limits::LOG_BYTES).then(|| serde_json::from_slice(payload).ok());
    let Some::<Map<_, _>>(mut event) = event.flatten() else {
        return state.logs.push(Level::Info, payload);
    };
    let mut take = |key| event.shift_remove(key).and_then(|value| value.as_str().map(String::from));
    let level = match take("level").unwrap_or_default().to_lowercase().as_str() {
        "error" => Level::Error,
        "warning" | "warn" => Level::Warn,
        "debug" | "trace" => Level::Debug,
        _ => Level::Info,
    };
    let mut text = take("message").unwrap_or_default();
    if !event.is_empty() {
        text = format!("{text} {}", Value::from(event));
    }
    state.logs.push(level, text.as_bytes())
}

/// The unsupported calls that one plugin has made, so that each is logged once.
pub(in crate::sandbox) struct Unsupported {
    plugin: String,
    seen: Mutex<HashSet<&'static str>>,
}

impl Unsupported {
    pub fn new(plugin: &str) -> Self {
        Self { plugin: plugin.to_owned(), seen: Mutex::default() }
    }

    fn refuse(&self, namespace: &[u8], operation: &[u8]) -> String {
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
        format!("the host call {name} is not supported by wadmit")
    }
}
