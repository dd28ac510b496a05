//! Caches after etcd has been put back as it was earlier.

use super::{outage::until_seen, *};
use crate::support::{Host, node, stamping::status_says};

fn all() -> Value {
    json!({"resource": "nodes", "selector": ""})
}

/// Moves the cluster's version on, without touching a node.
async fn write(cluster: &Cluster, count: usize) {
    let maps = (0..count).map(|n| config_map(&format!("m{n}"), json!({})));
    cluster.create(&list_of(maps)).await.ok();
}

/// A host that has cached the nodes `kept` and `lost`, and a backup that has `back` and `kept`.
async fn diverged(watch_cache: bool) -> (Cluster, Host) {
    let flags = format!("--watch-cache={watch_cache}");
    let cluster = Cluster::private().api_flags(&flags).start().await;
    cluster.create(&list_of([node("back", "amd64"), node("kept", "amd64")])).await.ok();
    let host = serve(&cluster.kubeconfig()).await;
    cluster.back_up_etcd().await;
    write(&cluster, 100).await;
    cluster.kubectl(["delete", "node", "back"]).await.ok();
    cluster.create(&node("lost", "amd64")).await.ok();
    until_seen(&host, &all(), "kept lost").await;
    (cluster, host)
}

async fn follows_the_restored(cluster: &Cluster, host: &Host) {
    until_seen(host, &all(), "back kept").await;
    assert_eq!(seen(host, &json!({"resource": "nodes", "name": "lost"})).await, "notFound");
    cluster.create(&node("new", "amd64")).await.ok();
    until_seen(host, &all(), "back kept new").await;
}

#[tokio::test]
async fn a_restore_under_an_open_watch_is_noticed() {
    let (cluster, host) = diverged(false).await;
    cluster.restore_etcd().await;
    host.wait_for_log("as after a restore of etcd").await;
    follows_the_restored(&cluster, &host).await;
}

#[tokio::test]
async fn a_restore_during_an_outage_is_noticed_even_if_the_version_has_caught_up() {
    let (cluster, host) = diverged(true).await;
    cluster.stop_api().await;
    status_says(&host, "/webhooks/0/plugins/0/grants/0/message", "cannot be reached").await;
    host.signal("STOP");
    cluster.restore_etcd().await;
    cluster.start_api().await;
    write(&cluster, 150).await;
    host.signal("CONT");
    follows_the_restored(&cluster, &host).await;
}
