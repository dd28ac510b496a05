//! Replicas of the last release beside those of this tree, on a real API server.
//! `make test-upgrade` builds that release, and names its binary in `WADMIT_RELEASED`.

#[path = "../e2e/operations/fleet.rs"]
pub mod fleet;
#[path = "../e2e/support/mod.rs"]
pub mod support;
#[path = "../e2e/operations/traffic.rs"]
pub mod traffic;

use std::{env, mem, path::PathBuf};

use fleet::Fleet;
use support::{Cluster, Host, HostBuilder, Site, binary, eventually, stamping::*};

const BROKEN_CONFIG: &str = "version: 1\nwebhoks: []\n";

fn released() -> PathBuf {
    env::var_os("WADMIT_RELEASED").expect("run `make test-upgrade`").into()
}

fn replica(fleet: &Fleet<'_>, binary: impl Into<PathBuf>, site: Site) -> HostBuilder {
    fleet.replica(site, &["--last-good-config=last-good"]).binary(binary.into())
}

async fn stop(host: Host) {
    host.signal("TERM");
    assert!(host.wait_for_exit().await.success());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_write_fails_through_an_upgrade_with_changes_halfway_or_through_its_rollback() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let (old, new) = (released(), binary().to_owned());
    let start = async |binary: &PathBuf, paths: &[&str]| {
        fleet.start(replica(&fleet, binary, fleet.site(paths))).await
    };
    let (mut first, mut second) = tokio::join!(start(&old, &["/a"]), start(&old, &["/a"]));
    let traffic = fleet.traffic().await;
    traffic.sees("a1").await;
    traffic.finish().await;
    let traffic = fleet.traffic().await;
    let bundle = fleet.objects.bundle().await;

    stop(mem::replace(&mut first, start(&new, &["/a"]).await)).await;
    traffic.sees("a1").await;
    assert_eq!(fleet.objects.bundle().await, bundle);

    // Each release reads the other's Lease, and waits for it before it registers a path.
    for (ahead, behind, paths, stamps) in
        [(&first, &second, &["/a", "/b"][..], "a1+b1"), (&second, &first, &["/a", "/c"], "a1+c1")]
    {
        let added = paths[1];
        for host in [ahead, behind] {
            host.site.write("c.wasm", stamping("annotations", "c1"));
        }
        ahead.site.write_config(fleet.config(paths));
        status_says(ahead, "/cluster/waiting", &format!("{added} is not registered yet")).await;
        behind.site.write_config(fleet.config(paths));
        fleet.objects.paths_become(paths).await;
        traffic.sees(stamps).await;
    }
    for host in [&first, &second] {
        host.site.write_config(fleet.config(&["/a"]));
    }
    fleet.objects.paths_become(&["/a"]).await;

    fleet.home.kubectl(["annotate", "secret", "wadmit-tls", "wadmit.dev/rotate=now"]).await.ok();
    fleet.objects.bundle_becomes(|rotated| rotated.is_disjoint(&bundle)).await;
    traffic.sees("a1").await;

    stop(mem::replace(&mut second, start(&new, &["/a"]).await)).await;
    traffic.sees("a1").await;

    for host in [&mut first, &mut second] {
        stop(mem::replace(host, start(&old, &["/a"]).await)).await;
        traffic.sees("a1").await;
    }
    let writes = traffic.finish().await;
    println!("{} writes, and none failed", writes.len());
    assert!(writes.iter().all(|stamps| stamps.starts_with("a1")), "a write came out unmutated");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn each_release_starts_from_the_secret_and_last_good_config_that_the_other_left() {
    for (writer, reader) in [(released(), binary().to_owned()), (binary().to_owned(), released())] {
        let fleet = Fleet::new(Cluster::shared().await).await;
        let host = fleet.start(replica(&fleet, writer, fleet.site(&["/a"]))).await;
        fleet.objects.paths_become(&["/a"]).await;
        eventually("the last good config", async || {
            let kept = fleet.home.kubectl(["get", "-o=yaml", "configmap/last-good"]).await;
            if kept.stdout.contains("a.wasm") { Ok(()) } else { Err(kept) }
        })
        .await;
        let secret = fleet.objects.secret().await.data;
        stop(host).await;

        let site = fleet.site(&[]);
        site.write_config(BROKEN_CONFIG);
        let _host = fleet.start(replica(&fleet, reader, site)).await;
        let traffic = fleet.traffic().await;
        traffic.sees("a1").await;
        traffic.finish().await;
        assert_eq!(fleet.objects.secret().await.data, secret);
    }
}
