//! Installing, uploading, upgrading and uninstalling.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::idle_webhook;
use crate::support::{
    Cluster, Release, Review, Site, config, eventually, guest, merged,
    parrot::{denying, pod_in},
    scripted,
    stamping::status_says,
    unique,
};

#[tokio::test]
async fn an_upgrade_keeps_what_the_host_wrote_and_an_uninstall_leaves_nothing() {
    let ns = Cluster::shared().await.namespace().await;
    ns.cluster
        .kubectl(["label", "namespace", &ns.name, "pod-security.kubernetes.io/enforce=restricted"])
        .await
        .ok();
    let values = |paths: &[&str]| {
        let webhooks = paths.iter().map(|path| idle_webhook(path, [scripted(json!({}))]));
        json!({"config": config(webhooks), "extraArgs": ["--settle-time=0s"]})
    };
    let release = Release::install(&ns, &unique("wadmit"), values(&["/a"])).await;
    eventually("two pods at the restricted level", async || {
        let pods = ns.get("pods").await;
        if pods["items"].as_array().unwrap().len() == 2 { Ok(()) } else { Err(pods) }
    })
    .await;

    release.upload("scripted.wasm", &guest("scripted")).await;
    let replica = release.replica("wadmit-0").await.start().await;
    let name = &release.name;
    let written = async || -> [Value; 3] {
        [
            ns.get(&format!("mutatingwebhookconfiguration/{name}")).await["webhooks"].take(),
            ns.get(&format!("secret/{name}-tls")).await["data"].take(),
            ns.get(&format!("configmap/{name}-last-good")).await,
        ]
    };
    eventually("the host's writes", async || match written().await {
        [Value::Array(_), Value::Object(_), last]
            if last.get("data").or(last.get("binaryData")).is_some() =>
        {
            Ok(())
        }
        _ => Err("not all there"),
    })
    .await;
    // So that nothing could repair what an upgrade broke.
    replica.kill();

    let (before, pod) = (written().await, release.pod_spec().await);
    release.upgrade(values(&["/a", "/b"])).await;
    assert_eq!(written().await, before);
    assert_eq!(release.pod_spec().await, pod);
    assert_eq!(ns.get(&format!("deployment/{name}")).await["metadata"]["generation"], 1);

    release.uninstall().await;
    let kinds = "mutatingwebhookconfigurations,validatingwebhookconfigurations,clusterroles,clusterrolebindings,secrets,roles";
    let selector = format!("app.kubernetes.io/instance={name}");
    assert_eq!(ns.kubectl(["get", kinds, "-o=name", "-l", &selector]).await.ok().stdout, "");
    ns.kubectl(["get", "mutatingwebhookconfiguration", name]).await.refused("NotFound");
}

#[tokio::test]
async fn the_upload_command_takes_a_large_module_and_keeps_the_others() {
    let ns = Cluster::shared().await.namespace().await;
    let release = Release::install(&ns, &unique("wadmit"), json!({"replicas": 0})).await;
    let module = |size, fill| [b"\0asm".as_slice(), &vec![fill; size]].concat();
    release.upload("large.wasm", &module(900_000, 0xff)).await;
    // kubectl files a module that happens to be valid UTF-8 under another key.
    release.upload("small.wasm", &module(10, 1)).await;
    release.upload("small.wasm", &module(20, 0xfd)).await;

    let site = Site::empty();
    release.sync_volumes(&site).await;
    let mounted = |name| std::fs::read(site.path("modules").join(name)).unwrap();
    assert!(mounted("large.wasm") == module(900_000, 0xff));
    assert_eq!(mounted("small.wasm"), module(20, 0xfd));
}

#[tokio::test]
async fn a_replica_with_no_copy_of_the_registered_config_judges_only_where_its_own_would() {
    let cluster = Cluster::shared().await;
    let (ns, canary) = tokio::join!(cluster.namespace(), cluster.namespace());
    cluster.kubectl(["label", "namespace", &canary.name, "stage=canary"]).await.ok();
    let values = |keys| {
        let idle = merged(idle_webhook("/a", [denying("no")]), json!({"failurePolicy": "Fail"}));
        json!({"config": config([merged(idle, keys)]), "extraArgs": ["--settle-time=0s"]})
    };
    let release = Release::install(&ns, &unique("wadmit"), values(json!({"plugins": []}))).await;
    release.upload_parrot().await;
    let first = release.replica("wadmit-0").await.start().await;
    status_says(&first, "/cluster/registered", "/a").await;
    first.kill();
    let copy = format!("configmap/{}-last-good", release.name);
    ns.kubectl(["patch", &copy, "-p", r#"{"data": null}"#]).await.ok();

    // The API server refuses this entry, so the first stays registered.
    let refused = json!({
        "namespaceSelector": {"matchLabels": {"stage": "canary"}},
        "matchConditions": [{"name": "c", "expression": "true || 1 == 'one'"}],
    });
    release.upgrade(values(refused)).await;
    let host = release.replica("wadmit-0").await.start().await;
    status_says(&host, "/transitions/~1a/0", r#""plugins":null"#).await;
    let client = reqwest::Client::builder().no_proxy().tls_danger_accept_invalid_certs(true);
    let client = client.build().unwrap();
    let is_allowed = async |namespace: &str| {
        let mut review = Review::create(pod_in(namespace));
        review.0["request"]["resource"] =
            json!({"group": "idle.example.com", "version": "v1", "resource": "idlers"});
        review.0["request"]["requestResource"] = review.0["request"]["resource"].clone();
        host.admit_with(&client, "/a", &review).await.allowed()
    };
    assert!(!is_allowed(&canary.name).await);
    // These are more than it reads namespaces for.
    for _ in 0..10 {
        assert_eq!(join_all([&ns.name; 30].map(|it| is_allowed(it))).await, [true; 30]);
    }
    host.kill();
    release.uninstall().await;
}
