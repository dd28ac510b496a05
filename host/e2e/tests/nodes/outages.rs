//! The three outages that wadmit exists to prevent, with `Fail` on every write to the cluster.

use std::time::Instant;

use serde_json::json;
use wadmit_harness::{guest, merged, scripted};

use crate::{
    cluster::Cluster,
    image,
    release::{CHART, Release, bundled, fail_closed, mirror, names, nodes, validating},
    timings::{Timings, timed},
    traffic::{Traffic, UNCHANGED, Write},
};

const MIRROR: &str = "mirror.example.com";

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_cold_install_a_lost_node_and_the_loss_of_every_node_need_no_manual_step() {
    let cluster = Cluster::start();
    cluster.push(image::built(), env!("CARGO_PKG_VERSION")).await;
    let (release, traffic) = (Release::on(&cluster).await, Traffic::start(&cluster).await);
    let mut timings = Timings::default();
    install_before_any_node_exists(&release, &traffic, &mut timings).await;
    spread_over_a_second_node(&release).await;
    lose_the_node_of_a_job(&release, &traffic, &mut timings).await;
    replace_every_node(&release, &traffic, &mut timings).await;
}

async fn install_before_any_node_exists(
    release: &Release<'_>,
    traffic: &Traffic,
    timings: &mut Timings,
) {
    let protect = json!({"forbiddenLabels": {"denied": ["pool"]}, "userGroups": ["tenants"]});
    let reads_the_node =
        merged(scripted(json!({"lookupNode": true})), json!({"lookups": ["nodes"]}));
    let webhooks = [
        fail_closed("/mutate-pods", [mirror(MIRROR)]),
        validating("/nodes", "nodes/*", &["CREATE", "UPDATE"], bundled("node-protect", protect)),
        validating("/everything", "*/*", &["CREATE", "UPDATE", "DELETE"], reads_the_node),
    ];
    let values =
        json!({"config": {"webhooks": webhooks}, "resources": {"limits": {"memory": "512Mi"}}});
    let module = guest("scripted");
    let took = timed(async {
        release.apply(CHART, values).await;
        release.upload("scripted.wasm", &module).await;
        release.cluster.join(&[1]).await;
        release.validates(&["/nodes", "/everything"]).await;
        traffic.sees(MIRROR).await;
    });
    let step = "Install on a cluster with no node yet";
    timings.add(step, took.await, &traffic.take_admitted(&[UNCHANGED, MIRROR]));
    // Nothing but the pod's cgroup tells it this.
    release.shows("metrics", &format!("wadmit_memory_limit_bytes {}", 512 << 20)).await;
}

/// Both replicas took the first node that was Ready, and nothing moves a running pod.
async fn spread_over_a_second_node(release: &Release<'_>) {
    release.cluster.join(&[2]).await;
    let moved = &names(&release.replicas().await)[0];
    release.cluster.kubectl(["-n=wadmit", "delete", "pod", moved]).await.ok();
    assert_eq!(nodes(&release.replicas().await), ["node-1", "node-2"]);
}

/// A Job's pod has a finalizer, and the webhook that must admit its removal looks up its node.
async fn lose_the_node_of_a_job(release: &Release<'_>, traffic: &Traffic, timings: &mut Timings) {
    let cluster = release.cluster;
    let spec = json!({
        "nodeName": "node-1", "restartPolicy": "Never", "containers": [{"name": "work", "image": "busybox"}],
    });
    let job = json!({
        "apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "work"},
        "spec": {"backoffLimit": 0, "template": {"spec": spec}},
    });
    cluster.create(&job).await;
    cluster.wait_for("job/work", "{.status.ready}", "1").await;
    let pod = cluster.kubectl(["get", "pods", "-o=json"]).await.ok().json()["items"][0].take();
    assert_eq!(pod["metadata"]["finalizers"], json!(["batch.kubernetes.io/job-tracking"]));
    let pod = format!("pod/{}", pod["metadata"]["name"].as_str().unwrap());
    traffic.take_admitted(&[MIRROR]);

    let killed = Instant::now();
    cluster.kill(1).await;
    cluster.node_becomes(1, "Unknown").await;
    // As a cloud's controller does, once it finds the machine gone.
    let controller = "system:serviceaccount:kube-system:node-controller";
    cluster.kubectl(["delete", "node/node-1"]).as_user(controller, &[]).await.ok();
    cluster.kubectl(["wait", "--for=delete", "--timeout=5m", &pod]).await.ok();
    let pod_gone = killed.elapsed();
    assert_eq!(nodes(&release.replicas().await), ["node-2", "node-2"]);
    assert!(release.sum("wadmit_lookups_total", &[("result", "notFound")]).await > 0.0);
    traffic.sees(MIRROR).await;

    let writes = take_during_outage(traffic);
    timings.add("Kill a node, until its Job's pod is gone", pod_gone, &writes);
    let failing = until_last_failure(&writes);
    let took = failing.last().map_or(killed, |write| write.ended) - killed;
    timings.add("The same, until the last failed write", took, failing);
}

/// Nothing deletes the old Node here, so the replicas have to leave it by themselves.
async fn replace_every_node(release: &Release<'_>, traffic: &Traffic, timings: &mut Timings) {
    let cluster = release.cluster;
    let killed = Instant::now();
    cluster.kill(2).await;
    let tenants_write = || cluster.kubectl(["label", "node/node-2", "a=b", "--dry-run=server"]);
    // Two validating webhooks get it at once, and either may fail first.
    tenants_write().await.refused("failed calling webhook");
    traffic.take();

    cluster.join(&[3]).await;
    let writes = take_during_outage(traffic);
    assert!(writes.iter().all(|write| write.result.is_err()), "wadmit was not down: {writes:#?}");
    timings.add("Kill every node, until a fresh one is Ready", killed.elapsed(), &writes);

    cluster.join(&[4]).await;
    traffic.sees(MIRROR).await;
    let writes = [writes, take_during_outage(traffic)].concat();
    let failing = until_last_failure(&writes);
    timings.add(
        "The same, until the last failed write",
        failing.last().unwrap().ended - killed,
        failing,
    );
    tenants_write().await.ok();
}

/// A write may fail for want of a replica, but none may get past the webhook.
fn take_during_outage(traffic: &Traffic) -> Vec<Write> {
    let writes = traffic.take();
    for write in &writes {
        match &write.result {
            Ok(seen) => assert_eq!(seen, MIRROR),
            Err(error) => assert!(error.contains("failed calling webhook"), "{error}"),
        }
    }
    writes
}

fn until_last_failure(writes: &[Write]) -> &[Write] {
    &writes[..writes.iter().rposition(|write| write.result.is_err()).map_or(0, |at| at + 1)]
}
