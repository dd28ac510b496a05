//! Keeping the webhook configurations in step, on a real API server.

use serde_json::json;

use super::{fleet::Fleet, metric_becomes, status_says};
use crate::support::{Cluster, Host, config, eventually, merged, wadmit};

const IN_STEP: &str = "wadmit_registration_in_step";

async fn generation(fleet: &Fleet<'_>) -> i64 {
    fleet.objects.mutating().await["metadata"]["generation"].as_i64().unwrap()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn replicas_on_different_configs_wait_for_each_other_and_no_write_fails() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let (first, second) = fleet.pair(&["/a"], &[]).await;
    let traffic = fleet.traffic().await;
    traffic.sees("a1").await;
    let before = generation(&fleet).await;

    // A new path and new rules on the old one reach one replica first.
    let slower = merged(fleet.webhook("/a"), json!({"timeoutSeconds": 29}));
    let next = config([slower, fleet.webhook("/b")]);
    first.site.write_config(&next);
    status_says(&first, "/cluster/waiting", "/b is not registered yet").await;
    status_says(&first, "/cluster/waiting", "/a keeps its rules").await;
    metric_becomes(&first, IN_STEP, &[], 0.0).await;
    traffic.sees("a1").await;
    assert_eq!(generation(&fleet).await, before);

    second.site.write_config(&next);
    traffic.sees("a1+b1").await;
    assert_eq!(fleet.objects.entries().await[0]["timeoutSeconds"], 29);

    // So does the rollback. The replica that has dropped the path goes on answering it.
    second.site.write_config(fleet.config(&["/a"]));
    status_says(&second, "/cluster/waiting", "/b stays registered").await;
    traffic.sees("a1+b1").await;
    assert_eq!(fleet.status_of(&second, "/b").await, 200);

    first.site.write_config(fleet.config(&["/a"]));
    traffic.sees("a1").await;
    for host in [&first, &second] {
        let is_gone = async || {
            Some(fleet.status_of(host, "/b").await).filter(|it| *it == 404).ok_or("answered")
        };
        eventually("the end of the grace period", is_gone).await;
        metric_becomes(host, IN_STEP, &[], 1.0).await;
    }
    assert_eq!(fleet.objects.entries().await[0]["timeoutSeconds"], 30);
    // One write for the change, or two if one replica could not add yet, and one for the rollback.
    assert!(generation(&fleet).await - before <= 3);
    traffic.finish().await;
}

#[tokio::test]
async fn drift_is_repaired_and_a_removed_path_is_answered_after_it_is_unregistered() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let host = fleet.start(fleet.replica(fleet.site(&["/a", "/b"]), &["--path-grace=1h"])).await;
    fleet.objects.paths_become(&["/a", "/b"]).await;
    let entries = fleet.objects.entries().await;
    let stray =
        json!({"name": "stray.example.com", "clientConfig": {"service": {"path": "/stray"}}});
    for drift in [
        json!({"op": "replace", "path": "/webhooks/0/failurePolicy", "value": "Ignore"}),
        json!({"op": "remove", "path": "/webhooks/1/clientConfig/caBundle"}),
        json!({"op": "add", "path": "/webhooks/-", "value": merged(entries[0].clone(), stray)}),
        json!({"op": "move", "from": "/webhooks/1", "path": "/webhooks/0"}),
        json!({"op": "remove", "path": "/webhooks"}),
    ] {
        fleet.patch(drift).await;
        fleet.entries_become(&entries).await;
    }

    host.site.write_config(fleet.config(&["/a"]));
    fleet.objects.paths_become(&["/a"]).await;
    metric_becomes(&host, IN_STEP, &[], 1.0).await;
    assert_eq!(fleet.status_of(&host, "/b").await, 200);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_path_changes_type_with_no_failed_write() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let site = fleet.site(&[]);
    let plugins = json!({"type": "validating", "plugins": [crate::support::scripted(json!({}))]});
    site.write_config(config([merged(fleet.webhook("/a"), plugins)]));
    let host = fleet.start(fleet.replica(site, &[])).await;
    status_says(&host, "/cluster/registered", r#""mutating":false"#).await;

    // A patch in answer to a validating call would fail it.
    let traffic = fleet.traffic().await;
    traffic.sees("").await;
    host.site.write_config(fleet.config(&["/a"]));
    traffic.sees("a1").await;
    traffic.finish().await;
}

#[tokio::test]
async fn what_the_api_server_refuses_or_lacks_is_reported_and_nothing_is_created() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let host = fleet.start(fleet.replica(fleet.site(&["/a"]), &[])).await;
    fleet.objects.paths_become(&["/a"]).await;
    let entries = fleet.objects.entries().await;

    let conditions = json!({"matchConditions": [{"name": "typo", "expression": "reqest.dryRun"}]});
    host.site.write_config(config([merged(fleet.webhook("/a"), conditions)]));
    status_says(&host, "/cluster/errors/registration", "undeclared reference to 'reqest'").await;
    metric_becomes(&host, "wadmit_cluster_sync_failing", &[("what", "registration")], 1.0).await;
    assert_eq!(fleet.objects.entries().await, entries);

    host.site.write_config(fleet.config(&["/a"]));
    metric_becomes(&host, "wadmit_cluster_sync_failing", &[], 0.0).await;
    let object = ["validatingwebhookconfiguration", &fleet.objects.name];
    fleet.home.kubectl(["delete"]).args(object).await.ok();
    status_says(&host, "/cluster/errors/registration", "the host never creates it").await;
    fleet.home.kubectl(["get"]).args(object).await.refused("NotFound");
}

#[tokio::test]
async fn inject_ca_writes_only_the_bundle_of_what_someone_else_registered() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let (site, name) = (fleet.site(&["/a"]), &fleet.objects.name);
    let port = fleet.proxy.address.port();
    let entry = json!({
        "name": "mine.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "clientConfig": {"service": {"namespace": name, "name": "wadmit", "port": port, "path": "/a"}},
    });
    fleet.patch(json!({"op": "add", "path": "/webhooks", "value": [entry]})).await;
    let before = fleet.objects.entries().await;

    let flags = ["--cert-secret=wadmit-tls", "--inject-ca", name];
    let host = fleet.start(fleet.bare(site, &flags)).await;
    let bundle = String::from_iter(fleet.objects.bundle().await);
    super::handshake(host.address, &fleet.host_name(), &bundle).await.unwrap();
    let after = fleet.objects.entries().await.remove(0);
    assert_eq!([merged(after, json!({"clientConfig": {"caBundle": null}}))], *before);
}

#[tokio::test]
async fn break_glass_unregisters_everything_and_holds_until_it_is_undone() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let start = async || -> Host {
        fleet.start(fleet.replica(fleet.site(&["/a"]), &["--replica-id=one"])).await
    };
    let break_glass = |name: &str, flags: &[&str]| {
        wadmit(["break-glass", name, "--kubeconfig"])
            .arg(fleet.home.cluster.kubeconfig())
            .args(flags)
    };
    let name = &fleet.objects.name;
    let host = start().await;
    fleet.objects.paths_become(&["/a"]).await;
    let entries = fleet.objects.entries().await;

    host.kill();
    let write = || fleet.tenant.kubectl(["create", "configmap", "x", "--dry-run=server"]);
    eventually("the outage", async || write().await.result().err().ok_or("admitted")).await;
    break_glass(name, &["--reason", "incident 4711"]).await.ok().says("unregistered 1 webhook");
    eventually("the end of the outage", async || write().await.result()).await;

    let host = start().await;
    status_says(&host, "/cluster/breakGlass", "incident 4711").await;
    metric_becomes(&host, "wadmit_break_glass", &[], 1.0).await;
    fleet.patch(json!({"op": "add", "path": "/webhooks", "value": entries})).await;
    fleet.objects.paths_become(&[]).await;

    break_glass(name, &["--undo"]).await.ok();
    fleet.entries_become(&entries).await;
    metric_becomes(&host, "wadmit_break_glass", &[], 0.0).await;
    break_glass("no-such-name", &[])
        .await
        .exits(2)
        .says("no webhook configuration is named no-such-name");
}
