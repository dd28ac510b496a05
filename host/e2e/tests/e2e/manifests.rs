//! `wadmit manifests`.

use serde_json::{Value, json};

use crate::support::{Authority, Cluster, Cmd, Site, config, merged, rule, scripted, webhook};

fn manifests(site: &Site) -> Cmd {
    site.wadmit(["manifests", "--config", "config.yaml", "--namespace", "wadmit"])
}

pub fn objects(yaml: &str) -> Vec<Value> {
    let documents = wadmit_core::yaml::parse(yaml.as_bytes()).unwrap();
    documents.into_iter().map(|document| document.value).collect()
}

#[tokio::test]
async fn the_api_server_stores_exactly_what_is_printed() {
    let full = json!({
        "type": "validating", "failurePolicy": "Fail", "timeoutSeconds": 3, "matchPolicy": "Exact",
        "rules": [rule("*", "*/*", &["*"])], "exempt": {"users": ["no"], "label": "skip"},
        "matchConditions": [{"name": "mine", "expression": "request.name != 'a: b'"}],
        "namespaceSelector": {"matchLabels": {"on": "true"}},
        "objectSelector": {"matchLabels": {}, "matchExpressions": [{"key": "a", "operator": "Exists", "values": []}]},
    });
    let plain = |path| webhook(path, [scripted(json!({}))]);
    let site = Site::new(config([plain("/z"), plain("/a.b/c"), merged(plain("/full"), full)]));
    site.write("ca.crt", Authority::generate().pem());
    let printed = objects(&manifests(&site).args(["--ca-bundle", "ca.crt"]).await.ok().stdout);

    assert_eq!(printed.len(), 2);
    assert_eq!(printed[0]["webhooks"][0]["name"], "z.wadmit.dev");
    assert_eq!(printed[1]["webhooks"][0]["matchConditions"][0]["name"], "mine");
    for object in printed {
        let stored = Cluster::shared().await.create(&object).arg("--dry-run=server").await.ok();
        assert_eq!(stored.json()["webhooks"], object["webhooks"]);
    }
}

#[tokio::test]
async fn the_roles_allow_the_grants_and_nothing_else() {
    let cluster = Cluster::shared().await;
    let ns = cluster.namespace().await;
    let lookups =
        json!(["nodes", {"resource": "secrets", "namespaces": [ns.name], "names": ["one"]}]);
    let site = Site::new(config([webhook(
        "/a",
        [merged(scripted(json!({})), json!({"lookups": lookups}))],
    )]));
    let printed = manifests(&site).args(["--only", "rbac", "--name", &ns.name]).await.ok();
    assert!(!printed.stdout.contains("WebhookConfiguration"));
    cluster.apply(printed.stdout).await.ok();

    let account = format!("system:serviceaccount:wadmit:{}", ns.name);
    let can = |verb, what| ns.kubectl(["auth", "can-i", verb, what]).as_user(&account, &[]);
    for (verb, what) in [("watch", "nodes"), ("get", "secrets/one")] {
        crate::support::eventually(what, async || can(verb, what).await.result()).await;
    }
    for (verb, what) in [("update", "nodes"), ("get", "secrets/two"), ("list", "secrets")] {
        assert_eq!(can(verb, what).await.stdout, "no\n", "{verb} {what}");
    }
}
