//! The limits on a request, just inside and just outside.

use futures_util::{future::join_all, stream};
use serde_json::json;
use wadmit_core::limits::{BODY_BYTES, BODY_VALUES, DENIAL_BYTES, NESTING, SHADOW_BUFFERED_BYTES};

use super::{following, host_within, plain_host, setting};
use crate::support::*;

/// A review of a custom resource whose `spec.data` is this JSON text.
pub(super) fn carrying(data: &str) -> String {
    let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": {"data": "@"}});
    Review::create(widget).0.to_string().replace("\"@\"", data)
}

pub(super) fn of_size(bytes: usize) -> String {
    carrying(&format!("\"{}\"", "x".repeat(bytes - carrying("\"\"").len())))
}

async fn patching_host() -> Host {
    Host::with(config([webhook("/p", [scripted(setting("size"))])])).start().await
}

#[tokio::test]
async fn a_body_is_served_up_to_its_limit() {
    let host = patching_host().await;
    let inside = host.post("/p?timeout=30s", of_size(BODY_BYTES)).await;
    assert_eq!(inside.patch().as_ref(), Some(&setting("size")["patch"]), "{inside:?}");

    let outside = of_size(BODY_BYTES + 1);
    let unannounced =
        reqwest::Body::wrap_stream(stream::iter([Ok::<_, std::io::Error>(outside.clone())]));
    for body in [outside.into(), unannounced] {
        let reply = host.post("/p?timeout=30s", body).await;
        assert!(reply.status == 413 && reply.text.contains("33554432"), "{reply:?}");
    }
}

#[tokio::test]
async fn nesting_is_served_up_to_its_limit() {
    let host = patching_host().await;
    // The review, the request, the object and its spec are the first four levels.
    let nested =
        |levels: usize| carrying(&(r#"{"a":"#.repeat(levels - 4) + "1" + &"}".repeat(levels - 4)));
    for levels in [300, NESTING] {
        let reply = host.post("/p", nested(levels)).await;
        assert_eq!(reply.patch().as_ref(), Some(&setting("size")["patch"]), "{reply:?}");
    }
    for levels in [NESTING + 1, 1_000_000] {
        let reply = host.post("/p", nested(levels)).await;
        assert!(reply.status == 400 && reply.text.contains("1000 levels"), "{reply:?}");
    }
}

#[tokio::test]
async fn values_are_indexed_up_to_their_limit() {
    fn count(value: &serde_json::Value) -> usize {
        let keyed = value
            .as_object()
            .into_iter()
            .flat_map(|map| map.values())
            .map(|value| 1 + count(value));
        1 + keyed.chain(value.as_array().into_iter().flatten().map(count)).sum::<usize>()
    }
    let host = plain_host().await;
    let others = count(&serde_json::from_str(&carrying("[0]")).unwrap());
    let with = |values: usize| carrying(&format!("[0{}]", ",0".repeat(values - others)));
    assert!(host.post("/p?timeout=30s", with(BODY_VALUES)).await.allowed());
    let reply = host.post("/p?timeout=30s", with(BODY_VALUES + 1)).await;
    assert!(reply.status == 413 && reply.text.contains("4000000 keys and values"), "{reply:?}");
}

#[tokio::test]
async fn shadow_plugins_hold_answered_requests_up_to_their_limit() {
    let keys = json!({"mode": "shadow", "limits": {"timeout": "28s"}});
    let shadow = super::named("shadow", json!({"fault": "loop"}), keys);
    let host = Host::with(config([webhook("/p", [shadow])])).start().await;
    let overloads =
        async || host.metrics().await.sum("wadmit_failures_total", &[("cause", "overload")]);
    // The index takes about a kilobyte.
    for _ in 0..2 {
        assert!(
            host.post("/p?timeout=30s", of_size(SHADOW_BUFFERED_BYTES / 2 - 4096)).await.allowed()
        );
    }
    assert!(host.post("/p?timeout=30s", of_size(8192)).await.allowed());
    host.wait_for_log("waiting for shadow plugins").await;
    assert_eq!(overloads().await, 1.0);
}

#[tokio::test]
async fn a_denial_that_is_too_long_is_cut_and_stands() {
    let host = plain_host().await;
    for bytes in [DENIAL_BYTES, DENIAL_BYTES + 1] {
        let reply = host.admit("/p", &following(json!({"deny": "x".repeat(bytes)}))).await;
        assert_eq!(reply.denial().len(), DENIAL_BYTES);
    }
}

#[tokio::test]
async fn a_flood_of_large_bodies_is_refused_while_small_ones_are_served() {
    let host = host_within("256Mi").await;
    // Each sends all but its last byte, and waits.
    let (finish, waiting) = tokio::sync::watch::channel(false);
    let body = bytes::Bytes::from(of_size(30 << 20));
    let flood = (0..6).map(|_| {
        let (mut first, mut waiting) = (body.clone(), waiting.clone());
        let last = first.split_off(body.len() - 1);
        let last = async move { waiting.wait_for(|finish| *finish).await.map(|_| last) };
        let parts = futures_util::StreamExt::chain(stream::iter([Ok(first)]), stream::once(last));
        host.post("/p?timeout=30s", reqwest::Body::wrap_stream(parts))
    });
    let meanwhile = async {
        host.wait_for_log_where(|line| line["reason"] == "overloaded").await;
        assert!(host.admit("/p", &Review::create(pod("web"))).await.allowed());
        finish.send(true).unwrap();
    };
    let (replies, ()) = tokio::join!(join_all(flood), meanwhile);
    let count = |status| replies.iter().filter(|reply| reply.status == status).count();
    assert!(count(200) > 0 && count(503) > 0 && count(200) + count(503) == 6, "{replies:?}");
    assert!(replies.iter().all(|reply| !reply.headers.contains_key("retry-after")));
    assert!(host.post("/p?timeout=30s", body).await.allowed(), "the memory was given back");
}
