//! Replicas that start, lag, die, or lose the API server.

use std::fs;

use serde_json::json;

use super::{
    certificates::{FILES, mount_files},
    echoing,
    fleet::Fleet,
    metric_becomes, stamping, status_says, unready_because,
};
use crate::support::{
    Authority, Cluster, Host, Review, Site, config, eventually, merged, pod, scripted,
};

const LAST_GOOD: &str = "--last-good-config=last-good";

async fn last_good_has(fleet: &Fleet<'_>, text: &str) {
    eventually("the last good config", async || {
        let kept = fleet.home.kubectl(["get", "-o=yaml", "configmap/last-good"]).await;
        if kept.stdout.contains(text) { Ok(()) } else { Err(kept) }
    })
    .await;
}

#[tokio::test]
async fn a_new_replica_takes_no_traffic_that_its_peer_would_answer_better() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let _old = fleet.start(fleet.replica(fleet.site(&["/a", "/b"]), &[])).await;
    fleet.objects.paths_become(&["/a", "/b"]).await;

    let site = fleet.site(&["/a"]);
    fs::remove_file(site.path("b.wasm")).unwrap();
    let new = fleet.start_unready(fleet.replica(site, &[])).await;
    unready_because(&new, "/b is still called and is not in this config").await;

    new.site.write_config(fleet.config(&["/a", "/b"]));
    unready_because(&new, "a fail-closed plugin of /b does not load here").await;
    assert_eq!(new.admin("/healthz").await.status, 200);
    assert_eq!(fleet.objects.paths().await, ["/a", "/b"]);

    new.site.write("b.wasm", stamping("annotations", "b1"));
    new.wait_until_ready().await;
}

#[tokio::test]
async fn a_path_is_not_registered_before_its_fail_closed_module_is_there() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let site = fleet.site(&["/a", "/b"]);
    fs::remove_file(site.path("b.wasm")).unwrap();
    let host = fleet.start(fleet.replica(site, &[])).await;
    fleet.objects.paths_become(&["/a"]).await;
    status_says(&host, "/cluster/waiting", "cannot load one of its fail-closed plugins").await;

    host.site.write("b.wasm", stamping("annotations", "b1"));
    fleet.objects.paths_become(&["/a", "/b"]).await;
}

#[tokio::test]
async fn a_path_that_one_replica_is_still_loading_is_not_registered_and_holds_up_no_other() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let (quick, slow) = fleet.pair(&["/a"], &[]).await;
    fleet.objects.paths_become(&["/a"]).await;
    let plugins = json!({"plugins": [{"module": "new.wasm"}]});
    let new = merged(fleet.webhook("/new"), plugins);
    for (host, module) in [(&quick, stamping("labels", "new")), (&slow, echoing(""))] {
        host.site.write("new.wasm", module);
        host.site.write_config(config([fleet.webhook("/a"), fleet.webhook("/b"), new.clone()]));
    }
    fleet.objects.paths_become(&["/a", "/b"]).await;
    assert_eq!(slow.admin("/status").await.json()["loading"], json!(["/new"]));

    slow.site.write("new.wasm", stamping("labels", "new"));
    fleet.objects.paths_become(&["/a", "/b", "/new"]).await;
}

#[tokio::test]
async fn a_dead_replicas_lease_runs_out_whatever_its_clock_said() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let lease = json!({
        "apiVersion": "coordination.k8s.io/v1", "kind": "Lease",
        "metadata": {"name": "wadmit-dead", "labels": {"wadmit.dev/service": "wadmit"}},
        "spec": {"leaseDurationSeconds": 5, "renewTime": "2999-01-01T00:00:00.000000Z"},
    });
    fleet.home.create(&lease).await.ok();
    let host = fleet.start(fleet.replica(fleet.site(&["/a"]), &["--replica-id=live"])).await;
    fleet.objects.paths_become(&["/a"]).await;
    let leases = async || fleet.home.kubectl(["get", "leases", "-o=name"]).await.ok().stdout;
    assert_eq!(leases().await, "lease.coordination.k8s.io/wadmit-live\n");

    host.signal("TERM");
    assert!(host.wait_for_exit().await.success());
    assert_eq!(leases().await, "");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_lagging_replica_left_alone_answers_from_the_last_good_config_and_unregisters_nothing() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let ahead = fleet.start(fleet.replica(fleet.site(&["/a", "/b"]), &[LAST_GOOD])).await;
    last_good_has(&fleet, "b.wasm").await;
    let traffic = fleet.traffic().await;
    traffic.sees("a1+b1").await;

    let flags = [LAST_GOOD, "--config-lag=1h"];
    let lagging = fleet.start(fleet.replica(fleet.site(&["/a"]), &flags)).await;
    ahead.signal("TERM");
    ahead.wait_for_exit().await;
    status_says(&lagging, "/cluster/waiting", "in case this replica's config is out of date").await;
    traffic.sees("a1+b1").await;
    traffic.finish().await;

    // Once it has waited out the lag, the shorter config is taken to be meant.
    let _patient =
        fleet.start(fleet.replica(fleet.site(&["/a"]), &[LAST_GOOD, "--config-lag=2s"])).await;
    fleet.objects.paths_become(&["/a"]).await;
}

#[tokio::test]
async fn a_replica_that_restarts_onto_a_broken_config_uses_the_last_good_one() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let flags = [LAST_GOOD, "--replica-id=one"];
    let first = fleet.start(fleet.replica(fleet.site(&["/a"]), &flags)).await;
    last_good_has(&fleet, "a.wasm").await;
    first.kill();

    let site = fleet.site(&[]);
    site.write_config("version: 1\nwebhoks: []\n");
    let second = fleet.start(fleet.replica(site, &flags)).await;
    assert_eq!(fleet.status_of(&second, "/a").await, 200);
    status_says(&second, "/reload/config/error", "webhoks").await;
    metric_becomes(&second, "wadmit_reload_failing", &[("what", "config")], 1.0).await;

    second.site.write_config(fleet.config(&["/b"]));
    fleet.objects.paths_become(&["/b"]).await;
    last_good_has(&fleet, "b.wasm").await;

    second.site.write_config("version: 1\nwebhoks: []\n");
    let serve = second.site.wadmit(["serve", "--config=config.yaml", "--last-good-config=none"]);
    let serve = serve.args(["--service=wadmit", "--namespace", &fleet.home.name, "--kubeconfig"]);
    let refusal = serve.arg(fleet.home.cluster.kubeconfig()).await.exits(2);
    refusal.says("webhoks").says("ConfigMap none holds no config");
}

#[tokio::test]
async fn settings_that_a_fail_closed_plugin_rejects_block_no_write_even_after_a_restart() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let with =
        |script| config([merged(fleet.webhook("/a"), json!({"plugins": [scripted(script)]}))]);
    let (good, bad) = (with(json!({})), with(json!({"configure": {"error": "no such mirror"}})));
    let flags = [LAST_GOOD, "--replica-id=one"];
    let first = fleet.start(fleet.replica(Site::new(&good), &flags)).await;
    last_good_has(&fleet, "scripted.wasm").await;
    let traffic = fleet.traffic().await;

    first.site.write_config(&bad);
    status_says(&first, "/reload/modules/error", "no such mirror").await;
    traffic.sees("").await;
    traffic.finish().await;
    first.signal("TERM");
    first.wait_for_exit().await;
    assert!(!fleet.home.get("configmap/last-good").await.to_string().contains("no such mirror"));

    let second = fleet.start(fleet.replica(Site::new(&bad), &flags)).await;
    second.wait_for_log("no such mirror").await;
    let traffic = fleet.traffic().await;
    traffic.sees("").await;
    traffic.finish().await;
    assert!(second.metrics().await.sum("wadmit_request_duration_seconds_count", &[]) > 0.0);
}

#[tokio::test]
async fn a_replica_that_restarts_without_a_settings_file_uses_its_last_good_text() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let plugin = json!({"module": "echo.wasm", "settings": {"allowed": false}, "settingsFiles": {"message": "no.txt"}, "limits": {"timeout": "8s"}});
    let site = || {
        let site = Site::new(config([merged(fleet.webhook("/a"), json!({"plugins": [plugin]}))]));
        site.write("echo.wasm", echoing(""));
        site
    };
    let client = reqwest::Client::builder().no_proxy().tls_danger_accept_invalid_certs(true);
    let client = client.build().unwrap();
    let says = async |host: &Host, want: &str| {
        eventually(want, async || {
            let denial = host.admit_with(&client, "/a", &Review::create(pod("p"))).await.denial();
            if denial == want { Ok(()) } else { Err(denial) }
        })
        .await
    };
    let (flags, whole) = ([LAST_GOOD, "--replica-id=one"], site());
    whole.write("no.txt", "first text");
    let first = fleet.start(fleet.replica(whole, &flags)).await;
    last_good_has(&fleet, "first text").await;
    first.site.write("no.txt", "second text");
    last_good_has(&fleet, "second text").await;
    first.kill();

    let second = fleet.start(fleet.replica(site(), &flags)).await;
    says(&second, "second text").await;
    second.wait_for_log("no.txt").await;
    second.site.write("no.txt", "third text");
    says(&second, "third text").await;
    last_good_has(&fleet, "third text").await;
}

#[tokio::test]
async fn a_replica_that_restarts_without_a_groups_new_member_serves_the_last_good_group() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let site = |names: &[&str]| {
        let member = |name| json!({"module": format!("{name}.wasm"), "settings": {"allowed": false}, "limits": {"timeout": "8s"}});
        let expression = Vec::from_iter(names.iter().map(|name| format!("{name}()"))).join("||");
        let group = json!({"expression": expression, "message": "refused", "onFailure": "allow"});
        let members = Vec::from_iter(names.iter().map(member));
        let keys = json!({"type": "validating", "group": group, "plugins": members});
        let site = Site::new(config([merged(fleet.webhook("/a"), keys)]));
        site.write("echo.wasm", echoing(""));
        site
    };
    let flags = [LAST_GOOD, "--replica-id=one"];
    let first = fleet.start(fleet.replica(site(&["echo"]), &flags)).await;
    last_good_has(&fleet, "echo()").await;
    first.kill();

    let second = fleet.start(fleet.replica(site(&["echo", "absent"]), &flags)).await;
    let client = reqwest::Client::builder().no_proxy().tls_danger_accept_invalid_certs(true);
    let (client, review) = (client.build().unwrap(), Review::create(pod("p")));
    assert_eq!(second.admit_with(&client, "/a", &review).await.denial(), "refused");
}

#[tokio::test]
async fn replicas_start_and_serve_while_the_api_server_is_away_and_carry_on_after() {
    let cluster = Cluster::private().start().await;
    let fleet = Fleet::new(&cluster).await;
    let authority = Authority::generate();
    let with_files = |paths: &[&str]| {
        let site = fleet.site(paths);
        mount_files(&fleet, &site, &authority);
        fleet.bare(site, &FILES).args(["--register", &fleet.objects.name])
    };
    let first = fleet.start(with_files(&["/a"])).await;
    fleet.objects.paths_become(&["/a"]).await;

    let site = fleet.site(&["/a", "/b"]);
    fs::remove_file(site.path("a.wasm")).unwrap();
    let impaired = fleet.start_unready(fleet.replica(site, &[])).await;
    unready_because(&impaired, "a fail-closed plugin of /a does not load here").await;

    cluster.stop_api().await;
    metric_becomes(&first, "wadmit_cluster_sync_failing", &[("what", "leases")], 1.0).await;
    let second = fleet.start(with_files(&["/a", "/b"])).await;
    first.site.write_config(fleet.config(&["/a", "/b"]));
    status_says(&first, "/webhooks", "/b").await;
    for host in [&first, &second] {
        assert_eq!(host.admin("/readyz").await.status, 200);
        assert_eq!(fleet.status_of(host, "/b").await, 200);
    }
    let without_files = fleet.start_unready(fleet.replica(fleet.site(&["/a", "/b"]), &[])).await;
    unready_because(&without_files, "no certificate yet: cannot read Secret wadmit-tls").await;

    unready_because(&impaired, "it has not heard from the cluster").await;

    cluster.start_api().await;
    unready_because(&impaired, "a fail-closed plugin of /a does not load here").await;
    without_files.wait_until_ready().await;
    fleet.objects.paths_become(&["/a", "/b"]).await;
    metric_becomes(&first, "wadmit_replicas_live", &[], 4.0).await;
}
