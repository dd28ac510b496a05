use super::*;

#[tokio::test]
async fn a_tenant_cannot_change_a_protected_label_but_a_kubelet_and_a_network_plugin_can() {
    let cluster = Cluster::shared().await;
    let pool = Pool::create(cluster).await;
    let settings = json!({
        "forbiddenLabels": {"denied": ["tier"], "deniedRegex": r"\.acme\.example/"},
        "userGroups": ["system:authenticated"],
    });
    let hook = json!({"type": "validating", "rules": [rule("", "nodes", &["UPDATE"])]});
    let host = Host::with(strict(plugin("node-protect", json!({"settings": settings})), hook))
        .start()
        .await;
    let _registered = cluster.register_labelled(&host, "pool", &pool.name).await;
    // Masters pass RBAC, and admission still applies to them.
    let label = |user: &str, group: &str, change: &str| {
        let label = cluster.kubectl(["label", "--overwrite", "node", &pool.amd, change]);
        label.as_user(user, &[group, "system:masters"])
    };

    label("alice", "tenants", "tier=gold").await.refused("tier is protected and cannot be added");
    label(&format!("system:node:{}", pool.amd), "system:nodes", "tier=silver").await.ok();
    let cni = "system:serviceaccount:kube-system:cni";
    label(cni, "system:serviceaccounts", "net.acme.example/ready=yes").await.ok();
    label("alice", "tenants", "tier=gold").await.refused("tier is protected and cannot be changed");
    label("alice", "tenants", "net.acme.example/ready-")
        .await
        .refused("ready is protected and cannot be removed");
    label("alice", "tenants", "team=a").await.ok();

    let node = cluster.kubectl(["get", "-o=json", "node", &pool.amd]).await.ok().json();
    let labels =
        ["tier", "net.acme.example/ready", "team"].map(|key| &node["metadata"]["labels"][key]);
    assert_eq!(labels, ["silver", "yes", "a"]);
}
