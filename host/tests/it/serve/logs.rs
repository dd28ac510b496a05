//! What the log holds, and what it never does.

use serde_json::{Value, json};
use wadmit_core::limits::LOG_LINE_BYTES;

use super::{SERVE, admit_unverified, following, named};
use crate::support::*;

const FORGERY: &str = "x\n2026-01-01T00:00:00Z ERROR forged \u{1b}[31m\"quoted\" %s {}";

#[tokio::test]
async fn a_plugins_text_stays_on_one_line_of_the_text_log() {
    let site = Site::new(config([webhook("/p", [scripted(json!({}))])]));
    let host = site.wadmit(SERVE).spawn();
    host.wait_for_log("listening").await;
    let address =
        host.log_text().split(" address=").nth(1).unwrap().split(' ').next().unwrap().to_owned();
    let script = json!({"log": {"lines": 1, "text": FORGERY}, "answer": {"error": FORGERY}});
    admit_unverified(&address, &following(script).with(json!({"name": FORGERY}))).await;
    host.wait_for_log("plugin failed").await;
    let log = host.log_text();
    let lines: Vec<_> = log.lines().filter(|line| line.contains("forged")).collect();
    assert!(
        lines.len() == 2 && lines.iter().all(|line| line.contains("plugin=\"scripted\"")),
        "{log}"
    );
    assert!(!log.contains('\u{1b}'));
}

#[tokio::test]
async fn a_log_line_names_the_request_even_under_generate_name() {
    let host = super::plain_host().await;
    let mut review = Review::recorded("pod-create-generatename");
    let object = &mut review.0["request"]["object"];
    *object = with_script(object.take(), json!({"log": {"lines": 1, "text": FORGERY, "level": 1}}));
    host.admit("/p", &review).await;
    let line = host.wait_for_log("plugin log").await;
    let fields =
        ["level", "text", "kind", "namespace", "name"].map(|field| line[field].as_str().unwrap());
    assert_eq!(fields, ["WARN", FORGERY, "Pod", "default", "web-6878795fd4-"]);
}

#[tokio::test]
async fn a_long_line_is_cut() {
    let host = super::plain_host().await;
    host.admit(
        "/p",
        &following(json!({"log": {"lines": 1, "text": "x".repeat(LOG_LINE_BYTES + 1)}})),
    )
    .await;
    assert_eq!(host.wait_for_log("plugin log").await["text"], "x".repeat(LOG_LINE_BYTES));
}

#[tokio::test]
async fn nothing_that_may_come_from_a_secret_is_logged_or_shown() {
    let reader = named(
        "reader",
        json!({}),
        json!({"lookups": [{"resource": "secrets", "namespaces": ["a"]}]}),
    );
    let shadow = named("shadow", json!({}), json!({"mode": "shadow"}));
    let paths = [
        webhook("/p", [scripted(json!({}))]),
        webhook("/reader", [reader]),
        webhook("/shadow", [shadow]),
    ];
    let host = Host::with(config(paths)).args(["--log-level", "debug"]).start().await;
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "data": {"k": "hunter2"}});
    let scripts = [
        json!({"request": ["/object"], "report": "log", "fault": "panic"}),
        json!({"log": {"lines": 1, "text": "hunter2", "level": 0}, "fault": "panic"}),
        json!({"answer": {"error": "hunter2"}}),
        json!({"answerText": "hunter2"}),
        json!({"patch": [{"op": "test", "path": "/data/k", "value": "not hunter2"}]}),
        json!({"patch": [{"op": "add", "path": "/hunter2/x", "value": 1}]}),
        json!({"patch": [{"op": "hunter2", "path": "/data/k"}]}),
        json!({"patch": [{"op": "add", "path": "/metadata/labels", "value": {"hunter2!": "hunter2!"}}]}),
    ];
    let targets: [(&str, Value); 3] =
        [("/p", secret.clone()), ("/reader", pod("web")), ("/shadow", secret.clone())];
    for script in &scripts {
        for (path, object) in &targets {
            let reply = host
                .admit(path, &Review::create(with_script(object.clone(), script.clone())))
                .await;
            assert!(!reply.text.contains("hunter2"), "{reply:?}");
            assert!(!host.admin("/status").await.text.contains("hunter2"), "{script}");
        }
    }
    host.admit("/shadow", &Review::create(with_script(secret, json!({"deny": "hunter2"})))).await;
    host.wait_for_log("plugin denied").await;
    eventually("every failure in the log", async || {
        let failures = host
            .logs()
            .iter()
            .filter(|line| line["withheld"] == true && line["message"] == "plugin failed")
            .count();
        if failures == scripts.len() * targets.len() { Ok(()) } else { Err(failures) }
    })
    .await;
    assert!(!host.log_text().contains("hunter2"), "{}", host.log_text());
}

#[tokio::test]
async fn a_plugin_that_follows_one_that_may_have_copied_a_secret_is_withheld_too() {
    let grant = json!({"lookups": [{"resource": "secrets", "namespaces": ["a"]}]});
    let chain = [
        named("reader", super::setting("hostname"), grant),
        scripted(json!({"answer": {"error": "hunter2"}})),
    ];
    let host = Host::with(config([webhook("/p", chain)])).start().await;
    host.admit("/p", &Review::create(pod("web"))).await;
    assert_eq!(host.wait_for_log("plugin failed").await["withheld"], true);
    assert!(!host.log_text().contains("hunter2"));
}
