//! A looping plugin holds up nothing but itself.

use std::sync::Arc;

use serde_json::json;
use tokio::task::JoinSet;
use wadmit_core::limits::CALLS_IN_FLIGHT;

use super::{following, named};
use crate::support::*;

const PATIENT: &str = "?timeout=30s";

fn patient(mode: &str) -> serde_json::Value {
    named(mode, json!({}), json!({"mode": mode, "limits": {"timeout": "28s"}}))
}

#[tokio::test(flavor = "multi_thread")]
async fn loops_leave_other_paths_and_the_probes_alone_and_stop_when_their_callers_hang_up() {
    let paths =
        [webhook("/looping", [patient("enforce")]), webhook("/healthy", [patient("enforce")])];
    let host = Arc::new(Host::with(config(paths)).start().await);
    let good = Review::create(pod("web"));
    for http in [Http::V1, Http::V2] {
        let mut callers = JoinSet::new();
        let client = host.client(http);
        for _ in 0..2 * CALLS_IN_FLIGHT {
            let (host, client) = (host.clone(), client.clone());
            let review = following(json!({"fault": "loop"}));
            callers.spawn(async move {
                host.admit_with(&client, &format!("/looping{PATIENT}"), &review).await
            });
        }
        let probe = async || {
            let reply = host.admit("/looping?timeout=1s", &good).await;
            reply.response()["auditAnnotations"]["wadmit.failure.enforce"].take()
        };
        let probe_gives = async |wanted| {
            eventually("the looping path", async || {
                let cause = probe().await;
                if cause == wanted { Ok(()) } else { Err(cause) }
            })
            .await
        };
        probe_gives(json!("overload")).await;

        for _ in 0..20 {
            let reply = host.admit("/healthy", &good).await;
            assert!(reply.allowed() && reply.warnings().is_empty(), "{reply:?}");
            assert_eq!(host.admin("/healthz").await.status, 200);
        }
        assert!(callers.try_join_next().is_none(), "all of that was answered while they looped");

        callers.shutdown().await;
        probe_gives(json!(null)).await;
    }
    // The loops were stopped, not waited out.
    let waited_out = |line: &&serde_json::Value| {
        line["cause"] == "timeout"
            && line["name"] == "web"
            && line["uid"] != good.0["request"]["uid"]
    };
    assert_eq!(host.logs().iter().filter(waited_out).count(), 0);
}

#[tokio::test]
async fn a_looping_shadow_plugin_is_never_waited_for() {
    let shadow = merged(patient("shadow"), json!({"settings": {"fault": "loop"}}));
    let host = Host::with(config([webhook("/p", [shadow, patient("enforce")])])).start().await;
    let calls = 2 * CALLS_IN_FLIGHT;
    for _ in 0..calls {
        let reply = host.admit(&format!("/p{PATIENT}"), &Review::create(pod("web"))).await;
        assert!(reply.allowed() && reply.warnings().is_empty(), "{reply:?}");
    }
    let metrics = host.metrics().await;
    assert_eq!(metrics.sum("wadmit_decisions_total", &[("decision", "allowed")]), calls as f64);
    assert_eq!(metrics.sum("wadmit_shadow_verdicts_total", &[]), 0.0, "all are still looping");
}

#[tokio::test]
async fn one_tenants_crashes_do_not_switch_a_plugin_off_for_the_next() {
    let host = super::plain_host().await;
    for _ in 0..200 {
        assert!(host.admit("/p", &following(json!({"fault": "panic"}))).await.allowed());
    }
    assert_eq!(
        host.admit("/p", &following(json!({"deny": "still here"}))).await.denial(),
        "still here"
    );
}

#[tokio::test]
async fn with_and_without_the_pagemap_scan_each_call_starts_afresh() {
    // Allows only if its answer is intact, and then spoils it.
    let guest = r#"(module (import "wadmit_v1" "respond" (func $respond (param i32 i32)))
        (memory (export "memory") 40) (data (i32.const 70000) "{\"allowed\":true}")
        (func (export "wadmit_v1_admit")
          (if (i32.load (i32.const 2600000)) (then unreachable))
          (call $respond (i32.const 70000) (i32.const 16))
          (memory.fill (i32.const 0) (i32.const 1) (i32.const 2621440))))"#;
    for flag in ["--pagemap-scan", "--no-pagemap-scan"] {
        let plugin = json!({"module": "m.wasm", "limits": {"timeout": "8s"}});
        let host = Host::with(config([webhook("/p", [plugin])]));
        let host = host.file("m.wasm", wat(guest)).args([flag]).start().await;
        for _ in 0..5 {
            assert_eq!(host.admit("/p", &Review::create(pod("web"))).await.warnings(), [""; 0]);
        }
    }
}
