//! `wadmit serve` over real TLS, with no cluster.

mod chain;
mod clients;
mod crowds;
mod essentials;
mod failures;
mod isolation;
mod lifecycle;
mod logs;
mod memory;
mod protocol;
mod records;
mod sizes;
mod startup;
mod traces;
mod validation;
mod version;

use serde_json::{Value, json};

use crate::support::*;

const SERVE: [&str; 7] = [
    "serve",
    "--config",
    "config.yaml",
    "--listen",
    "127.0.0.1:0",
    "--admin-listen",
    "127.0.0.1:0",
];

/// The scripted guest under another name, with further keys of a plugin's config.
fn named(name: &str, script: Value, keys: Value) -> Value {
    merged(merged(scripted(script), json!({"name": name})), keys)
}

/// A script that adds one key to a pod's spec.
fn setting(key: &str) -> Value {
    json!({"patch": [{"op": "add", "path": format!("/spec/{key}"), "value": "set"}]})
}

/// The creation of a pod that carries its own script.
fn following(script: Value) -> Review {
    Review::create(with_script(pod("web"), script))
}

/// A host with the scripted guest on `/p`.
async fn plain_host() -> Host {
    Host::with(config([webhook("/p", [scripted(json!({}))])])).start().await
}

/// The same under `--memory-limit`.
async fn host_within(limit: &str) -> Host {
    let config = config([webhook("/p", [scripted(json!({}))])]);
    Host::with(config).args(["--memory-limit", limit]).start().await
}

/// Calls `/p` of a host that serves a self-signed certificate.
async fn admit_unverified(address: &str, review: &Review) -> Reply {
    wadmit::crypto::install();
    let client = reqwest::Client::builder().no_proxy().tls_danger_accept_invalid_certs(true);
    let call = client.build().unwrap().post(format!("https://{address}/p"));
    Reply::read(call.json(&review.0).send().await.unwrap()).await
}
