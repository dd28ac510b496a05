//! Decision records, and the audit annotation of a change.

use serde_json::{Value, json};

use super::{following, named, setting};
use crate::support::*;

/// The records so far, once there are `count`.
async fn records(host: &Host, count: usize) -> Vec<Value> {
    eventually("the records", async || {
        let all = Vec::from_iter(host.logs().into_iter().filter(|line| line["user"].is_string()));
        if all.len() == count { Ok(all) } else { Err(all) }
    })
    .await
}

#[track_caller]
fn assert_has(record: &Value, fields: Value) {
    assert_eq!(merged(record.clone(), fields), *record);
}

#[tokio::test]
async fn each_change_warning_failure_exception_and_denial_leaves_one_record() {
    let except =
        |mode| json!({"overrides": [{"users": ["al*"], "mode": mode, "reason": "legacy"}]});
    let labelling = json!({"patch": [
        {"op": "add", "path": "/metadata/labels", "value": {"team": "hunter2"}},
        {"op": "replace", "path": "/spec/containers/0/image", "value": "hunter2"},
    ]});
    let warning = json!({"answer": {"allowed": true, "warnings": ["one", "two"]}});
    let chain = [
        named("quiet", json!({}), json!({})),
        named("off", json!({}), json!({"mode": "skip"})),
        named("changer", labelling, json!({})),
        named("warner", warning, json!({})),
        named("broken", json!({"fault": "panic"}), json!({})),
        named("spared", json!({}), except("skip")),
        named("relaxed", json!({}), except("warn")),
        named("trial", setting("hostname"), json!({"mode": "warn"})),
        named("denier", json!({"deny": "no \"latest\"\nplease"}), json!({})),
    ];
    let host = Host::with(config([webhook("/p", chain)])).start().await;
    let request = json!({"uid": "u1", "dryRun": true, "userInfo": {"username": "alice"}});
    host.admit("/p", &Review::create(pod("web")).with(request)).await.denial();

    let paths = "/metadata/labels, /spec/containers/0/image";
    let expected = [
        json!({"plugin": "changer", "message": "plugin mutated", "mode": "enforce", "paths": paths}),
        json!({"plugin": "warner", "message": "plugin warned", "warnings": "one; two"}),
        json!({"plugin": "broken", "message": "plugin failed", "decision": "failed", "cause": "trap"}),
        json!({"plugin": "spared", "message": "plugin skipped", "override": 0, "reason": "legacy"}),
        json!({"plugin": "denier", "message": "plugin denied", "text": "no \"latest\"\nplease"}),
        json!({"plugin": "relaxed", "message": "plugin allowed", "mode": "warn", "reason": "legacy"}),
        json!({"plugin": "trial", "message": "plugin would mutate", "paths": "/spec/hostname"}),
    ];
    let common = json!({
        "path": "/p", "uid": "u1", "operation": "CREATE", "kind": "Pod", "name": "web", "user": "alice",
        "dry_run": true, "sha256": wadmit_core::digest::sha256(&guest("scripted")), "trace_id": null,
    });
    for (record, fields) in records(&host, expected.len()).await.iter().zip(expected) {
        assert_has(record, fields);
        assert_has(record, common.clone());
    }
    assert!(!host.log_text().contains("hunter2"));
}

#[tokio::test]
async fn nothing_that_a_plugin_may_have_taken_from_a_secret_is_recorded_or_audited() {
    let grant = json!({"lookups": [{"resource": "secrets", "namespaces": ["a"]}]});
    let paths = [
        webhook("/p", [scripted(json!({}))]),
        webhook("/r", [named("scripted", json!({}), grant)]),
    ];
    let host = Host::with(config(paths)).start().await;
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}});
    let patch = json!([
        {"op": "add", "path": "/metadata/annotations/hunter2", "value": "x"},
        {"op": "add", "path": "/metadata/labels", "value": {"hunter2": "x"}},
    ]);
    let change = json!({"answer": {"allowed": true, "patch": patch, "warnings": ["hunter2"]}});
    let known = "/metadata/annotations/…, /metadata/labels";
    for (path, object) in [("/p", secret), ("/r", pod("web"))] {
        let review = |script| Review::create(with_script(object.clone(), script));
        let reply = host.admit(path, &review(change.clone())).await;
        assert_eq!(reply.response()["auditAnnotations"], json!({"wadmit.mutated.scripted": known}));
        host.admit(path, &review(json!({"deny": "hunter2"}))).await.denial();
    }
    let all = records(&host, 4).await;
    assert!(all.iter().all(|record| record["withheld"] == true) && all[0]["paths"] == known);
    assert!(!host.log_text().contains("hunter2"), "{}", host.log_text());
}

#[tokio::test]
async fn a_record_is_short_however_much_the_plugin_says_or_changes() {
    let host = super::plain_host().await;
    let add = |n| json!({"op": "add", "path": format!("/metadata/annotations/k{n}"), "value": ""});
    host.admit("/p", &following(json!({"patch": Value::from_iter((0..500).map(add))}))).await;
    host.admit("/p", &following(json!({"deny": "é".repeat(5000)}))).await;
    let all = records(&host, 2).await;
    assert!(all[0]["paths"].as_str().unwrap().ends_with("/k19 and more"), "{}", all[0]);
    assert_eq!(all[1]["text"], "é".repeat(512));
}

#[tokio::test]
async fn a_flood_is_limited_and_counted_and_hides_no_other_decision() {
    let config = config([webhook("/p", [scripted(json!({}))])]);
    let host = Host::with(config).args(["--max-decision-records=1"]).start().await;
    let sent = std::cell::Cell::new(0.0);
    let change = async || {
        sent.set(sent.get() + 1.0);
        let reply = host.admit("/p", &following(setting("hostname"))).await;
        assert_eq!(
            reply.response()["auditAnnotations"]["wadmit.mutated.scripted"],
            "/spec/hostname"
        );
        host.metrics().await.sum("wadmit_lost_decision_records_total", &[("plugin", "scripted")])
    };
    let lost = eventually("a lost record and a later one", async || {
        for _ in 0..6 {
            change().await;
        }
        let lost = change().await;
        let is_told = host.logs().iter().any(|line| line["skipped"].is_u64());
        if is_told { Ok(change().await) } else { Err(lost) }
    })
    .await;
    host.admit("/p", &following(json!({"deny": "no"}))).await;
    let all = records(&host, (sent.get() - lost) as usize + 1).await;
    assert!(lost > 0.0 && all.last().unwrap()["text"] == "no");
}
