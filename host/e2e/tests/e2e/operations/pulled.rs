//! Follows `docs/modules.md` with the chart, under `Fail` and steady traffic, and stops the registry
//! at each step.

use std::{
    fs::{self, Permissions},
    net::{SocketAddr, TcpListener},
    os::unix::fs::PermissionsExt,
};

use serde_json::{Value, json};

use super::{
    fleet::{Fleet, TIMINGS},
    metric_becomes, stamping, status_says,
    traffic::Traffic,
    unready_because,
};
use crate::support::{
    Cluster, Host, Proxy, Publisher, Release, Site, documented, eventually, merged,
    registry::MockRegistry,
    registry_server::{Auth, PASSWORD, Registry, pull_secret},
    rule, unique,
};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn modules_are_signed_pinned_upgraded_and_rolled_back_and_no_write_needs_the_registry() {
    let (cluster, mut registry) =
        tokio::join!(Cluster::private().start(), Registry::start(Auth::Basic));
    let (home, tenant) = tokio::join!(cluster.namespace_named("wadmit"), cluster.namespace());
    home.apply(pull_secret("pull", &registry.host, PASSWORD)).await.ok();
    let publisher = Publisher::new(&registry).await;
    let (site, host) = (&publisher.site, registry.host.clone());
    let publish = async |version: &str, tag: &str| {
        site.write("team-label.wasm", stamping("labels", version));
        publisher.shell(&documented("modules", "cosign sign").replace(":v1", tag)).await.ok();
    };
    let write_config = |module: &str, changes: Value| {
        let plugin = merged(json!({"module": module, "limits": {"timeout": "25s"}}), changes);
        let webhook = json!({
            "path": "/a", "failurePolicy": "Fail", "timeoutSeconds": 30,
            "rules": [rule("", "configmaps", &["CREATE"])], "plugins": [plugin],
        });
        let source = json!({"prefix": host, "authSecret": "pull", "caFile": "ca.crt", "verify": {"key": "cosign.pub"}});
        let config = json!({"modules": "../modules", "sources": [source], "webhooks": [webhook]});
        site.write("wadmit.yaml", config.to_string());
    };
    let tagged = |tag: &str| format!("oci://{host}/policies/team-label{tag}");
    let release_pinned = async |version: &str| {
        publish(version, &format!(":{version}")).await;
        write_config(&tagged(&format!(":{version}")), json!({}));
        publisher.shell(&documented("modules", "wadmit pin")).await.ok().says("@sha256:");
    };
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let values = || {
        let read = |name| fs::read_to_string(site.path(name)).unwrap();
        json!({
            "configText": read("wadmit.yaml"), "service": {"port": port}, "extraArgs": TIMINGS,
            "configFiles": {"ca.crt": read("ca.crt"), "cosign.pub": read("cosign.pub")},
        })
    };

    release_pinned("v1").await;
    registry.process.kill();
    let release = Release::install(&home, "wadmit", values()).await;
    let service = home.get("service/wadmit").await;
    let ip = service["spec"]["clusterIP"].as_str().unwrap().parse().unwrap();
    let proxy = Proxy::bind(SocketAddr::new(ip, port)).await;
    // Given the container that it replaces, it has that one's volume.
    let start = async |earlier: Option<&Host>| {
        let replica = release.replica(&unique("wadmit")).await;
        // As the kubelet makes an emptyDir, with an fsGroup.
        fs::set_permissions(replica.site().path("cache"), Permissions::from_mode(0o2777)).unwrap();
        if let Some(earlier) = earlier {
            earlier.signal("TERM");
            assert!(earlier.wait_for_exit().await.success());
            fs::rename(earlier.site.path("cache/wadmit"), replica.site().path("cache/wadmit"))
                .unwrap();
        }
        let host = replica.start_unready().await;
        proxy.add(host.address, host.admin_address);
        host
    };
    let deliver = async |replicas: &[Host]| {
        for replica in replicas {
            release.sync_volumes(&replica.site).await;
        }
    };
    let mut replicas = <[Host; 2]>::from(tokio::join!(start(None), start(None)));

    // Until every replica has its module, the path is not registered.
    let traffic = Traffic::start(&tenant).await;
    status_says(&replicas[0], "/cluster/waiting", "cannot load one of its fail-closed").await;
    registry.restart().await;
    traffic.sees("v1").await;
    traffic.finish().await;
    let traffic = Traffic::start(&tenant).await;
    eventually("the last good config", async || {
        let kept = home.get("configmap/wadmit-last-good").await;
        if kept.to_string().contains("team-label:v1") { Ok(()) } else { Err(kept) }
    })
    .await;

    // A restarted replica has its cache, and a new one waits.
    registry.process.kill();
    replicas[0] = start(Some(&replicas[0])).await;
    proxy.wait_for_endpoint(replicas[0].address).await;
    let new = start(None).await;
    unready_because(&new, "serves it").await;
    traffic.sees("v1").await;
    registry.restart().await;
    new.wait_until_ready().await;
    new.signal("TERM");
    new.wait_for_exit().await;

    // An upgrade that cannot be pulled changes nothing, even for a replica that restarts on it.
    release_pinned("v2").await;
    registry.process.kill();
    release.upgrade(values()).await;
    deliver(&replicas).await;
    metric_becomes(&replicas[0], "wadmit_reload_failing", &[("what", "modules")], 1.0).await;
    replicas[1] = start(Some(&replicas[1])).await;
    proxy.wait_for_endpoint(replicas[1].address).await;
    traffic.sees("v1").await;
    registry.restart().await;
    for replica in &replicas {
        metric_becomes(replica, "wadmit_reload_failing", &[], 0.0).await;
    }
    traffic.sees("v2").await;

    let roll_back = async |replicas: &[Host]| {
        release.helm(&["rollback", "wadmit"], json!({})).await.ok();
        deliver(replicas).await;
    };
    registry.process.kill();
    roll_back(&replicas).await;
    traffic.sees("v1").await;
    registry.restart().await;

    // A tag that moves while the config is on its way. The plugin now fails open.
    publish("v3", ":moving").await;
    write_config(&tagged(":moving"), json!({"onFailure": "allow"}));
    release.upgrade(values()).await;
    deliver(&replicas[..1]).await;
    let is_tag = |line: &Value| line["module"].as_str().is_some_and(|it| it.contains(":moving@"));
    let resolved = replicas[0].wait_for_log_where(is_tag).await["module"].take();
    publish("v4", ":moving").await;
    deliver(&replicas[1..]).await;
    assert_eq!(replicas[1].wait_for_log_where(is_tag).await["module"], resolved);
    traffic.sees("v3").await;
    registry.process.kill();
    let new = start(None).await;
    unready_because(&new, "cannot be pulled here").await;
    new.kill();

    // The same for modules on the volume.
    write_config("team-label.wasm", json!({}));
    for version in ["v5", "v6"] {
        site.write("team-label.wasm", stamping("labels", version));
        let upload = documented("install", "wadmit upload").replace("values.yaml", "wadmit.yaml");
        cluster.shell(&upload.replace("my-plugin", "team-label")).dir(site.root()).await.ok();
        release.upgrade(values()).await;
        deliver(&replicas).await;
        traffic.sees(version).await;
    }
    roll_back(&replicas).await;
    traffic.sees("v5").await;

    let writes = traffic.finish().await;
    println!("{} writes, and none failed", writes.len());
    assert!(writes.iter().all(|stamp| stamp.starts_with('v') && stamp != "v4"), "{writes:?}");

    let noise = String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(1500 << 10));
    site.write(
        "large.wasm",
        super::stamping_with("labels", "v7", &format!("(data (i32.const 4096) {noise:?})")),
    );
    let upload = cluster.shell("wadmit upload large.wasm").dir(site.root()).await;
    upload.exits(2).says("holds 1 MiB in all").says("team-label.sha256-");
}

#[tokio::test]
async fn a_new_replica_waits_for_a_teams_module_only_while_its_registry_is_down_and_not_for_ever() {
    let (fleet, registry) =
        (Fleet::new(Cluster::shared().await).await, MockRegistry::start().await);
    let digest = registry.module("a:1", &stamping("labels", "v1"));
    let replica = |flags: &[&str]| {
        let team = json!({"name": "t", "files": "t/*.yaml", "namespaces": [fleet.tenant.name]});
        let config = json!({"sources": [registry.source()], "include": [team], "webhooks": []});
        let (site, plugin) = (Site::new(config), json!({"module": registry.reference("a:1")}));
        let webhook = json!({
            "path": "/p", "rules": [rule("", "configmaps", &["CREATE"])], "plugins": [plugin],
        });
        site.write("t/1.yaml", json!({"webhooks": [webhook]}).to_string());
        fleet.replica(site, flags).without_cache()
    };
    let _peer = fleet.start(replica(&[])).await;
    fleet.objects.paths_become(&["/t/p"]).await;

    registry.set_down(true);
    let new = fleet.start_unready(replica(&["--cache-wait=1h"])).await;
    unready_because(&new, "cannot be pulled here").await;
    let impatient = fleet.start(replica(&["--cache-wait=1s"])).await;
    status_says(&impatient, "/teams/t/error", "503").await;
    registry.fail(&format!("a/manifests/{digest}"), 404, "");
    registry.set_down(false);
    new.wait_until_ready().await;
    status_says(&new, "/teams/t/error", "no such image").await;
}
