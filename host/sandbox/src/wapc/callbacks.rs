//! The host calls of Kubewarden's policies, answered through the plugin's lookups.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use wadmit_core::limits::LOOKUP_QUERY_BYTES;

use super::{
    ask::{self, CallError, Reply},
    verify,
};
use crate::{logs::Level, memory::split, state::CallState};

pub(super) type Guest<'a> = wasmtime::Caller<'a, CallState>;

/// The address and length of a binding, a namespace, an operation and a payload.
pub(super) type HostCall = (u32, u32, u32, u32, u32, u32, u32, u32);

pub(super) async fn host_call(guest: &mut Guest<'_>, args: HostCall) -> wasmtime::Result<Reply> {
    let (memory, state) = split(guest)?;
    let name =
        [memory.read(args.0, args.1)?, memory.read(args.2, args.3)?, memory.read(args.4, args.5)?];
    run(state, name, memory.read(args.6, args.7)?).await
}

async fn run(state: &mut CallState, name: [&[u8]; 3], payload: &[u8]) -> wasmtime::Result<Reply> {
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
            [b"kubewarden", b"kubernetes", b"can_i"] => ask::can_i(state, read(payload)?).await,
            [b"kubewarden", b"oci", b"v1/verify"] => {
                verify::verify(state, verify::from_v1(read(payload)?)?).await
            }
            [b"kubewarden", b"oci", b"v2/verify"] => verify::verify(state, read(payload)?).await,
            [_, namespace, operation] => {
                Err(CallError::Unsupported(state.setup.unsupported.note(namespace, operation)))
            }
        }
    };
    Ok(reply.await)
}

fn read<T: DeserializeOwned>(payload: &[u8]) -> Result<T, CallError> {
    if payload.len() > LOOKUP_QUERY_BYTES {
        return Err(CallError::PayloadTooLarge);
    }
    Ok(serde_json::from_slice(payload)?)
}

fn log(state: &mut CallState, payload: &[u8]) -> wasmtime::Result<()> {
    // What is too long to log is too long to parse.
    let event = (payload.len() <= wadmit_core::limits::LOG_BYTES)
        .then(|| serde_json::from_slice(payload).ok());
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
