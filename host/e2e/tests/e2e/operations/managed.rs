//! Managed clusters, imitated with the API server's own admission configuration and policies.

use std::fs;

use serde_json::{Value, json};

use super::{fleet::Fleet, handshake, metric_becomes, stamping, status_says};
use crate::support::{Cluster, Host, Metrics, Release, config, eventually, merged, repo, rule};

const IN_STEP: &str = "wadmit_registration_in_step";

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn on_gke_the_pods_are_created_the_writes_stop_and_each_entry_fails_alone() {
    let data = repo("host/tests/data/gke");
    let flags = format!(
        "--admission-control-config-file={}/admission.yaml \
         --feature-gates=MutatingAdmissionPolicy=true,ImageVolume=true \
         --runtime-config=admissionregistration.k8s.io/v1beta1=true",
        data.display()
    );
    let cluster = Cluster::private().controllers().api_flags(&flags).start().await;
    cluster.apply(fs::read_to_string(data.join("autopilot.yaml")).unwrap()).await.ok();
    critical_pods_get_their_quota_and_an_image_volume_stays(&cluster).await;

    let fleet = Fleet::new(&cluster).await;
    let (first, second) = fleet.pair(&["/a"], &[]).await;
    let traffic = fleet.traffic().await;
    the_appended_selector_is_left_alone(&fleet, [&first, &second]).await;
    refused_entries_hold_up_nothing(&fleet, [&first, &second]).await;
    traffic.sees("a1+b1").await;
    an_entry_refused_later_does_not_hold_up_the_ca(&fleet, [&first, &second]).await;
    traffic.sees("a1").await;
    traffic.finish().await;
}

async fn critical_pods_get_their_quota_and_an_image_volume_stays(cluster: &Cluster) {
    let ns = cluster.namespace().await;
    let modules = json!({"image": "example.com/modules:1"});
    let values = json!({"priorityClassName": "system-cluster-critical", "modules": modules});
    let first = json!({"priorityClassQuota": false, "modules": {"imageVolumeEnabled": true}});
    let release = Release::install(&ns, "wadmit", merged(values.clone(), first)).await;
    eventually("the refusal of its pods", async || {
        let sets = ns.get("replicasets").await.to_string();
        sets.contains("insufficient quota").then_some(()).ok_or(sets)
    })
    .await;

    release.upgrade(values).await;
    assert_eq!(release.pod_spec().await["volumes"][1]["image"]["reference"], modules["image"]);
    // More than it was installed with, as an autoscaler or a surge would ask for.
    ns.kubectl(["scale", "deployment/wadmit", "--replicas=5"]).await.ok();
    eventually("its pods", async || {
        let count = ns.get("pods").await["items"].as_array().unwrap().len();
        if count == 5 { Ok(()) } else { Err(count) }
    })
    .await;
}

async fn the_appended_selector_is_left_alone(fleet: &Fleet<'_>, hosts: [&Host; 2]) {
    for host in hosts {
        status_says(host, "/cluster/amended", "/a").await;
        metric_becomes(host, IN_STEP, &[], 1.0).await;
    }
    let entries = fleet.objects.entries().await;
    assert!(entries[0]["namespaceSelector"].to_string().contains("gke-managed-cim"));
    writes_stop(fleet).await;

    // A newcomer on another config does not take the entry for drift.
    let site = fleet.site(&[]);
    site.write_config(config([merged(fleet.webhook("/a"), json!({"timeoutSeconds": 29}))]));
    let newcomer = fleet.start(fleet.replica(site, &[])).await;
    status_says(&newcomer, "/cluster/waiting", "/a keeps its rules").await;
    assert_eq!(fleet.objects.entries().await, entries);
    newcomer.signal("TERM");
    newcomer.wait_for_exit().await;

    fleet.patch(exemption("mine")).await;
    fleet.entries_become(&entries).await;
}

async fn refused_entries_hold_up_nothing(fleet: &Fleet<'_>, hosts: [&Host; 2]) {
    let wild = json!({"rules": [rule("example.com", "*", &["CREATE"])]});
    let typo = json!({"matchConditions": [{"name": "typo", "expression": "request.dryRun == 1"}]});
    let before = fleet.objects.entries().await;
    let next = config([
        merged(fleet.webhook("/a"), wild.clone()),
        merged(fleet.webhook("/c"), typo),
        merged(fleet.webhook("/d"), wild),
        fleet.webhook("/b"),
    ]);
    for host in hosts {
        for module in ["c.wasm", "d.wasm"] {
            host.site.write(module, stamping("labels", "never"));
        }
        host.site.write_config(&next);
    }
    fleet.objects.paths_become(&["/a", "/b"]).await;
    for (path, why) in [("a", "wildcards"), ("c", "no matching overload"), ("d", "wildcards")] {
        status_says(hosts[0], &format!("/cluster/refused/~1{path}"), why).await;
        status_says(hosts[0], "/cluster/errors/registration", &format!("/{path}: ")).await;
    }
    assert_eq!(fleet.objects.entries().await[0], before[0]);
    metric_becomes(hosts[0], IN_STEP, &[], 0.0).await;
    rotate(fleet, hosts).await;
    assert_eq!(fleet.objects.paths().await, ["/a", "/b"]);
}

async fn an_entry_refused_later_does_not_hold_up_the_ca(fleet: &Fleet<'_>, hosts: [&Host; 2]) {
    let expression = "!has(object.webhooks) || object.webhooks.all(w, w.name != 'b.wadmit.dev')";
    let rule = json!({"expression": expression, "message": "not b", "reason": "Invalid"});
    let patch = json!([{"op": "add", "path": "/spec/validations/-", "value": rule}]).to_string();
    let policy = "validatingadmissionpolicy/autopilot";
    fleet.home.kubectl(["patch", policy, "--type=json", "-p", &patch]).await.ok();
    eventually("the stricter policy", async || {
        let object = format!("mutatingwebhookconfiguration/{}", fleet.objects.name);
        let output = fleet.home.kubectl(["label", &object, "a=b", "--dry-run=server"]).await;
        output.result().err().ok_or("admitted")
    })
    .await;
    assert_eq!(fleet.objects.paths().await, ["/a", "/b"]);
    rotate(fleet, hosts).await;
    assert_eq!(fleet.objects.paths().await, ["/a"]);
    status_says(hosts[0], "/cluster/refused/~1b", "not b").await;

    // What was refused is tried again.
    fleet.home.kubectl(["delete", policy]).await.ok();
    for host in hosts {
        host.site.write_config(fleet.config(&["/a", "/b"]));
    }
    fleet.objects.paths_become(&["/a", "/b"]).await;
    for host in hosts {
        metric_becomes(host, "wadmit_cluster_sync_failing", &[], 0.0).await;
        host.site.write_config(fleet.config(&["/a"]));
    }
}

/// As AKS and Gardener do, from a controller.
#[tokio::test]
async fn an_added_selector_that_keeps_coming_back_is_accepted_by_every_replica() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let start =
        async || fleet.start(fleet.replica(fleet.site(&["/a"]), &["--replica-id=one"])).await;
    let host = start().await;
    fleet.objects.paths_become(&["/a"]).await;
    let entries = fleet.objects.entries().await;
    let lenient = json!({"op": "replace", "path": "/webhooks/0/failurePolicy", "value": "Ignore"});
    for edit in [&lenient; 3].into_iter().chain([&exemption("platform"); 2]) {
        fleet.patch(edit.clone()).await;
        fleet.entries_become(&entries).await;
    }

    fleet.patch(exemption("platform")).await;
    status_says(&host, "/cluster/amended", "/a").await;
    host.kill();
    let host = start().await;
    metric_becomes(&host, IN_STEP, &[], 1.0).await;
    assert!(json!(fleet.objects.entries().await).to_string().contains("platform"));
}

fn exemption(namespace: &str) -> Value {
    let value =
        json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [namespace]});
    json!({"op": "add", "path": "/webhooks/0/namespaceSelector/matchExpressions/-", "value": value})
}

async fn rotate(fleet: &Fleet<'_>, hosts: [&Host; 2]) {
    let old = fleet.objects.bundle().await;
    fleet.home.kubectl(["annotate", "secret/wadmit-tls", "wadmit.dev/rotate=now"]).await.ok();
    let new = fleet.objects.bundle_becomes(|bundle| bundle.is_disjoint(&old)).await;
    for host in hosts {
        handshake(host.address, &fleet.host_name(), &String::from_iter(new.clone())).await.unwrap();
    }
}

/// By the API server's own count, which includes dry runs and writes that change nothing.
async fn writes_stop(fleet: &Fleet<'_>) {
    let counts = async || {
        let text = fleet.home.kubectl(["get", "--raw=/metrics"]).await.ok().stdout;
        let ours = text.lines().filter(|line| {
            line.starts_with("apiserver_request_total") && line.contains("=\"mutatingwebhookconf")
        });
        let metrics = Metrics::parse(Vec::from_iter(ours).join("\n"));
        ["GET", "PUT"].map(|verb| metrics.sum("apiserver_request_total", &[("verb", verb)]))
    };
    let [reads, writes] = counts().await;
    assert!(writes > 0.0);
    eventually("ten more rounds", async || {
        let now = counts().await;
        assert_eq!(now[1], writes, "the replicas are still writing");
        if now[0] >= reads + 10.0 { Ok(()) } else { Err(now) }
    })
    .await;
}
