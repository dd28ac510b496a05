//! `wadmit audit`, against a real API server.

use std::fs;

use kube::api::{Api, PostParams};
use serde_json::{Value, json};

use super::{adding, allowing, denying, site};
use crate::support::{Cluster, Site, eventually, merged, node, pod, rule, webhook};

fn on(resource: &str, operation: &str, webhook: Value) -> Value {
    merged(webhook, json!({"rules": [rule("", resource, &[operation])]}))
}

#[tokio::test]
async fn it_reports_on_every_page_and_only_reads() {
    let logs = Site::empty();
    let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [
        {"level": "Metadata", "users": ["system:serviceaccount:tenant:auditor"]},
    ]});
    let (policy, log) = (logs.write("policy.json", policy.to_string()), logs.path("audit.log"));
    let flags =
        format!("--audit-policy-file={} --audit-log-path={}", policy.display(), log.display());
    let cluster = Cluster::private().api_flags(&flags).start().await;
    let tenant = cluster.namespace_named("tenant").await;
    let everything = json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]});
    let kubeconfig = tenant.service_account("auditor", vec![everything]).await;

    let maps =
        Api::<k8s_openapi::api::core::v1::ConfigMap>::namespaced(cluster.client().await, "tenant");
    for n in 0..205 {
        let map = json!({"metadata": {"name": format!("m{n:03}"), "labels": {"n": n.to_string()}}});
        maps.create(&PostParams::default(), &serde_json::from_value(map).unwrap()).await.unwrap();
    }
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "data": {"a": "b2xk"}});
    for object in [pod("web"), secret, node("n1", "amd64")] {
        tenant.create(&object).await.ok();
    }
    cluster.kubectl(["label", "namespace", "tenant", "tier=gold"]).await.ok();

    let tier = |tier| json!({"namespaceSelector": {"matchLabels": {"tier": tier}}});
    let last = json!({"type": "validating", "objectSelector": {"matchLabels": {"n": "204"}}});
    let shadow = merged(denying("soon"), json!({"mode": "shadow", "lookups": ["nodes"]}));
    let site = site([
        merged(
            webhook("/gold", [adding("/spec/containers/0/image", json!("m.io/a"))]),
            tier("gold"),
        ),
        merged(webhook("/iron", [denying("never")]), tier("iron")),
        on("configmaps", "CREATE", merged(webhook("/last", [denying("too\nmany")]), last)),
        on("secrets", "CREATE", webhook("/secrets", [adding("/data/a", json!("aHVudGVyMg=="))])),
        on("nodes", "UPDATE", webhook("/nodes", [shadow])),
    ]);
    let audit = || site.wadmit(["audit"]).env("KUBECONFIG", &kubeconfig);

    let output = audit().args(["-o", "json"]).await.exits(1);
    let output = output.says("configmaps: 10 read\nconfigmaps: 206 read\n");
    let report = output.json();
    let keys =
        ["result", "namespace", "name", "operation", "webhook", "shadow", "message", "paths"];
    let found =
        report["findings"].as_array().unwrap().iter().map(|it| json!(keys.map(|key| &it[key])));
    let expected = json!([
        ["denied", "tenant", "m204", "CREATE", "/last", false, "too\nmany", []],
        ["denied", "", "n1", "UPDATE", "/nodes", true, "soon", []],
        ["changed", "tenant", "web", "CREATE", "/gold", false, null, ["/spec/containers/0/image"]],
        ["changed", "tenant", "s", "CREATE", "/secrets", false, null, ["/data/a"]],
    ]);
    assert_eq!(Value::from_iter(found), expected);
    assert_eq!((&report["idle"], &report["notEvaluated"]), (&json!(["/iron"]), &json!({})));
    assert!(!["b2xk", "aHVudGVyMg"].iter().any(|value| format!("{output:?}").contains(value)));

    let table = "\
RESULT  KIND       NAMESPACE  NAME  WEBHOOK  PLUGIN  DETAIL
denied  ConfigMap  tenant     m204  /last    parrot  too many

1 object audited: 1 denied
";
    assert_eq!(audit().args(["--path", "/last"]).await.exits(1).stdout, table);
    audit().args(["--namespace", "default"]).await.ok().says("0 objects audited: no findings");

    let requests = eventually("the last request in the API server's log", async || {
        let log = fs::read_to_string(&log).unwrap();
        log.contains("/namespaces/default/pods").then_some(log).ok_or("not yet")
    });
    let requests: Vec<Value> =
        requests.await.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let uris = || requests.iter().map(|request| request["requestURI"].as_str().unwrap());
    assert!(uris().any(|uri| uri.contains("continue=")));
    assert!(!uris().any(|uri| uri.starts_with("/api/v1/secrets")));
    for request in &requests {
        assert!(["get", "list", "watch"].contains(&request["verb"].as_str().unwrap()), "{request}");
    }
}

#[tokio::test]
async fn what_it_may_not_read_makes_it_incomplete_and_the_rest_is_still_reported() {
    let namespace = Cluster::shared().await.namespace().await;
    let pods = json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]});
    let kubeconfig = namespace.service_account("auditor", vec![pods]).await;
    namespace.create(&pod("web")).await.ok();
    let gold = json!({"namespaceSelector": {"matchLabels": {"tier": "gold"}}});
    let site = site([
        merged(webhook("/pods", [denying("no pods")]), gold),
        on("configmaps", "CREATE", webhook("/maps", [allowing()])),
    ]);
    let audit =
        site.wadmit(["audit", "--namespace", &namespace.name, "--kubeconfig"]).arg(kubeconfig);
    audit
        .await
        .exits(2)
        .says("1 object audited: 1 denied")
        .says("not evaluated, and taken to match: the labels of the namespace")
        .says("configmaps: the API server answered 403");
}

#[tokio::test]
async fn it_chooses_each_objects_mode_and_goes_on_without_a_broken_team() {
    let namespace = Cluster::shared().await.namespace().await;
    for name in ["strict", "exempt", "plain"] {
        namespace.create(&pod(name)).await.ok();
    }
    let overrides = json!([
        {"names": ["strict"], "mode": "enforce"},
        {"names": ["exempt"], "namespaces": [namespace.name], "mode": "skip", "reason": "moving"},
        {"mode": "skip", "reason": "over", "until": "2001-01-01"},
    ]);
    let policy = merged(denying("no"), json!({"mode": "warn", "overrides": overrides}));
    let site = site([webhook("/p", [policy.clone()])]);
    let audit = || {
        site.wadmit(["audit", "--namespace", &namespace.name, "--kubeconfig"])
            .arg(namespace.cluster.kubeconfig())
    };
    let report = audit().args(["-o", "json"]).await.exits(1).json();
    let rows = |list: &str| {
        let row = |it: &Value| json!(["name", "result", "mode", "reason"].map(|key| &it[key]));
        Value::from_iter(report[list].as_array().unwrap().iter().map(row))
    };
    assert_eq!(
        json!([rows("findings"), rows("skipped")]),
        json!([
            [["plain", "denied", "warn", null], ["strict", "denied", "enforce", null]],
            [["exempt", "skipped", "skip", "moving"]],
        ])
    );

    let team = |name| json!({"name": name, "files": format!("{name}.yaml"), "namespaces": [namespace.name], "limits": {"timeout": "8s"}});
    site.write(
        "wadmit.yaml",
        json!({"webhooks": [], "include": [team("a"), team("b")]}).to_string(),
    );
    site.write("a.yaml", json!({"webhooks": [webhook("/p", [policy])]}).to_string());
    site.write("b.yaml", "webhoks: []");
    let output = audit().await.exits(2).says("denied (warn)  Pod").says("/a/p");
    output.says("3 objects audited: 2 denied; 1 plugin call skipped").says("webhooks of team b");
}
