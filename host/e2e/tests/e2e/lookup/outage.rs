//! `wadmit serve` while its API server is away, and after it is back.

use super::*;
use crate::support::{Host, node};

const STALE: &str = "wadmit_lookup_cache_stale_seconds";

pub async fn until_seen(host: &Host, query: &Value, want: &str) {
    eventually(want, async || {
        let seen = seen(host, query).await;
        if seen == want { Ok(()) } else { Err(seen) }
    })
    .await;
}

async fn until_metric(host: &Host, name: &str, test: fn(f64) -> bool) {
    eventually(name, async || {
        let value = host.metrics().await.sum(name, &[("resource", "nodes")]);
        if test(value) { Ok(()) } else { Err(value) }
    })
    .await;
}

#[tokio::test]
async fn watches_survive_a_restart_that_forgets_their_version() {
    // With its watch cache on, as in production, a restarted server has no history to resume from.
    let cluster = Cluster::private().api_flags("--watch-cache=true").start().await;
    cluster.create(&list_of([node("kept", "amd64"), node("lost", "amd64")])).await.ok();
    let all = json!({"resource": "nodes", "selector": ""});
    let by_name = |name: &str| json!({"resource": "nodes", "name": name});
    let early = serve(&cluster.kubeconfig()).await;
    until_seen(&early, &all, "kept lost").await;
    // Moves the server's version past the one that the watch has reached.
    cluster.namespace().await;

    cluster.stop_api().await;
    until_metric(&early, STALE, |seconds| seconds > 0.0).await;
    assert_eq!(seen(&early, &by_name("lost")).await, "lost");
    assert_eq!(seen(&early, &by_name("new")).await, "unavailable");
    assert!(early.admin("/status").await.text.contains(r#""stale""#));
    let late = serve(&cluster.kubeconfig()).await;
    assert_eq!(seen(&late, &by_name("kept")).await, "unavailable");
    assert_eq!(seen(&late, &all).await, "unavailable");

    early.signal("STOP");
    cluster.start_api().await;
    cluster.kubectl(["delete", "node", "lost"]).await.ok();
    cluster.create(&node("new", "arm64")).await.ok();
    early.signal("CONT");
    for host in [&early, &late] {
        until_metric(host, "wadmit_lookup_cache_synced", |synced| synced == 1.0).await;
        until_metric(host, STALE, |seconds| seconds == 0.0).await;
        until_seen(host, &all, "kept new").await;
        assert_eq!(seen(host, &by_name("lost")).await, "notFound");
    }
    cluster.create(&node("newer", "arm64")).await.ok();
    until_seen(&early, &all, "kept new newer").await;
}
