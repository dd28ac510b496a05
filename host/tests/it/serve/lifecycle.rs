//! Readiness, and stopping without failing a call.

use serde_json::json;

use super::following;
use crate::support::*;

#[tokio::test]
async fn the_host_is_alive_but_not_ready_while_a_plugin_loads() {
    let stuck = r#"(module (memory (export "memory") 1) (func (export "wadmit_v1_admit"))
        (func (export "wadmit_v1_configure") (loop $again (br $again))))"#;
    let host = Host::with(config([webhook("/p", [json!({"module": "stuck.wasm"})])]));
    let host = host.file("stuck.wasm", wat(stuck)).start_unready().await;
    let ready = host.admin("/readyz").await;
    assert_eq!((ready.status, ready.text.as_str()), (503, "plugins are loading\n"));
    assert_eq!(host.admin("/healthz").await.status, 200);
    assert_eq!(host.admin("/other").await.status, 404);

    host.wait_until_ready().await;
    let plugin = host.admin("/status").await.json()["webhooks"][0]["plugins"][0].take();
    assert_eq!(plugin["state"], "failed");
    assert!(plugin["loadError"].as_str().unwrap().contains("(timeout)"), "{plugin}");
}

#[tokio::test]
async fn after_sigterm_the_host_is_unready_serves_on_and_finishes_its_calls() {
    let site = Site::new(config([webhook("/p", [scripted(json!({}))])]));
    let host = Host::at(site).args(["--shutdown-delay", "4s"]).start().await;
    host.signal("TERM");
    host.wait_for_log("shutting down").await;
    assert_eq!(host.admin("/readyz").await.status, 503);

    // New connections, whose calls outlast the delay.
    let review = following(json!({"spin": 5000, "deny": "finished"}));
    let clients = [Http::V1, Http::V2].map(|http| host.client(http));
    let calls = clients.iter().map(|client| host.admit_with(client, "/p", &review));
    for reply in futures_util::future::join_all(calls).await {
        assert_eq!(reply.denial(), "finished");
    }
    assert!(host.wait_for_exit().await.success());
    assert!(host.log_text().contains("drained"));
}

#[tokio::test]
async fn a_second_signal_stops_it_at_once() {
    let host = Host::with(config([])).args(["--shutdown-delay", "1h"]).start().await;
    host.signal("TERM");
    host.wait_for_log("shutting down").await;
    host.signal("TERM");
    assert!(host.wait_for_exit().await.success());
}
