//! `wadmit check` with a cluster.

use crate::support::{
    Cluster, Site,
    conditions::{invalid, site_with, valid},
};

#[tokio::test]
async fn check_tries_the_registration_and_the_api_server_agrees_on_each_condition() {
    let cluster = Cluster::shared().await;
    let check = |site: &Site| site.wadmit(["check", "--strict", "--kubeconfig"]);
    let site = site_with(valid());
    let accepted = check(&site).arg(cluster.kubeconfig()).await.ok();
    assert!(!accepted.stderr.contains("not tried"), "{accepted:?}");
    let get = ["get", "mutatingwebhookconfiguration", "wadmit-dry-run"];
    cluster.kubectl(get).await.refused("NotFound");

    // Only the API server checks types.
    let mistyped = ["request.name == 1".to_owned()];
    let site = site_with(invalid().into_keys().chain(mistyped).collect());
    let refused = check(&site).arg(cluster.kubeconfig()).await.exits(2);
    refused.says(&format!("{} problems", invalid().len() + 1)).says("no matching overload");

    let namespace = cluster.namespace().await;
    let unprivileged = namespace.service_account("author", Vec::new()).await;
    let untried = check(&site).arg(unprivileged).await.exits(2).says("was not tried");
    untried.says(&format!("{} problems", invalid().len()));
}
