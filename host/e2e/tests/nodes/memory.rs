//! Plugins that want several times the pod's memory limit.

use futures_util::future::join_all;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, api::PostParams};
use serde_json::{Value, json};
use wadmit_harness::{config_map, merged, pod, scripted};

use crate::{
    cluster::Cluster,
    release::{Release, names, validating},
};

const PATHS: [&str; 4] = ["/leak-1", "/leak-2", "/leak-3", "/leak-4"];
const CALLERS: usize = 8;
const ROUNDS: usize = 3;

/// The API server calls all of these at once, so the callers together ask for 6 GiB.
pub fn leaking_webhooks() -> Vec<Value> {
    let leak = json!({"allocate": 192 << 20, "spin": 500, "fault": "eatMemory"});
    let keys = json!({"onFailure": "allow", "limits": {"memory": "200Mi", "timeout": "5s"}});
    let plugin = merged(scripted(leak), keys);
    let selector = json!({"objectSelector": {"matchLabels": {"leak": "yes"}}});
    let webhook = |path| validating(path, "configmaps", &["CREATE"], plugin.clone());
    PATHS.map(|path| merged(webhook(path), selector.clone())).into()
}

pub async fn leak(release: &Release<'_>) {
    release.validates(&PATHS).await;
    let before = names(&release.replicas().await);
    let api = Api::<ConfigMap>::namespaced(release.cluster.client().await, "default");
    let object = serde_json::from_value(config_map("leak", json!({"leak": "yes"}))).unwrap();
    let dry_run = PostParams { dry_run: true, ..PostParams::default() };
    join_all((0..CALLERS).map(async |_| {
        for _ in 0..ROUNDS {
            api.create(&dry_run, &object).await.unwrap();
        }
    }))
    .await;

    assert_eq!(names(&release.replicas().await), before);
    let calls = release.sum("wadmit_failures_total", &[]).await;
    assert_eq!(calls, (PATHS.len() * CALLERS * ROUNDS) as f64, "every call leaks, and fails");
    let short = release.sum("wadmit_memory_waits_total", &[]).await
        + release.sum("wadmit_memory_refusals_total", &[]).await;
    assert!(short > 0.0, "the leaks never filled the memory budget");
}

/// Otherwise surviving the leaks would show nothing.
pub async fn the_kernel_enforces_limits(cluster: &Cluster) {
    let greedy = json!({
        "name": "dd", "image": "busybox", "resources": {"limits": {"memory": "32Mi"}},
        "command": ["dd", "if=/dev/zero", "of=/dev/null", "bs=64M", "count=1"],
    });
    let spec = json!({"spec": {"restartPolicy": "Never", "containers": [greedy]}});
    cluster.create(&merged(pod("greedy"), spec)).await;
    let status = "{.status.containerStatuses[0].state.terminated.exitCode}";
    cluster.wait_for("pod/greedy", status, "137").await;
}
