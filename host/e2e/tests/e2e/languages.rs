//! The benchmark's rule in each language, behind a real API server.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn rust_go_and_javascript_make_the_same_change_and_rego_checks_it() {
    Cmd::new(repo("deploy/local/modules.sh")).arg("languages").await.ok();
    let plugin = |module: &str, settings: Value| json!({"module": module, "settings": settings, "limits": {"timeout": "20s"}});
    let built = |name| repo(&format!("target/guests/{name}.wasm")).display().to_string();
    let prefix = || json!({"prefix": "m.io/"});
    let rule = json!({"name": "all", "matches": [r"^quay\.io/"], "replace": "m.io/quay.io"});
    let script = json!({"script": fs::read_to_string(repo("bench/mirror.js")).unwrap()});
    let mutators = [
        ("rust", plugin("image-mirror.wasm", json!({"rules": [rule]}))),
        ("go", plugin(&built("mirror-go"), prefix())),
        ("js", plugin("script.wasm", merged(prefix(), script))),
    ];
    let mutating = mutators.iter().map(|(language, plugin)| {
        let only = json!({"objectSelector": {"matchLabels": {"language": language}}});
        merged(webhook(&format!("/{language}"), [plugin.clone()]), only)
    });
    let rego = webhook("/rego", [plugin(&built("registry-rego"), prefix())]);
    let webhooks = mutating.chain([merged(rego, json!({"type": "validating"}))]);
    let webhooks = webhooks.map(|webhook| merged(webhook, json!({"timeoutSeconds": 30})));

    let cluster = Cluster::shared().await;
    let ns = cluster.namespace().await;
    let host = Host::with(config(webhooks)).kubeconfig(&cluster.kubeconfig());
    let host = host.start_slowly().await;
    let _registered = ns.register(&host).await;
    let pod = |language| {
        let app =
            json!({"name": "app", "image": "quay.io/app:1", "ports": [{"containerPort": 80}]});
        let rest =
            json!({"metadata": {"labels": {"language": language}}, "spec": {"containers": [app]}});
        merged(pod(language), rest)
    };
    for (language, _) in mutators {
        let created = ns.create(&pod(language)).await.ok();
        let app = &created.json()["spec"]["containers"][0];
        assert_eq!(created.stderr, "");
        assert_eq!(app["image"], "m.io/quay.io/app:1");
        assert_eq!(app["ports"], json!([{"containerPort": 80, "protocol": "TCP"}]));
    }
    ns.create(&pod("none")).await.refused("quay.io/app:1 is not from m.io/");
}
