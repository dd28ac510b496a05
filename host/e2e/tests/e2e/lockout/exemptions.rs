use serde_json::json;

use super::{CALLED, Outage, on_everything, sent_by};
use crate::support::{Cluster, merged};

#[tokio::test]
async fn exempt_users_groups_and_namespaces_are_never_sent() {
    let cluster = Cluster::shared().await;
    let (ns, named, opted_out) =
        tokio::join!(cluster.namespace(), cluster.namespace(), cluster.namespace());
    cluster.kubectl(["label", "namespace", &opted_out.name, "example.com/skip=yes"]).await.ok();
    let exempt = json!({"namespaces": [named.name], "users": ["ops"], "label": "example.com/skip"});
    let own = json!({"exempt": {"groups": ["sre"]}});
    let outage = Outage::begin(&ns, exempt, merged(on_everything("/all", "validating"), own)).await;
    let create = |namespace: &str| {
        cluster.create(&outage.config_map("a")).args(["--dry-run=server", "-n", namespace])
    };

    sent_by(create(&ns.name), "ops", &[]).await.ok();
    sent_by(create(&ns.name), "alice", &["dev", "sre"]).await.ok();
    sent_by(create(&ns.name), "sre", &["ops"]).await.refused(CALLED);
    for namespace in [&named.name, &opted_out.name, "kube-system"] {
        create(namespace).await.ok();
    }
}

#[tokio::test]
async fn kube_system_can_be_opted_back_in() {
    let ns = Cluster::shared().await.namespace().await;
    let outage =
        Outage::begin(&ns, json!({"system": false}), on_everything("/all", "mutating")).await;
    ns.cluster
        .create(&outage.config_map("a"))
        .args(["--dry-run=server", "-n=kube-system"])
        .await
        .refused(CALLED);
}

#[tokio::test]
async fn a_name_stays_text_in_cel() {
    let ns = Cluster::shared().await.namespace().await;
    let names =
        [r#"a"] || true || "" in [""#, r"CORP\new", "o'brien", "Zoë 🦀", r"\u0061", "tab\there"];
    let exempt = json!({"users": names, "groups": [names[0], "line\nbreak\u{1}\u{2028}"]});
    let outage = Outage::begin(&ns, exempt, on_everything("/all", "mutating")).await;
    let create =
        |user| sent_by(ns.create(&outage.config_map("a")).arg("--dry-run=server"), user, &[]);

    for name in names {
        create(name).await.ok();
    }
    create("a").await.refused(CALLED);
}
