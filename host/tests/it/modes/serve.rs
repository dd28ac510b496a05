//! What the client, `/status` and the metrics show of each mode.

use super::*;
use crate::support::stamping::metric_becomes;

fn warning(name: &str, plugin: Value) -> Value {
    merged(plugin, json!({"name": name, "mode": "warn", "onFailure": "deny"}))
}

#[tokio::test]
async fn a_warning_plugin_says_what_it_would_do_and_never_denies_or_patches() {
    let chain = [
        warning("denier", denying("no\nlatest")),
        warning("changer", adding("/spec/subdomain", json!("hunter2"))),
        warning("broken", answering(json!({"error": "oops"}))),
        warning("content", allowing()),
        adding("/spec/hostname", json!("h")),
    ];
    let host = host(site([webhook("/p", chain)])).start().await;
    let reply = host.admit("/p", &Review::create(pod("web"))).await;
    assert_eq!(reply.object(), merged(pod("web"), json!({"spec": {"hostname": "h"}})));
    let warnings = reply.warnings();
    assert_eq!(
        warnings[..2],
        [
            "wadmit: plugin denier would deny this request: no latest",
            "wadmit: plugin changer would change /spec/subdomain",
        ]
    );
    assert!(warnings[2].starts_with("wadmit: plugin broken failed (error)") && warnings.len() == 3);
    assert_eq!(
        reply.response()["auditAnnotations"],
        json!({
            "wadmit.warn.denier": "denied", "wadmit.warn.changer": "mutated", "wadmit.warn.broken": "failed",
            "wadmit.mutated.parrot": "/spec/hostname",
        })
    );
    let metrics = host.metrics().await;
    assert_eq!(metrics.sum("wadmit_warn_verdicts_total", &[]), 4.0);
    assert_eq!(metrics.sum("wadmit_decisions_total", &[]), 1.0);
    assert_eq!(metrics.sum("wadmit_failures_total", &[("mode", "warn")]), 1.0);
}

#[tokio::test]
async fn a_warning_plugin_that_hangs_takes_no_time_from_an_enforced_one() {
    let hanging = json!({"module": "hang.wasm", "limits": {"timeout": "30s"}});
    let site = site([webhook("/p", [warning("hang", hanging), denying("no")])]);
    site.write("hang.wasm", parrot("(loop $ever (br $ever))"));
    let host = host(site).start().await;
    let reply = host.admit("/p?timeout=3s", &Review::create(pod("web"))).await;
    assert_eq!(reply.denial(), "no");
    assert!(reply.warnings()[0].contains("hang failed (timeout)"), "{reply:?}");
}

#[tokio::test]
async fn overrides_set_the_mode_of_each_request_until_they_end() {
    let (past, soon) = (in_days(-1), in_days(3));
    let overrides = json!([
        {"namespaces": ["old"], "mode": "skip", "reason": "over", "until": past},
        {"namespaces": ["legacy-*"], "mode": "skip", "reason": "moving", "until": soon},
        {"namespaces": ["search", "old", "legacy-a"], "mode": "enforce"},
        by_tier("gold", "warn"),
    ]);
    let site = site([webhook("/p", [policy("shadow", overrides)])]);
    site.write("objects.json", stream([namespace("shop", "gold"), namespace("lab", "tin")]));
    let host = host(site).args(["--objects", "objects.json"]).start().await;
    for (namespace, expected) in [
        ("old", "denied"),
        ("legacy-a", "nothing"),
        ("search", "denied"),
        ("shop", "warned"),
        ("lab", "nothing"),
        ("unknown", "nothing"),
    ] {
        assert_eq!(treatment(&host, "/p", namespace).await, expected, "{namespace}");
    }
    metric_becomes(&host, "wadmit_shadow_verdicts_total", &[("verdict", "denied")], 2.0).await;
    let metrics = host.metrics().await;
    assert_eq!(metrics.sum("wadmit_skipped_total", &[]), 1.0);
    assert_eq!(metrics.sum("wadmit_undecided_overrides_total", &[]), 1.0);
    for (index, until) in [("0", past), ("1", soon)] {
        let expiry =
            metrics.sum("wadmit_exception_expiry_timestamp_seconds", &[("override", index)]);
        assert_eq!(expiry, until.as_second() as f64);
    }
    let status = host.admin("/status").await.json();
    let overrides = status["webhooks"][0]["plugins"][0]["overrides"].as_array().unwrap();
    let states = Value::from_iter(overrides.iter().map(|it| it["state"].clone()));
    assert_eq!(states, json!(["ended", "ending", "active", "active"]));
    assert_eq!(overrides[1]["reason"], "moving");
}
