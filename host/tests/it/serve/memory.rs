//! The process stays under `--memory-limit`, and small requests go on. `make soak` has longer loads.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{
    SERVE, following, host_within, named, setting,
    sizes::{carrying, of_size},
};
use crate::support::*;

const LIMIT: usize = 256 << 20;

/// A host with `/healthy`, and with `script` on each of `/0`, `/1` and so on.
async fn limited(paths: usize, script: Value) -> Host {
    let plugin = |script| named("s", script, json!({"limits": {"timeout": "28s"}}));
    let loaded = (0..paths).map(|index| webhook(&format!("/{index}"), [plugin(script.clone())]));
    let webhooks = loaded.chain([webhook("/healthy", [plugin(setting("size"))])]);
    let webhooks = webhooks.map(|webhook| merged(webhook, json!({"timeoutSeconds": 30})));
    Host::with(config(webhooks)).args(["--memory-limit", "256Mi"]).start().await
}

fn assert_within_limit(host: &Host) {
    let status = std::fs::read_to_string(format!("/proc/{}/status", host.pid())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let peak = peak.trim().trim_end_matches(" kB").parse::<usize>().unwrap() << 10;
    assert!(peak < LIMIT, "the peak was {} MiB", peak >> 20);
}

/// Runs `load` while small requests to `/healthy` must all succeed, and checks the memory after.
async fn survives<T>(host: &Host, load: impl Future<Output = T>) -> T {
    let healthy = async {
        loop {
            let reply = host.admit("/healthy", &Review::create(pod("web"))).await;
            assert_eq!(reply.patch().as_ref(), Some(&setting("size")["patch"]), "{reply:?}");
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    };
    let outcome = tokio::select! { outcome = load => outcome, () = healthy => unreachable!() };
    assert_within_limit(host);
    eventually("every request's memory to be given back", async || {
        let metrics = host.metrics().await;
        let held = ["bodies", "objects", "guests", "guard"]
            .map(|purpose| metrics.sum("wadmit_memory_charged_bytes", &[("purpose", purpose)]));
        if held == [0.0; 4] { Ok(()) } else { Err(held) }
    })
    .await;
    let metrics = host.metrics().await;
    assert!(
        metrics.sum("wadmit_memory_waits_total", &[]) > 0.0,
        "the load never filled the budget"
    );
    outcome
}

#[tokio::test]
async fn plugins_that_fill_their_memory_on_many_paths_take_turns() {
    let host = limited(3, json!({"allocate": 50 << 20})).await;
    let review = Review::create(pod("web"));
    let call = async |index: usize| host.admit(&format!("/{}", index % 3), &review).await;
    for reply in survives(&host, join_all((0..9).map(call))).await {
        assert!(reply.allowed() && reply.warnings().is_empty(), "{reply:?}");
    }
}

#[tokio::test]
async fn long_lists_wait_for_the_guard() {
    let append = json!([{"op": "add", "path": "/spec/data/-", "value": 1}]);
    let host = limited(1, json!({"patch": append})).await;
    let body = carrying(&format!("[{}0]", "0,".repeat(300_000)));
    let call = async |_| host.post("/0?timeout=30s", body.clone()).await;
    for reply in survives(&host, join_all((0..4).map(call))).await {
        assert!(reply.patch().is_some(), "{reply:?}");
    }
}

#[tokio::test]
async fn large_bodies_wait_or_are_refused() {
    let host = limited(1, json!({"spin": 50})).await;
    let body = bytes::Bytes::from(of_size(7_800_000));
    let call = async |_| host.post("/0?timeout=30s", body.clone()).await;
    let replies = survives(&host, join_all((0..24).map(call))).await;
    let count = |status| replies.iter().filter(|reply| reply.status == status).count();
    assert!(count(200) > 0 && count(200) + count(503) == 24, "{replies:?}");
}

#[tokio::test]
async fn a_call_that_could_never_fit_fails_at_once_and_the_log_says_why() {
    let plugin = named("s", json!({}), json!({"limits": {"memory": "1Gi", "timeout": "8s"}}));
    let host = Host::with(config([webhook("/p", [plugin])]));
    let host = host.args(["--memory-limit", "256Mi"]).start().await;
    assert!(host.admit("/p", &following(json!({"allocate": 300 << 20}))).await.allowed());
    let line = host.wait_for_log_where(|line| line["message"] == "plugin failed").await;
    assert_eq!(line["cause"], "overload");
    assert!(line["detail"].as_str().unwrap().contains("raise the limit"), "{line}");
}

#[tokio::test]
async fn a_module_that_is_too_large_to_compile_does_not_load_and_the_rest_do() {
    let entry = format!(r#"(func (export "wadmit_v1_admit") {})"#, "nop ".repeat(1 << 20));
    let module = wat(&format!(r#"(module (memory (export "memory") 1) {entry})"#));
    let plugins = [json!({"module": "huge.wasm"}), scripted(setting("size"))];
    let host = Host::with(config([webhook("/p", plugins)])).file("huge.wasm", module);
    let host = host.args(["--memory-limit", "256Mi"]).start().await;
    assert!(host.admin("/status").await.text.contains("raise the limit"));
    assert!(host.admit("/p", &Review::create(pod("web"))).await.patch().is_some());
}

#[tokio::test]
async fn pulls_that_would_pass_the_limit_together_take_turns() {
    let (registry, folder) = (registry::MockRegistry::start().await, Site::empty());
    // A custom section with no name, whose size is 16 MiB in LEB128.
    let padding = [&[0, 0x80, 0x80, 0x80, 0x08][..], &vec![0; 16 << 20]].concat();
    let module = bytes::Bytes::from([stamping::stamping("labels", "v1"), padding].concat());
    let layer = registry.blob("0", "application/wasm", &module);
    let paths = (0..16).map(|at| {
        registry.put(&format!("{at}/blobs/{}", layer["digest"].as_str().unwrap()), module.clone());
        registry.image(&format!("{at}:1"), std::slice::from_ref(&layer));
        webhook(&format!("/{at}"), [json!({"module": registry.reference(&format!("{at}:1"))})])
    });
    let host = Host::with(merged(config(paths), json!({"sources": [registry.source()]})));
    let host = host.env("WADMIT_CACHE_DIR", folder.path("cache"));
    let host = host.args(["--memory-limit", "256Mi"]).start().await;
    stamping::metric_becomes(&host, "wadmit_reload_failing", &[], 0.0).await;
    assert_within_limit(&host);
}

#[tokio::test]
async fn a_layer_that_the_limit_has_no_room_for_is_not_downloaded() {
    let registry = registry::MockRegistry::start().await;
    registry.module("a:1", &vec![0; 64 << 20]);
    let paths = [webhook("/p", [json!({"module": registry.reference("a:1")})])];
    let host = Host::with(merged(config(paths), json!({"sources": [registry.source()]})));
    let host = host.without_cache().args(["--memory-limit", "64Mi"]).start().await;
    stamping::status_says(&host, "/webhooks/0/plugins/0/loadError", "there is no memory").await;
}

#[tokio::test]
async fn settings_whose_snapshots_do_not_fit_do_not_load_and_the_rest_do() {
    let module = wat(r#"(module (memory (export "memory") 64)
        (func (export "wadmit_v1_configure") (memory.fill (i32.const 0) (i32.const 1) (i32.const 0x400000)))
        (func (export "wadmit_v1_admit")))"#);
    let path =
        |at| webhook(&format!("/{at}"), [json!({"module": "full.wasm", "settings": {"at": at}})]);
    let host = Host::with(config((0..40).map(path))).file("full.wasm", module);
    let host = host.args(["--memory-limit", "256Mi"]).start().await;
    assert!(host.admin("/status").await.text.contains("half of the host's memory limit"));
    let held = host.metrics().await.sum("wadmit_memory_charged_bytes", &[("purpose", "modules")]);
    assert!((LIMIT / 8 * 3..=LIMIT / 2).contains(&(held as usize)), "{held}");
}

#[tokio::test]
async fn the_limit_is_reported_and_one_that_makes_no_sense_is_refused() {
    let host = host_within("300M").await;
    assert_eq!(host.metrics().await.sum("wadmit_memory_limit_bytes", &[]), 300e6);
    for (limit, cause) in [("256", "at least 64Mi"), ("256m", "write 256Mi"), ("lots", "64Mi")] {
        wadmit(SERVE).args(["--memory-limit", limit]).run().exits(2).refused(cause);
    }
}
