//! Lookups against a real API server and a real registry.

mod caches;
mod certificates;
mod client;
mod fields;
mod grants;
mod outage;
mod registry;
mod restore;

use std::{
    path::Path,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use wadmit::lookup::{Access, GrantState, Lookups};

use crate::support::{
    Cluster, Metrics, Namespace, PATIENCE, config_map, eventually, lookups::*, merged, mock,
};

async fn connect(kubeconfig: &Path) -> kube::Client {
    wadmit::kube::connect(Some(kubeconfig)).await.unwrap().unwrap()
}

async fn as_admin(cluster: &Cluster) -> Lookups {
    Lookups::from_cluster(connect(&cluster.kubeconfig()).await)
}

/// Access with these `lookups`, once its caches are filled or have failed to fill.
async fn granted(lookups: &Lookups, grants: Value) -> Access {
    let access = lookups.access(&plugin(json!({"lookups": grants}))).unwrap();
    access.settled().await;
    access
}

async fn ask(access: &Access, query: &Value) -> Value {
    ask_within(access, query, PATIENCE).await
}

async fn ask_within(access: &Access, query: &Value, wait: Duration) -> Value {
    let (query, account) = (query.to_string(), wadmit_memory::budget().account());
    let text = access.answer_for(&account, query.as_bytes(), Instant::now() + wait).await.to_json();
    wadmit_core::json::Document::parse(text).unwrap().root().decode().unwrap()
}

async fn until_brief(access: &Access, query: &Value, want: &str) {
    eventually(want, async || {
        let answer = ask(access, query).await;
        if brief(&answer) == want { Ok(()) } else { Err(answer) }
    })
    .await;
}

async fn until_state(access: &Access, want: GrantState) {
    eventually("the caches' state", async || {
        let status = access.status();
        if status.iter().all(|each| each.state == want) { Ok(()) } else { Err(status) }
    })
    .await;
}

fn metrics(lookups: &Lookups) -> Metrics {
    let (mut registry, mut text) =
        (prometheus_client::registry::Registry::default(), String::new());
    lookups.register_metrics(&mut registry);
    prometheus_client::encoding::text::encode(&mut text, &registry).unwrap();
    Metrics::parse(text)
}

pub fn list_of(items: impl IntoIterator<Item = Value>) -> Value {
    json!({"apiVersion": "v1", "kind": "List", "items": Value::from_iter(items)})
}

fn get(resource: &str, ns: &Namespace, name: &str) -> Value {
    json!({"resource": resource, "namespace": ns.name, "name": name})
}

fn list(resource: &str, ns: &Namespace, selector: &str) -> Value {
    json!({"resource": resource, "namespace": ns.name, "selector": selector})
}

fn only_in(resource: &str, ns: &Namespace) -> Value {
    json!([{"resource": resource, "namespaces": [ns.name]}])
}
