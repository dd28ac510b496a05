//! The guard's rules follow the API server's version.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use parking_lot::Mutex;

use super::*;

#[tokio::test]
async fn the_rules_follow_a_cluster_through_its_upgrade() {
    let (ca, minor) = (Authority::generate(), Arc::new(Mutex::new("31+")));
    let served = minor.clone();
    let server = mock::Mock::start(&ca, move |request| match request.uri.path() {
        "/version" => mock::body(200, json!({"major": "1", "minor": *served.lock()})),
        _ => mock::body(200, json!({"paths": {}})),
    })
    .await;
    let cluster = json!({
        "server": format!("https://{}", server.host),
        "certificate-authority-data": BASE64_STANDARD.encode(ca.pem()),
    });
    let kubeconfig = json!({
        "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
        "clusters": [{"name": "c", "cluster": cluster}], "users": [{"name": "c", "user": {}}],
    });
    let host = Host::with(config([webhook("/p", [scripted(json!({}))])]))
        .file("kubeconfig", kubeconfig.to_string())
        .args(["--kubeconfig", "kubeconfig"])
        .start()
        .await;
    // Such a name is valid from Kubernetes 1.32 on.
    let op = json!({"op": "add", "path": "/spec/containers/0/env", "value": [{"name": "a b"}]});
    let review = following(json!({"patch": [op]}));

    host.wait_for_log_where(|line| line["kubernetes"] == "1.31").await;
    assert_eq!(host.admit("/p", &review).await.patch(), None);
    *minor.lock() = "32+";
    eventually("the upgrade", async || host.admit("/p", &review).await.patch().ok_or("no patch"))
        .await;
}
