//! `wadmit run` beside a real cluster.

use serde_json::json;

use super::{adding, called, hook, labelling, pod_in, site, stream};
use crate::support::{Cluster, crd, eventually, merged, pod, rule, unique, webhook};

#[tokio::test]
async fn a_cluster_can_supply_the_labels_of_namespaces() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    cluster.kubectl(["label", "namespace", &namespace.name, "tier=gold"]).await.ok();
    let site =
        site([hook("/gold", json!({"namespaceSelector": {"matchLabels": {"tier": "gold"}}}))]);
    let run = site.wadmit(["run", "-", "--kubeconfig"]).arg(cluster.kubeconfig());
    let output = run.stdin(stream([pod_in(&namespace.name), pod_in("default")])).await.ok();
    assert_eq!(called(&output), ["/gold", ""]);
}

#[tokio::test]
async fn its_objects_pipe_into_kubectl_apply() {
    let site = labelling();
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "m"}, "data": {"mode": "0644", "run": "a\nb\n"}});
    let run = site.wadmit(["run", "-o", "object", "-"]).stdin(stream([pod("web"), map.clone()]));
    let output = run.await.ok().says("2 objects: 1 changed, 1 matched no webhook");
    let namespace = Cluster::shared().await.namespace().await;
    namespace.kubectl(["apply", "-f", "-"]).stdin(output.stdout).await.ok();
    assert_eq!(namespace.get("pod/web").await["metadata"]["labels"], json!({"team": "no"}));
    assert_eq!(namespace.get("configmap/m").await["data"], map["data"]);
}

#[tokio::test]
async fn under_a_wildcard_rule_the_first_object_meets_its_schema() {
    let (cluster, group) = (Cluster::shared().await, format!("{}.example.com", unique("g")));
    let mut definition = crd(&group, "Widget");
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] =
        json!({"size": {"type": "integer"}});
    cluster.install_crd(&definition).await;
    let everything = json!({"rules": [rule("*", "widgets", &["CREATE"])]});
    let site = site([merged(webhook("/p", [adding("/size", json!("large"))]), everything)]);
    let widget =
        json!({"apiVersion": format!("{group}/v1"), "kind": "Widget", "metadata": {"name": "w"}});
    eventually("the schema to be published", async || {
        let run = site.wadmit(["run", "-", "--kubeconfig"]).arg(cluster.kubeconfig());
        let output = run.stdin(widget.to_string()).await.ok();
        if output.stdout.contains("failed (bad_patch)") { Ok(()) } else { Err(output) }
    })
    .await;
}
