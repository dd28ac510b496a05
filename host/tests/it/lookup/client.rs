//! An API server that is busy or silent, and a kubeconfig that is broken.

use wadmit::kube::Inventory;

use super::{
    mock::{Mock, body},
    *,
};
use crate::support::{Authority, Site};

#[tokio::test]
async fn a_busy_server_is_asked_three_times_and_then_quoted() {
    let (ca, site) = (Authority::generate(), Site::empty());
    let server = Mock::start(&ca, |_| body(503, json!({"message": "try later"}))).await;
    let cluster = json!({"server": format!("https://{}", server.host), "certificate-authority": site.write("ca.crt", ca.pem())});
    let kubeconfig = json!({
        "clusters": [{"name": "c", "cluster": cluster}], "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
    });
    let client = connect(&site.write("kubeconfig", kubeconfig.to_string())).await;
    let error = Inventory::new(client).api_versions().await.unwrap_err();
    assert_eq!(error.to_string(), "the API server answered 503: try later");
    assert_eq!(server.methods(), ["GET"; 3]);
}

#[tokio::test]
async fn an_api_server_that_never_answers_is_unavailable_within_the_deadline() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("http://{}", silent.local_addr().unwrap());
    let kubeconfig = json!({
        "current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "a"}}],
        "clusters": [{"name": "a", "cluster": {"server": server}}],
    });
    let site = Site::empty();
    let host = serve(&site.write("kubeconfig", kubeconfig.to_string())).await;
    let (get, list) = (json!({"resource": "nodes", "name": "a"}), json!({"platforms": ""}));
    let answers = tokio::join!(seen(&host, &get), seen(&host, &list));
    assert_eq!(answers, ("unavailable".into(), "unavailable".into()));
}

#[tokio::test]
async fn a_bad_kubeconfig_is_named_and_not_quoted() {
    let file = crate::support::Site::empty();
    let file = file.write("kubeconfig", "users: [{name: a, user: {token: hunter2}}]\nclusters: [}");
    let error = wadmit::kube::connect(Some(&file)).await.err().unwrap().to_string();
    assert!(error.contains(&*file.to_string_lossy()) && !error.contains("hunter2"), "{error}");
}
