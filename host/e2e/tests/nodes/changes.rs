//! An upgrade, a CA rotation, leaking plugins and a drain, through which no write may fail.

use std::env;

use serde_json::json;
use wadmit_harness::{documented, eventually, guest};

use crate::{
    cluster::Cluster,
    image, memory,
    release::{CHART, Release, fail_closed, mirror, names, nodes},
    timings::{Timings, timed},
    traffic::Traffic,
};

const RELEASED_CHART: &str = "host/tests/data/frozen/chart-0.1.0.tgz";
const MIRROR: &str = "mirror.example.com";

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_write_fails_through_an_upgrade_a_rotation_leaks_and_a_drain() {
    let cluster = Cluster::start();
    let released = env::var("RELEASED_IMAGE").unwrap_or_else(|_| image::built().into());
    cluster.push(&released, "released").await;
    cluster.push(image::built(), "next").await;
    cluster.join(&[1, 2]).await;
    let release = Release::on(&cluster).await;
    cluster.kubectl(["create", "namespace", "wadmit"]).await.ok();
    release.upload("scripted.wasm", &guest("scripted")).await;
    let mut webhooks = memory::leaking_webhooks();
    webhooks.push(fail_closed("/mutate-pods", [mirror(MIRROR)]));
    let values = json!({
        "image": {"tag": "released"},
        "config": {"webhooks": webhooks},
        "extraArgs": ["--ca-overlap=15s"],
    });
    release.apply(RELEASED_CHART, values).await;
    let traffic = Traffic::start(&cluster).await;
    traffic.sees(MIRROR).await;
    traffic.take();

    let mut timings = Timings::default();
    let mut add = |step: &str, took| timings.add(step, took, &traffic.take_admitted(&[MIRROR]));
    add("Upgrade from the released chart", timed(upgrade(&release)).await);
    add("Rotate the CA", timed(rotate(&release)).await);
    add("Plugins leak memory", timed(memory::leak(&release)).await);
    let took = timed(drain(&release)).await;
    traffic.sees(MIRROR).await;
    add("Drain a node", took);
    memory::the_kernel_enforces_limits(&cluster).await;
}

async fn upgrade(release: &Release<'_>) {
    let old = names(&release.replicas().await);
    release.apply(CHART, json!({"image": {"tag": "next"}})).await;
    let status = ["-n=wadmit", "rollout", "status", "deployment/wadmit", "--timeout=5m"];
    release.cluster.kubectl(status).await.ok();
    let new = release.replicas().await;
    assert!(names(&new).iter().all(|name| !old.contains(name)), "{old:?} were not all replaced");
    assert_eq!(nodes(&new), ["node-1", "node-2"], "the new pods are spread too");
}

async fn rotate(release: &Release<'_>) {
    let trusted = async || {
        let get = ["get", "mutatingwebhookconfiguration/wadmit", "-o=json"];
        let registered = release.cluster.kubectl(get).await.ok().json();
        let bundle = registered["webhooks"][0]["clientConfig"]["caBundle"].clone();
        let bundle: k8s_openapi::ByteString = serde_json::from_value(bundle).unwrap();
        pem::parse_many(bundle.0).unwrap()
    };
    let old = trusted().await;
    release.cluster.shell(&documented("operations", "wadmit.dev/rotate")).await.ok();
    eventually("a bundle with only the new CA", async || match &trusted().await[..] {
        [only] if !old.contains(only) => Ok(()),
        others => Err(others.len()),
    })
    .await;
    release.shows("metrics", "wadmit_certificate_rotations_total 1").await;
}

async fn drain(release: &Release<'_>) {
    let drain = ["drain", "node-1", "--ignore-daemonsets", "--timeout=5m"];
    release.cluster.kubectl(drain).await.ok().says("evicting pod wadmit/");
    assert_eq!(nodes(&release.replicas().await), ["node-2", "node-2"]);
}
