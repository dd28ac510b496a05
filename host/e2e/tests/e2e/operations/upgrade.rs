//! The chart's whole life under `Fail`: a cold install, and then every kind of change with steady
//! traffic through the API server.

use std::net::{SocketAddr, TcpListener};

use kube::Api;
use serde_json::{Value, json};

use super::{
    fail_closed,
    fleet::{Objects, TIMINGS},
    handshake, metric_becomes, stamping, status_says,
    traffic::{self, Traffic},
};
use crate::support::{
    Cluster, Host, Proxy, Release, config, documented, eventually, merged, rule, unique,
};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_cold_install_comes_up_and_no_write_fails_through_any_change() {
    // The webhooks below reach every namespace, as a real one's would.
    let cluster = Cluster::private().start().await;
    let (home, tenant) = tokio::join!(cluster.namespace_named("wadmit"), cluster.namespace());
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let values = |paths: &[&str]| -> Value {
        // Secrets and Leases too: the host must not stand in the way of its own start.
        let rules = [
            rule("", "configmaps", &["CREATE"]),
            rule("", "secrets", &["CREATE", "UPDATE"]),
            rule("coordination.k8s.io", "leases", &["CREATE", "UPDATE"]),
        ];
        let webhooks = paths.iter().map(|path| merged(fail_closed(path), json!({"rules": rules})));
        json!({"config": config(webhooks), "service": {"port": port}, "extraArgs": TIMINGS})
    };
    let release = Release::install(&home, "wadmit", values(&["/a"])).await;
    release.upload("a.wasm", &stamping("labels", "a1")).await;
    let service = home.get("service/wadmit").await;
    let address =
        SocketAddr::new(service["spec"]["clusterIP"].as_str().unwrap().parse().unwrap(), port);
    let proxy = Proxy::bind(address).await;
    let start = async || -> Host {
        let host = release.replica(&unique("wadmit")).await.start_unready().await;
        proxy.add(host.address, host.admin_address);
        proxy.wait_for_endpoint(host.address).await;
        host
    };
    let objects = Objects {
        client: cluster.client().await,
        name: "wadmit".into(),
        namespace: "wadmit".into(),
        secret: "wadmit-tls".into(),
    };

    // The cold install.
    let traffic = Traffic::start(&tenant).await;
    traffic.sees("").await;
    let mut replicas = <[Host; 2]>::from(tokio::join!(start(), start()));
    traffic.sees("a1").await;
    assert_eq!(objects.entries().await[0]["failurePolicy"], "Fail");
    traffic.finish().await;
    let traffic = Traffic::start(&tenant).await;

    // A module swap, which each kubelet delivers in its own time.
    release.upload("a.wasm", &stamping("labels", "a2")).await;
    for replica in &replicas {
        release.sync_volumes(&replica.site).await;
        let swapped = [("what", "modules"), ("result", "ok")];
        metric_becomes(replica, "wadmit_reloads_total", &swapped, 1.0).await;
    }
    traffic.sees("a2").await;

    // A broken module and a broken config.
    let module = stamping("labels", "a3");
    release.upload("a.wasm", &module[..module.len() - 10]).await;
    let broken = json!({"data": {"config.yaml": "version: 1\nwebhoks: []\n"}}).to_string();
    home.kubectl(["patch", "configmap", "wadmit", "--field-manager=helm", "-p", &broken])
        .await
        .ok();
    for replica in &replicas {
        release.sync_volumes(&replica.site).await;
        metric_becomes(replica, "wadmit_reload_failing", &[], 2.0).await;
    }
    traffic.sees("a2").await;

    // A new path, which mends both.
    release.upload("a.wasm", &stamping("labels", "a2")).await;
    release.upload("b.wasm", &stamping("annotations", "b1")).await;
    home.kubectl(["delete", "configmap", "wadmit"]).await.ok();
    release.upgrade(values(&["/a", "/b"])).await;
    release.sync_volumes(&replicas[0].site).await;
    status_says(&replicas[0], "/cluster/waiting", "/b is not registered yet").await;
    traffic.sees("a2").await;
    release.sync_volumes(&replicas[1].site).await;
    traffic.sees("a2+b1").await;

    // A CA rotation, by the command in the guide.
    let old = objects.bundle().await;
    cluster.shell(&documented("operations", "wadmit.dev/rotate")).await.ok();
    let new = String::from_iter(objects.bundle_becomes(|bundle| bundle.is_disjoint(&old)).await);
    for replica in &replicas {
        handshake(replica.address, "wadmit.wadmit.svc", &new).await.unwrap();
    }
    traffic.sees("a2+b1").await;

    // A rolling restart, as the Deployment's strategy has it: one more, then one fewer.
    for replica in &mut replicas {
        let old = std::mem::replace(replica, start().await);
        old.signal("TERM");
        assert!(old.wait_for_exit().await.success());
        traffic.sees("a2+b1").await;
    }

    let writes = traffic.finish().await;
    println!("{} writes, and none failed", writes.len());
    assert!(writes.iter().all(|stamps| stamps.starts_with('a')), "a write came out unmutated");
    for replica in &replicas {
        metric_becomes(replica, "wadmit_registration_in_step", &[], 1.0).await;
        metric_becomes(replica, "wadmit_cluster_sync_failing", &[], 0.0).await;
    }

    // The traffic does notice an outage, and the registered webhooks block no replica's return.
    replicas.iter().for_each(|replica| replica.kill());
    let api = Api::namespaced(cluster.client().await, &tenant.name);
    assert!(traffic::write(&api).await.unwrap_err().contains("failed calling webhook"));
    let replica = start().await;
    assert_eq!(traffic::write(&api).await.unwrap(), "a2+b1");

    // The runbook's ways out of an outage.
    replica.kill();
    cluster.shell(&documented("runbook", "kubectl patch")).await.ok();
    eventually("the end of the outage", async || traffic::write(&api).await).await;
    let replica = start().await;
    metric_becomes(&replica, "wadmit_break_glass", &[], 1.0).await;
    let look = cluster.shell(&documented("runbook", "kubectl get")).await.ok();
    look.says("lease.coordination.k8s.io/wadmit-").says("wadmit.dev/break-glass");

    cluster.shell(&documented("runbook", "--undo")).await.ok();
    objects.paths_become(&["/a", "/b"]).await;
    cluster.shell(&documented("runbook", "--reason")).await.ok().says("unregistered 2 webhooks");
}
