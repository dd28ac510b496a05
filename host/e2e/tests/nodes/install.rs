//! The README's install, and then the changes that need no restart.

use serde_json::json;
use wadmit_core::digest::sha256;
use wadmit_harness::{blocks, module, stamping::stamping};

use crate::{
    cluster::Cluster,
    image,
    release::{CHART, Release, fail_closed, mirror, names, nodes},
    timings::{Timings, timed},
    traffic::{Traffic, UNCHANGED},
};

const MIRROR: &str = "mirror.gcr.io";

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_readme_installs_it_and_changes_arrive_through_the_kubelets_volumes() {
    let cluster = Cluster::start();
    cluster.join(&[1, 2]).await;
    let (release, traffic) = (Release::on(&cluster).await, Traffic::start(&cluster).await);
    let mut timings = Timings::default();

    let commands = blocks("README.md", "sh").into_iter().find(|block| block.contains("helm "));
    let readme = image::with_arguments(cluster.shell(&commands.unwrap()));
    let readme = readme.env("REGISTRY", cluster.registry());
    let took = timed(async { _ = readme.await.ok().says("mirror.gcr.io/library/busybox") }).await;
    cluster.wait_for("pod/hello", "{.status.phase}", "Running").await;
    traffic.sees(MIRROR).await;
    timings.add("The README's commands", took, &traffic.take_admitted(&[UNCHANGED, MIRROR]));
    let replicas = release.replicas().await;
    assert_eq!(nodes(&replicas), ["node-1", "node-2"]);

    let (first, second) = (stamping("labels", "1"), stamping("labels", "2"));
    let (stamped_1, stamped_2) = (format!("{MIRROR} 1"), format!("{MIRROR} 2"));
    let took = timed(async {
        release.upload("stamp.wasm", &first).await;
        let webhook = fail_closed("/mutate-pods", [mirror(MIRROR), module("stamp", json!({}))]);
        release.apply(CHART, json!({"config": {"webhooks": [webhook]}})).await;
        release.shows("status", &sha256(&first)).await;
        traffic.sees(&stamped_1).await;
    });
    let step = "Upload a module and add it to the config";
    timings.add(step, took.await, &traffic.take_admitted(&[MIRROR, &stamped_1]));

    let took = timed(async {
        release.upload("stamp.wasm", &second).await;
        release.shows("status", &sha256(&second)).await;
        traffic.sees(&stamped_2).await;
    });
    timings.add(
        "Replace the module",
        took.await,
        &traffic.take_admitted(&[&stamped_1, &stamped_2]),
    );
    assert_eq!(names(&release.replicas().await), names(&replicas), "no pod is replaced");
}
