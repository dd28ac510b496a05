//! Modules with versions: pulled from a mock registry, signed, cached, pinned and named by content.

mod cache;
mod config;
mod layouts;
mod rewriting;
mod serving;
mod signatures;

use serde_json::{Value, json};

use crate::support::{
    Cmd, Site, merged, pod,
    registry::{MockRegistry, digest},
    stamping::{stamping, status_says},
    webhook,
};

fn version(name: &str) -> Vec<u8> {
    stamping("labels", name)
}

/// One plugin on `/p`.
fn config_of(source: &Value, module: &str) -> Value {
    let plugin = json!({"module": module, "limits": {"timeout": "8s"}});
    json!({"sources": [source], "webhooks": [webhook("/p", [plugin])]})
}

/// `wadmit run` on a pod, with a cache of the site's own.
fn run(site: &Site, config: &Value) -> Cmd {
    site.write("config.yaml", config.to_string());
    site.write("pod.yaml", pod("web").to_string());
    site.wadmit(["run", "--config=config.yaml", "--cache-dir=cache", "pod.yaml"])
}
