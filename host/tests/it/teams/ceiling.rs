//! What a team's plugin can see.

use std::{fs, os::unix::fs::symlink};

use super::*;
use crate::support::{
    Authority, config_map, guest, lookups::brief, node, parrot::stream, scripted, with_script,
};

#[tokio::test]
async fn a_request_outside_the_ceiling_is_allowed_unseen_and_counted() {
    let host = Host::at(two_teams()).start().await;
    for (namespace, want) in [("a", "a1"), ("a-dev", "a1"), ("b", "allowed"), ("", "allowed")] {
        assert_eq!(answer(&host, "/a/p", namespace).await, want, "in {namespace}");
    }
    for kind in ["Secret", "Namespace"] {
        let object =
            json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "a", "namespace": "a"}});
        assert!(host.admit("/a/p", &Review::create(object)).await.allowed(), "{kind}");
    }
    assert_eq!(answer(&host, "/own", "a").await, "own");
    eventually("a record of each denial", async || {
        let records = host.logs().into_iter().filter(|line| line["decision"] == "denied");
        let named = Value::from_iter(records.map(|it| json!([it["team"], it["path"]])));
        let want = json!([["a", "/a/p"], ["a", "/a/p"], [null, "/own"]]);
        if named == want { Ok(()) } else { Err(named) }
    })
    .await;
    let metrics = host.metrics().await;
    assert_eq!(metrics.sum("wadmit_requests_outside_ceiling_total", &[("team", "a")]), 4.0);
    assert_eq!(metrics.sum("wadmit_decisions_total", &[("path", "/a/p")]), 2.0);
}

/// What the team's scripted plugin gets for `query`.
async fn seen(host: &Host, query: Value) -> String {
    let script = json!({"lookups": [query], "report": "denial"});
    let denial =
        host.admit("/a/p", &Review::create(with_script(pod_in("a"), script))).await.denial();
    brief(&serde_json::from_str::<Value>(&denial).unwrap()[0])
}

#[tokio::test]
async fn lookups_stay_within_the_namespaces_and_follow_a_ceiling_that_shrinks_over_broken_files() {
    let lookups = json!(["configmaps", "namespaces", "nodes"]);
    let site =
        Site::new(json!({"webhooks": [], "include": [team("a", json!({"lookups": lookups}))]}));
    let plugin = merged(scripted(json!({})), json!({"lookups": lookups}));
    site.write("scripted.wasm", guest("scripted"));
    site.write("teams/a/1.yaml", file([webhook("/p", [plugin])]));
    let objects = ["a", "a-dev", "b"].into_iter().flat_map(|name| {
        // Too large for an answer, which would show that it had been counted.
        let data = if name == "b" { "x".repeat(5 << 20) } else { String::new() };
        let keys = json!({"metadata": {"namespace": name}, "data": {"x": data}});
        let namespace =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        [merged(config_map(&format!("in-{name}"), json!({})), keys), namespace]
    });
    site.write("objects.json", stream(objects.chain([node("n1", "amd64")])));
    let host = Host::at(site).args(["--objects", "objects.json"]).start().await;

    let all = |resource| json!({"resource": resource, "selector": ""});
    for (query, want) in [
        (all("configmaps"), "in-a in-a-dev"),
        (json!({"resource": "configmaps", "namespace": "a-dev", "name": "in-a-dev"}), "in-a-dev"),
        (json!({"resource": "configmaps", "namespace": "b", "name": "in-b"}), "notGranted"),
        (json!({"resource": "configmaps", "namespace": "b", "name": "none"}), "notGranted"),
        (json!({"resource": "configmaps", "namespace": "b", "selector": ""}), "notGranted"),
        (all("namespaces"), "a a-dev"),
        (json!({"resource": "namespaces", "namespace": "a", "name": "b"}), "notGranted"),
        (json!({"resource": "nodes", "name": "n1"}), "n1"),
    ] {
        assert_eq!(seen(&host, query.clone()).await, want, "{query}");
    }

    host.site.write("teams/a/1.yaml", "webhooks: [");
    host.site.write("scripted.wasm", "half a module");
    status_says(&host, "/teams/a/error", "scripted.wasm").await;
    let tighter = json!({"namespaces": ["a"], "lookups": ["configmaps"]});
    host.site.write_config(json!({"webhooks": [], "include": [team("a", tighter)]}));
    eventually("the tighter ceiling", async || match seen(&host, all("nodes")).await {
        seen if seen == "notGranted" => Ok(()),
        seen => Err(seen),
    })
    .await;
    assert_eq!(seen(&host, all("configmaps")).await, "in-a");
    let denial = Review::create(with_script(pod_in("a-dev"), json!({"deny": "seen"})));
    assert!(host.admit("/a/p", &denial).await.allowed());
}

#[tokio::test]
async fn a_module_that_needs_more_memory_than_a_new_ceiling_gives_stops_running() {
    let site = two_teams();
    site.write("big.wasm", stamping("labels", "big"));
    site.write("teams/a/1.yaml", file([webhook("/p", [json!({"module": "big.wasm"})])]));
    let host = Host::at(site).start().await;
    status_says(&host, "/teams/a/state", "loaded").await;
    host.site.write_config(including([team("a", json!({"limits": {"memory": "1Mi"}}))]));
    status_says(&host, "/teams/a/state", "failed").await;
    assert_eq!(host.admit("/a/p", &Review::create(pod_in("a"))).await.patch(), None);
}

#[test]
fn links_work_as_the_kubelet_makes_them_and_lead_nowhere_else() {
    let config = including([team("a", json!({"registries": ["r.example"]}))]);
    let site = Site::new(merged(config, json!({"modules": "modules"})));
    let registries = json!({"registries": [{"host": "r.example", "caFile": "ca.pem"}]});
    let text = file([webhook("/p", [merged(denying("a"), registries)])]);
    let ca = Authority::generate().pem();
    site.swap_volume("teams/a", &[("1.yaml", &text), ("ca.pem", &ca)]);
    site.swap_volume("modules", &[("parrot.wasm", parrot(""))]);
    let check = || site.wadmit(["check", "--config", "config.yaml"]).run();
    check().ok().says("2 webhooks");

    for name in ["teams/a/1.yaml", "teams/a/ca.pem", "modules/parrot.wasm"] {
        let (link, moved) = (site.path(name), site.path("moved"));
        let outside = site.write("teams/a-other/file", fs::read(&link).unwrap());
        fs::rename(&link, &moved).unwrap();
        symlink(outside, &link).unwrap();
        check().exits(2).says(&format!("{name}: ")).says("it leads out of").says("1 problem");
        fs::rename(moved, link).unwrap();
    }
}
