//! Schemas come from the cluster, and follow it.

use super::{oracle::*, subjects::*, *};

/// Waits until a plugin may write `good` as the size, and `bad` is its failure.
async fn wait_for_size(stage: &Stage, widget: &Value, good: Value, bad: Value) {
    eventually("the schema", async || {
        let good = stage.try_patched(widget, "", &[add("/spec/size", good.clone())]).await;
        let bad = stage.try_patched(widget, "", &[add("/spec/size", bad.clone())]).await;
        let lands = good.is_admitted() && !good.body["spec"]["size"].is_null();
        if lands && bad.is_admitted() && bad.patch_was_refused() {
            Ok(())
        } else {
            Err((good, bad))
        }
    })
    .await;
}

#[tokio::test]
async fn a_crd_that_is_installed_and_then_changed_is_followed() {
    let group = format!("{}.example.com", unique("schemas"));
    // A rule for every group warms only the built-in workloads, so a request has to ask for this one.
    let stage = Stage::new(&["*"]).await;
    stage.wait_for_schemas("apps/v1").await;
    let (cluster, widget) = (stage.namespace.cluster, widget(&group, "w"));

    cluster.install_crd(&widget_crd(&group, "integer")).await;
    wait_for_size(&stage, &widget, json!(1), json!("big")).await;
    stage.host.wait_for_log("/spec/size: the schema requires an integer").await;

    // The routes share a name; only the schema says that it is the zone that tells them apart.
    let routes = json!([{"zone": "b", "name": "r"}, {"zone": "c", "name": "r"}]);
    let merged = stage.try_patched(&widget, "", &[replace("/spec/routes", routes.clone())]).await;
    let given = &widget["spec"]["routes"];
    assert_eq!(merged.body["spec"]["routes"], json!([given[0], given[1], routes[1]]));

    cluster.apply(widget_crd(&group, "string")).await.ok();
    wait_for_size(&stage, &widget, json!("big"), json!(1)).await;
}

#[tokio::test]
async fn a_request_does_not_wait_for_a_schema() {
    // It accepts connections and never answers.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let cluster = json!({"server": format!("http://{}", silent.local_addr().unwrap())});
    let kubeconfig = json!({
        "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
        "clusters": [{"name": "c", "cluster": cluster}], "users": [{"name": "c", "user": {}}],
    });
    let plugin = scripted(json!({"patch": [add("/spec/hostname", json!(1))]}));
    let host = Host::with(config([webhook("/p", [plugin])]))
        .file("kubeconfig", kubeconfig.to_string())
        .args(["--kubeconfig", "kubeconfig"])
        .start()
        .await;
    silent.set_nonblocking(true).unwrap();
    let _waiting = eventually("the request for schemas", async || silent.accept()).await;

    let reply = host.admit("/p", &Review::create(crate::support::pod("web"))).await;
    assert_eq!(reply.object()["spec"]["hostname"], 1);
}
