//! The host calls of Kubewarden's policies, answered through the plugin's lookups.

use std::collections::HashSet;

use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use super::masks::Masks;
use crate::{
    json::{Document, Node},
    limits::LOOKUP_QUERY_BYTES,
    sandbox::{Level, state::State},
};

/// A reply, or an error that the guest can handle.
type Reply = Result<String, String>;

/// Runs the call that `name` gives as binding, namespace and operation.
pub(super) async fn run(
    state: &mut State,
    name: [&[u8]; 3],
    payload: &[u8],
) -> wasmtime::Result<Reply> {
    if let [b"kubewarden", b"tracing", b"log"] = name {
        return log(state, payload).map(|()| Ok(String::new()));
    }
    let read = || match payload.len() {
        ..=LOOKUP_QUERY_BYTES => {
            serde_json::from_slice(payload).map_err(|error| format!("bad payload: {error}"))
        }
        _ => Err(format!("a payload of more than {LOOKUP_QUERY_BYTES} bytes")),
    };
    let reply = async {
        match name {
            [b"kubewarden", b"kubernetes", b"get_resource"] => get(state, &read()?).await,
            [
                b"kubewarden",
                b"kubernetes",
                b"list_resources_all" | b"list_resources_by_namespace",
            ] => list(state, &read()?).await,
            [b"kubewarden", b"oci", b"v1/manifest_digest"] => {
                let image = found(state, json!({"image": read()?}), None).await?;
                Ok(json!({"digest": image.root().pointer("/found/digest").and_then(Node::as_str)})
                    .to_string())
            }
            [b"kubewarden", b"oci", b"v1/oci_manifest"] => {
                let image = found(state, json!({"image": read()?, "manifest": true}), None).await?;
                Ok(image.root().pointer("/found/manifest").map_or("null", Node::raw).to_owned())
            }
            [_, namespace, operation] => Err(state.setup.unsupported.refuse(namespace, operation)),
        }
    };
    Ok(reply.await)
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

/// A lookup's answer, if it has `found`. A miss is reported as `missing`, where that is given.
async fn found(
    state: &mut State,
    mut query: Value,
    missing: Option<String>,
) -> Result<Document, String> {
    if let Some(fields) = query.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    let answer = state.lookup(query.to_string().as_bytes()).await;
    let answer = Document::parse(answer).map_err(|error| error.to_string())?;
    let Some(error) = answer.root().text("error") else { return Ok(answer) };
    let message = answer.root().text("message").unwrap_or_default();
    Err(missing.filter(|_| error == "notFound").unwrap_or_else(|| format!("{error}: {message}")))
}

fn text<'a>(request: &'a Value, key: &str) -> &'a str {
    request[key].as_str().unwrap_or_default()
}

async fn get(state: &mut State, request: &Value) -> Reply {
    let [api_version, kind, name] = ["api_version", "kind", "name"].map(|key| text(request, key));
    let query = json!({"apiVersion": api_version, "kind": kind, "namespace": request["namespace"], "name": name});
    // Policies match on this wording.
    let mut missing = format!("Cannot find {api_version}/{kind} named '{name}'");
    if let Some(namespace) = request["namespace"].as_str() {
        missing += &format!(" inside of namespace '{namespace}'");
    }
    let answer = found(state, query, Some(missing)).await?;
    let mut reply = String::new();
    if let Some(object) = answer.root().get("found") {
        Masks::new(&request["field_masks"]).write(object, &mut reply);
    }
    Ok(reply)
}

async fn list(state: &mut State, request: &Value) -> Reply {
    let [api_version, kind, selector] =
        ["api_version", "kind", "label_selector"].map(|key| text(request, key));
    let query = json!({
        "apiVersion": api_version,
        "kind": kind,
        "namespace": request["namespace"],
        "selector": selector,
        "fieldSelector": request["field_selector"],
    });
    let answer = found(state, query, None).await?;
    let (api_version, kind) = (json!(api_version), json!(format!("{kind}List")));
    let mut reply =
        format!(r#"{{"apiVersion":{api_version},"kind":{kind},"metadata":{{}},"items":"#);
    if let Some(items) = answer.root().get("found") {
        Masks::new(&request["field_masks"]).write(items, &mut reply);
    }
    Ok(reply + "}")
}

/// The unsupported calls that one plugin has made, so that each is logged once.
pub(in crate::sandbox) struct Unsupported {
    plugin: String,
    seen: Mutex<HashSet<&'static str>>,
}

/// A guest could put anything it has read into a call's name, so only these are ever logged.
const KNOWN: [&str; 6] = [
    "kubernetes/can_i",
    "oci/v1/oci_manifest_config",
    "oci/v1/verify",
    "oci/v2/verify",
    "net/v1/dns_lookup_host",
    "crypto/v1/is_certificate_trusted",
];

impl Unsupported {
    pub fn new(plugin: &str) -> Self {
        Self { plugin: plugin.to_owned(), seen: Mutex::default() }
    }

    fn refuse(&self, namespace: &[u8], operation: &[u8]) -> String {
        let name = [namespace, operation]
            .map(|part| String::from_utf8_lossy(&part[..part.len().min(64)]))
            .join("/");
        let call = KNOWN.into_iter().find(|known| *known == name).unwrap_or("an unknown call");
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
