//! The local control plane that the other tests stand on.

use serde_json::json;

use crate::support::{Cluster, crd, node, pod, unique};

#[tokio::test]
async fn the_shared_control_plane_stores_pods_nodes_and_custom_resources() {
    let cluster = Cluster::shared().await;
    let ns = cluster.namespace().await;
    assert_eq!(ns.create(&pod("web")).await.ok().json()["spec"]["serviceAccountName"], "default");

    let node = cluster.create(&node(&unique("node"), "arm64")).await.ok().json();
    assert_eq!(node["status"]["nodeInfo"]["architecture"], "arm64");

    let group = format!("{}.example.com", ns.name);
    cluster.install_crd(&crd(&group, "Widget")).await;
    let widget = json!({"apiVersion": format!("{group}/v1"), "kind": "Widget", "metadata": {"name": "w"}, "x": 1});
    assert_eq!(ns.create(&widget).await.ok().json()["x"], 1);
}

#[tokio::test]
async fn a_service_account_has_only_the_rights_it_was_given() {
    let ns = Cluster::shared().await.namespace().await;
    let rule = json!({"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]});
    let kubeconfig = ns.service_account("reader", vec![rule]).await;
    let get = |what| ns.kubectl(["get", what]).env("KUBECONFIG", &kubeconfig);
    get("nodes").await.ok();
    get("pods").await.refused("forbidden");
}
