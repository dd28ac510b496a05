//! More callers than there are connections.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::{net::TcpStream, task::JoinSet};

use super::following;
use crate::support::*;

const CONNECTIONS: usize = 64;
const WAITING_CALLS: usize = CONNECTIONS * 3 / 4;

fn fail_closed(paths: &[&str], timeout: &str) -> Value {
    let plugin = merged(scripted(json!({})), json!({"limits": {"timeout": timeout}}));
    let keys = json!({"failurePolicy": "Fail", "timeoutSeconds": 30});
    config(paths.iter().map(|path| merged(webhook(path, [plugin.clone()]), keys.clone())))
}

/// The host takes half of its limit on open files for connections.
async fn small_host(config: Value) -> Arc<Host> {
    let script = format!("ulimit -n {}; exec \"$WADMIT\" serve \"$@\"", 2 * CONNECTIONS);
    Arc::new(
        Host::with(config).binary("sh").file("serve", script).env("WADMIT", binary()).start().await,
    )
}

#[tokio::test(flavor = "multi_thread")]
async fn a_path_whose_calls_hang_leaves_connections_for_others_also_after_a_reload() {
    let host = small_host(fail_closed(&["/hung", "/healthy"], "28s")).await;
    let (client, hang) = (host.client(Http::V1), following(json!({"fault": "loop"})));
    let call = || client.post(host.url("/hung")).json(&hang.0).send();
    let mut callers: JoinSet<_> = (0..2 * CONNECTIONS).map(|_| call()).collect();
    let mut shed = 0;
    while callers.len() > WAITING_CALLS {
        // On a starved machine a handshake can outlast its grace.
        if let Ok(reply) = callers.join_next().await.unwrap().unwrap() {
            assert!(Reply::read(reply).await.denial().contains("(overload)"));
            shed += 1;
        }
    }
    let counted = host.metrics().await.sum("wadmit_failures_total", &[("cause", "overload")]);
    assert!(shed > 0 && counted >= f64::from(shed), "{counted} of {shed}");
    host.wait_for_log("its path has the most").await;
    let lines = host.logs().iter().filter(|line| line["cause"] == "overload").count();
    assert!(lines < shed as usize, "{lines} lines for {shed} calls");

    host.site.write_config(fail_closed(&["/hung", "/healthy", "/new"], "27s"));
    eventually("the reload", async || {
        let status = host.admin("/status").await.json();
        if status["webhooks"][2].is_null() { Err(status) } else { Ok(()) }
    })
    .await;
    let late = Reply::read(call().await.unwrap()).await;
    assert!(late.denial().contains("(overload)"), "its earlier calls still count against it");
    for path in ["/healthy", "/new"].repeat(5) {
        let reply =
            host.admit_with(&host.client(Http::V1), path, &Review::create(pod("web"))).await;
        assert!(reply.allowed(), "{reply:?}");
    }
}

#[tokio::test]
async fn a_connection_that_is_closed_to_make_room_is_counted_and_logged() {
    let host = small_host(fail_closed(&["/p"], "8s")).await;
    let mut flood = Vec::new();
    for _ in 0..2 * CONNECTIONS {
        flood.push(TcpStream::connect(host.address).await.unwrap());
    }
    assert!(host.admit("/p", &Review::create(pod("web"))).await.allowed());
    let line = host.wait_for_log_where(|line| line["message"] == "connection shed").await;
    assert_eq!(line["reason"], "no_review");
    let shed =
        host.metrics().await.sum("wadmit_shed_connections_total", &[("reason", "no_review")]);
    let lines = host.logs().iter().filter(|line| line["message"] == "connection shed").count();
    assert!(shed > lines as f64, "{lines} lines for {shed} connections");
}
