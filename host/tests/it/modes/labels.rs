//! A namespace's labels, from an API server whose watch reports nothing.

use std::sync::Arc;

use parking_lot::Mutex;

use super::*;
use crate::support::{
    mock::{Mock, body},
    stamping::status_says,
};

#[tokio::test]
async fn a_cache_that_is_behind_lets_no_request_out_of_enforcement() {
    let site = site([
        webhook("/opt-in", [policy("warn", json!([by_tier("gold", "enforce")]))]),
        webhook("/opt-out", [policy("enforce", json!([by_tier("tin", "skip")]))]),
    ]);
    let (ca, reads) = (Authority::generate(), Arc::new(Mutex::new(Vec::new())));
    let resource = json!({"name": "namespaces", "singularName": "", "kind": "Namespace", "namespaced": false, "verbs": ["watch"]});
    let listed = [("relabelled", "tin"), ("gold", "gold"), ("tin", "tin"), ("unread", "tin")];
    let listed = listed.map(|(name, tier)| namespace(name, tier));
    let seen = reads.clone();
    let server = Mock::start(&ca, move |request| {
        let (path, query) = (request.uri.path(), request.uri.query().unwrap_or_default());
        let name = path.strip_prefix("/api/v1/namespaces/");
        seen.lock().extend(name.map(str::to_owned));
        match (path, name) {
            ("/api/v1", _) => body(200, json!({"groupVersion": "v1", "resources": [resource]})),
            ("/api/v1/namespaces", _) if query.contains("watch") => body(200, ""),
            ("/api/v1/namespaces", _) => {
                body(200, json!({"metadata": {"resourceVersion": "7"}, "items": listed}))
            }
            (_, Some(name @ ("relabelled" | "created"))) => body(200, namespace(name, "gold")),
            (_, Some("tin")) => body(200, namespace("tin", "tin")),
            (_, Some(_)) => body(500, "etcd has no leader"),
            (_, None) => body(200, "{}"),
        }
    })
    .await;
    let kubeconfig = server.kubeconfig(&ca, &site);
    let host = host(site).kubeconfig(&kubeconfig).start().await;
    status_says(&host, "/webhooks/0/namespaceLabels", "synced").await;
    for (namespace, expected) in [
        ("relabelled", ["denied", "denied"]),
        ("created", ["denied", "denied"]),
        ("gold", ["denied", "denied"]),
        ("tin", ["warned", "nothing"]),
        ("unread", ["warned", "nothing"]),
        ("unknown", ["warned", "denied"]),
    ] {
        for (path, expected) in ["/opt-in", "/opt-out"].into_iter().zip(expected) {
            assert_eq!(treatment(&host, path, namespace).await, expected, "{path} in {namespace}");
        }
    }
    assert!(!reads.lock().contains(&"gold".into()), "the cache is enough to enforce");
}
