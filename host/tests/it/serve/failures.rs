//! Each kind of failure under each `onFailure`.

use serde_json::{Value, json};

use super::{following, named, plain_host, setting};
use crate::support::*;

/// A path for each `onFailure`, whose first plugin follows the pod's script.
fn policies(keys: Value) -> Value {
    config(["allow", "deny", "error"].map(|policy| {
        let first = named("first", json!({}), merged(keys.clone(), json!({"onFailure": policy})));
        webhook(&format!("/{policy}"), [first, json!({"module": "marker.wasm"})])
    }))
}

/// Sets `spec.hostname`, whatever the pod's script says.
fn marker() -> Vec<u8> {
    let answer = json!({"allowed": true, "patch": setting("hostname")["patch"]}).to_string();
    wat(&format!(
        r#"(module (import "wadmit_v1" "respond" (func $respond (param i32 i32)))
             (memory (export "memory") 1) (data (i32.const 0) {answer:?})
             (func (export "wadmit_v1_admit") (call $respond (i32.const 0) (i32.const {}))))"#,
        answer.len(),
    ))
}

async fn fails_as(host: &Host, script: Value, cause: &str) {
    let review = following(script.clone());
    let named = format!("plugin first failed ({cause})");
    let count = async || {
        host.metrics().await.sum("wadmit_failures_total", &[("plugin", "first"), ("cause", cause)])
    };
    let before = count().await;

    let allowed = host.admit("/allow", &review).await;
    assert_eq!(allowed.patch().as_ref(), Some(&setting("hostname")["patch"]), "{script}");
    assert!(
        matches!(&allowed.warnings()[..], [only] if only.contains(&named)),
        "{script}: {allowed:?}"
    );
    let noted = json!({"wadmit.failure.first": cause, "wadmit.mutated.marker": "/spec/hostname"});
    assert_eq!(allowed.response()["auditAnnotations"], noted);

    let denied = host.admit("/deny", &review).await;
    assert!(denied.denial().contains(&named), "{script}: {denied:?}");
    assert_eq!((&denied.response()["status"]["code"], denied.patch()), (&json!(500), None));

    let error = host.admit("/error", &review).await;
    assert!(error.status == 500 && error.text.contains(&named), "{script}: {error:?}");
    assert!(error.headers["content-type"].to_str().unwrap().starts_with("text/plain"));
    assert!(!error.text.contains('\n') && !error.headers.contains_key("retry-after"));

    assert_eq!(count().await - before, 3.0);
    host.wait_for_log_where(|line| line["message"] == "plugin failed" && line["cause"] == cause)
        .await;
}

#[tokio::test]
async fn a_failure_is_skipped_denied_or_passed_on_as_configured() {
    let keys = json!({"onRemove": "fail", "limits": {"memory": "16Mi"}});
    let host = Host::with(policies(keys)).file("marker.wasm", marker()).start().await;
    let half_good =
        |op| json!({"patch": [{"op": "add", "path": "/spec/subdomain", "value": "x"}, op]});
    for (script, cause) in [
        (json!({"fault": "panic"}), "trap"),
        (json!({"fault": "eatMemory"}), "memory"),
        (json!({"fault": "recurse"}), "stack"),
        (json!({"fault": "neverAnswer"}), "bad_answer"),
        (merged(setting("subdomain"), json!({"fault": "answerTwice"})), "bad_answer"),
        (json!({"answerText": "yes"}), "bad_answer"),
        (json!({"answer": {}}), "bad_answer"),
        (json!({"answer": {"allowed": "true"}}), "bad_answer"),
        (json!({"answer": {"allowed": true, "patch": {}}}), "bad_answer"),
        (json!({"answer": {"allowed": true, "warnings": [1]}}), "bad_answer"),
        (json!({"answer": {"allowed": true, "auditAnnotations": {"a": 1}}}), "bad_answer"),
        (json!({"answer": {"error": "no idea"}}), "error"),
        (json!({"log": {"lines": 100_000, "text": "x"}}), "log_flood"),
        (half_good(json!({"op": "add", "path": "/no/parent", "value": 1})), "bad_patch"),
        (half_good(json!({"op": "remove", "path": "/spec/containers/0/image"})), "removal"),
    ] {
        fails_as(&host, script, cause).await;
    }
    let panic = host.wait_for_log_where(|line| line["cause"] == "trap").await;
    let detail = panic["detail"].as_str().unwrap();
    assert!(detail.contains("the script says so") && detail.contains("src/lib.rs:"), "{detail}");
    host.wait_for_log("its patch cannot be applied: operation 1: /no/parent").await;
    let status = host.admin("/status").await.json();
    assert_eq!(status["webhooks"][0]["plugins"][0]["lastFailure"]["cause"], "removal");
}

#[tokio::test]
async fn a_loop_is_a_timeout() {
    let keys = json!({"limits": {"timeout": "100ms"}});
    let host = Host::with(policies(keys)).file("marker.wasm", marker()).start().await;
    fails_as(&host, json!({"fault": "loop"}), "timeout").await;
}

#[tokio::test]
async fn a_module_that_did_not_load_is_that_plugins_failure_alone() {
    let host = Host::with(policies(json!({"module": "cut.wasm"})));
    let host = host.file("cut.wasm", &marker()[..40]).file("marker.wasm", marker()).start().await;
    fails_as(&host, json!({}), "not_loaded").await;
    let metrics = host.metrics().await;
    let loaded = |plugin| metrics.sum("wadmit_plugin_loaded", &[("plugin", plugin)]);
    assert_eq!((loaded("first"), loaded("marker")), (0.0, 3.0));
}

#[tokio::test]
async fn failure_policy_fail_makes_failures_deny_by_default() {
    let closed = merged(webhook("/p", [scripted(json!({}))]), json!({"failurePolicy": "Fail"}));
    let host = Host::with(config([closed])).start().await;
    assert!(
        host.admit("/p", &following(json!({"fault": "panic"}))).await.denial().contains("(trap)")
    );
}

#[tokio::test]
async fn a_denial_stands_whatever_else_goes_wrong() {
    let host = plain_host().await;
    for script in [
        json!({"deny": "no"}),
        json!({"deny": "no", "fault": "answerTwice"}),
        json!({"answer": {"allowed": false, "message": "no", "error": "x", "warnings": 1, "auditAnnotations": [], "patch": 2}}),
    ] {
        assert_eq!(host.admit("/p", &following(script)).await.denial(), "no");
    }
    let broken = following(json!({"answerText": "{\"allowed\":false,\"message\":\"two\nlines\"}"}));
    assert_eq!(host.admit("/p", &broken).await.denial(), "denied by plugin scripted");
    assert_eq!(host.metrics().await.sum("wadmit_failures_total", &[]), 0.0);
}

#[tokio::test]
async fn the_requests_deadline_covers_the_whole_chain() {
    let looping =
        |name| named(name, json!({"fault": "loop"}), json!({"limits": {"timeout": "25s"}}));
    let host = Host::with(config([webhook("/p", [looping("a"), looping("b")])])).start().await;
    let reply = host.admit("/p?timeout=1s", &Review::create(pod("web"))).await;
    let expected = json!({"wadmit.failure.a": "timeout", "wadmit.failure.b": "timeout"});
    assert_eq!(reply.response()["auditAnnotations"], expected);
    // Had the first only met its own timeout, the second would have been started.
    let second =
        host.wait_for_log_where(|line| line["plugin"] == "b" && line["cause"] == "timeout").await;
    assert_eq!(second["detail"], "no time was left to start it");
    host.wait_for_log("add up to 50s").await;
}
