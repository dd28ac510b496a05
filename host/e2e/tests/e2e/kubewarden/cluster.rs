//! The policies behind a real API server.

use super::*;

#[tokio::test]
async fn policies_judge_and_change_pods_through_the_api_server() {
    let cluster = Cluster::shared().await;
    let ns = cluster.namespace().await;
    let typed = module("typed-pod", json!({"settings": {"prefix": "m.io/"}}));
    let lookups = json!(["namespaces", {"resource": "configmaps", "namespaces": [ns.name]}]);
    let validators =
        [module("no-latest", json!({})), module("context", json!({"lookups": lookups}))];
    let slow = |webhook, kind| merged(webhook, json!({"type": kind, "timeoutSeconds": 30}));
    let mutate = webhook("/mutate", [typed, module("go-policy", json!({}))]);
    let mutate = merged(mutate, json!({"rules": [rule("", "pods", &["CREATE", "UPDATE"])]}));
    let webhooks = [slow(mutate, "mutating"), slow(webhook("/validate", validators), "validating")];
    let host = Host::with(config(webhooks)).kubeconfig(&cluster.kubeconfig()).start_slowly().await;
    let _registered = ns.register(&host).await;
    let running = |name, image| {
        merged(pod(name), json!({"spec": {"containers": [{"name": "app", "image": image}]}}))
    };
    let annotated =
        |annotations| merged(pod("asks"), json!({"metadata": {"annotations": annotations}}));

    ns.create(&pod("early")).await.refused("has no team");
    cluster.kubectl(["label", "namespace", &ns.name, "team=a"]).await.ok();
    // Newer than the Rust policy's types, and never among the Go one's.
    let newer = json!({"spec": {"hostnameOverride": "h", "nodeSelector": {"a": "b"}}});
    let newer = merged(pod("web"), newer);
    let created =
        eventually("the label to be seen", async || ns.create(&newer).await.result()).await;
    let created =
        created.says("dropped removals by plugin typed-pod: /spec/hostnameOverride").json();
    assert_eq!(created["spec"]["containers"][0]["image"], "m.io/nginx:1.27");
    assert_eq!(created["metadata"]["labels"], json!({"language": "go"}));
    assert_eq!(created["spec"]["nodeSelector"], json!({"a": "b"}));

    let denied = ns.create(&running("latest", "nginx:latest")).await;
    denied.refused("container app uses the tag latest").says("Warning: pin your images");
    let logged = host.wait_for_log("banned tag").await.to_string();
    assert!(logged.contains(r#"\"container\":\"app\""#), "{logged}");

    let panicked = ns.create(&annotated(json!({"do": "panic"}))).await;
    panicked.ok().says("plugin go-policy failed (trap)");
    host.wait_for_log("panic: told to").await;

    // The API server adds `priority: 0` and the times, and refuses a change to either.
    let metadata = json!({"annotations": {"do": "generated"}, "finalizers": ["example.com/a"]});
    let created = ns.create(&merged(pod("held"), json!({"metadata": metadata}))).await.ok();
    assert!(!created.stderr.contains("go-policy"), "{created:?}");
    ns.kubectl(["delete", "pod", "held", "--wait=false"]).await.ok();
    let updated = ns.kubectl(["label", "pod", "held", "language-"]).await.ok();
    assert!(!updated.stderr.contains("go-policy"), "{updated:?}");
    assert_eq!(ns.get("pod/held").await["metadata"]["labels"], json!({"language": "go"}));

    let wasi =
        async || ns.create(&annotated(json!({"do": "wasi"}))).await.refused("random=").stderr;
    assert_ne!(wasi().await, wasi().await);
    host.wait_for_log("printed from Go").await;

    let map =
        json!({"metadata": {"name": "m", "labels": {"k": "v"}}, "data": {"size": "1", "b": "2"}});
    ns.create(&merged(map, json!({"apiVersion": "v1", "kind": "ConfigMap"}))).await.ok();
    let listing = annotated(json!({"ask": "list", "about": "k=v"}));
    eventually("the list to have it", async || {
        let said = ns.create(&listing).await.stderr;
        if said.contains(r#"[m {"k": "v"} {"size": "1"}]"#) { Ok(()) } else { Err(said) }
    })
    .await;
}

#[tokio::test]
async fn a_groups_message_and_causes_reach_the_client_and_an_audit_finds_it_once() {
    let cluster = Cluster::shared().await;
    let ns = cluster.namespace().await;
    let members = [("a", "too big"), ("b", "too small")];
    let members = members.map(|(name, why)| merged(parrot::denying(why), json!({"name": name})));
    let group = json!({"name": "either", "expression": "a() || b()", "message": "neither will do"});
    let selector = json!({"matchLabels": {"kubernetes.io/metadata.name": ns.name}});
    let keys = json!({"type": "validating", "group": group, "namespaceSelector": selector});
    let host = Host::with(config([merged(webhook("/p", members), keys)]));
    let host = host.file("parrot.wasm", parrot::parrot("")).start().await;
    ns.create(&pod("early")).await.ok();
    let audit = host.site.wadmit(["audit", "-c", "config.yaml", "-o=json", "-n", &ns.name]);
    let report = audit.arg("--kubeconfig").arg(cluster.kubeconfig()).await.exits(1).json();
    let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!([&finding["plugin"], &finding["message"]], ["either", "neither will do"]);

    let _registered = ns.register(&host).await;
    let denied = ns.create(&pod("web")).arg("-v=8").await;
    denied.refused("denied the request: neither will do").says("spec.policies.b").says("too small");
}
