//! The shared Secret, and changes of CA, on a real API server.

use std::collections::BTreeSet;

use serde_json::json;

use super::{
    fleet::{Fleet, cas},
    handshake, metric_becomes, status_says, unready_because,
};
use crate::support::{Authority, Cluster, Host, Site, eventually};

pub const FILES: [&str; 3] =
    ["--tls-cert=tls/tls.crt", "--tls-key=tls/tls.key", "--ca-bundle=tls/ca.crt"];

const ROTATIONS: &str = "wadmit_certificate_rotations_total";

/// As kubelet mounts a Secret of cert-manager's.
pub fn mount_files(fleet: &Fleet, site: &Site, authority: &Authority) {
    let (pair, ca) = (authority.issue(&[&fleet.host_name()]), authority.pem());
    let files = [("tls.crt", &pair.cert), ("tls.key", &pair.key), ("ca.crt", &ca)];
    site.swap_volume("tls", &files);
}

async fn accepted(
    fleet: &Fleet<'_>,
    host: &Host,
    bundle: &BTreeSet<String>,
) -> std::io::Result<()> {
    handshake(host.address, &fleet.host_name(), &String::from_iter(bundle.clone())).await
}

async fn secret_cas(fleet: &Fleet<'_>) -> BTreeSet<String> {
    cas(std::str::from_utf8(&fleet.objects.secret().await.data.unwrap()["ca.crt"].0).unwrap())
}

#[tokio::test]
async fn racing_starts_converge_on_one_ca() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let start = || fleet.start(fleet.bare(fleet.site(&[]), &["--cert-secret=wadmit-tls"]));
    let hosts = futures_util::future::join_all([start(), start(), start()]).await;
    let cas = secret_cas(&fleet).await;
    assert_eq!(cas.len(), 1);
    for host in &hosts {
        accepted(&fleet, host, &cas).await.unwrap();
        assert_eq!(host.metrics().await.sum(ROTATIONS, &[]), 0.0);
    }
    assert_eq!(hosts.iter().filter(|host| host.log_text().contains("made a CA")).count(), 1);
    let keys = fleet.objects.secret().await.data.unwrap().into_keys();
    assert_eq!(Vec::from_iter(keys), ["ca.crt", "format", "tls.crt", "tls.key"]);
}

#[tokio::test]
async fn an_emptied_secret_is_restored_and_a_namesake_of_its_backup_is_left_alone() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let backup = "wadmit-tls-backup";
    fleet.home.kubectl(["create", "secret", "generic", backup, "--from-literal=a=b"]).await.ok();
    let host = fleet.start(fleet.bare(fleet.site(&[]), &["--cert-secret=wadmit-tls"])).await;
    host.wait_for_log("has some other use").await;
    assert_eq!(fleet.home.get(&format!("secret/{backup}")).await["data"], json!({"a": "Yg=="}));

    fleet.home.kubectl(["delete", "secret", backup]).await.ok();
    let before = secret_cas(&fleet).await;
    fleet.home.kubectl(["annotate", "secret/wadmit-tls", "wadmit.dev/rotate=now"]).await.ok();
    host.wait_for_log("retiring the old CA").await;
    let rotated = secret_cas(&fleet).await;
    assert!(rotated.is_disjoint(&before));
    fleet.home.kubectl(["patch", "secret/wadmit-tls", r#"-p={"data": null}"#]).await.ok();
    host.wait_for_log("restored it from its backup").await;
    assert_eq!(secret_cas(&fleet).await, rotated);
}

#[tokio::test]
async fn a_certificate_is_renewed_on_its_own_as_it_ages() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let flags = ["--cert-secret=wadmit-tls", "--cert-validity=9s", "--ca-overlap=1s"];
    let host = fleet.start(fleet.bare(fleet.site(&[]), &flags)).await;
    let expiry =
        async || host.metrics().await.sum("wadmit_certificate_expiry_timestamp_seconds", &[]);
    let first = expiry().await;
    assert!(first <= jiff::Timestamp::now().as_second() as f64 + 9.0);
    eventually("a later expiry", async || (expiry().await > first).then_some(()).ok_or(first))
        .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_old_ca_stays_for_as_long_as_a_replica_cannot_see_the_new_secret() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let all = |group: &str| json!({"apiGroups": [group], "resources": ["*"], "verbs": ["*"]});
    let rules = vec![all("coordination.k8s.io"), all("admissionregistration.k8s.io")];
    let kubeconfig = fleet.home.service_account("lagging", rules).await;
    let kubectl = async |line: &str| drop(fleet.home.kubectl(line.split(' ')).await.ok());
    let bind =
        format!("create rolebinding read --role=read --serviceaccount={}:lagging", fleet.home.name);
    kubectl("create role read --verb=get --resource=secrets").await;
    kubectl(&bind).await;

    let ahead = fleet.start(fleet.replica(fleet.site(&["/a"]), &[])).await;
    let flag = format!("--kubeconfig={}", kubeconfig.display());
    let lagging = fleet.start(fleet.replica(fleet.site(&["/a"]), &[&flag])).await;
    let traffic = fleet.traffic().await;
    traffic.sees("a1").await;
    let old = fleet.objects.bundle().await;

    kubectl("delete rolebinding read").await;
    status_says(&lagging, "/cluster/errors/certificate", "forbidden").await;
    kubectl("annotate secret wadmit-tls wadmit.dev/rotate=now").await;
    let both = fleet.objects.bundle_becomes(|bundle| bundle.len() == 2).await;
    let new = &both - &old;
    metric_becomes(&ahead, ROTATIONS, &[], 1.0).await;
    accepted(&fleet, &ahead, &new).await.unwrap();

    // Well past the overlap, the old CA is still published and still needed.
    tokio::time::sleep(std::time::Duration::from_secs(8)).await;
    assert_eq!([fleet.objects.bundle().await, secret_cas(&fleet).await], [both.clone(), both]);
    accepted(&fleet, &lagging, &old).await.unwrap();

    kubectl(&bind).await;
    fleet.objects.bundle_becomes(|bundle| *bundle == new).await;
    accepted(&fleet, &lagging, &new).await.unwrap();
    assert_eq!(secret_cas(&fleet).await, new);
    assert_eq!(fleet.objects.secret().await.metadata.annotations, None);
    traffic.sees("a1").await;
    traffic.finish().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn files_under_a_new_ca_are_served_only_once_it_is_published() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let (old, new) = (Authority::generate(), Authority::generate());
    let start = || {
        let site = fleet.site(&["/a"]);
        mount_files(&fleet, &site, &old);
        fleet.start(fleet.bare(site, &FILES).args(["--register", &fleet.objects.name]))
    };
    let (ahead, lagging) = tokio::join!(start(), start());
    let traffic = fleet.traffic().await;
    traffic.sees("a1").await;
    let (only_new, both) = (cas(&new.pem()), cas(&(old.pem() + &new.pem())));

    mount_files(&fleet, &ahead.site, &new);
    ahead.wait_for_log("waiting for its CA to be published").await;
    eventually("the new certificate", async || accepted(&fleet, &ahead, &only_new).await).await;
    assert_eq!(fleet.objects.bundle().await, both);
    traffic.sees("a1").await;

    lagging.site.write("tls/..data/ca.crt", new.pem());
    status_says(&lagging, "/reload/tls/error", "holds no CA that signed").await;
    mount_files(&fleet, &lagging.site, &new);
    fleet.objects.bundle_becomes(|bundle| *bundle == only_new).await;
    traffic.sees("a1").await;
    traffic.finish().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_damaged_secret_is_left_alone_and_deleting_it_changes_ca_with_no_failed_write() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let running = fleet.start(fleet.replica(fleet.site(&["/a"]), &[])).await;
    let traffic = fleet.traffic().await;
    traffic.sees("a1").await;
    let old = fleet.objects.bundle().await;

    let damage = json!({"stringData": {"tls.key": "not a key"}}).to_string();
    fleet.home.kubectl(["patch", "secret", "wadmit-tls", "-p", &damage]).await.ok();
    let damaged = fleet.objects.secret().await;
    status_says(&running, "/cluster/errors/certificate", "it is damaged").await;
    let new = fleet.start_unready(fleet.replica(fleet.site(&["/a"]), &[])).await;
    unready_because(&new, "cannot use Secret wadmit-tls: it is damaged").await;
    assert_eq!((fleet.objects.secret().await, &fleet.objects.bundle().await), (damaged, &old));

    fleet.home.kubectl(["delete", "secret", "wadmit-tls"]).await.ok();
    let bundle = fleet.objects.bundle_becomes(|bundle| bundle.is_disjoint(&old)).await;
    for host in [&running, &new] {
        host.wait_until_ready().await;
        accepted(&fleet, host, &bundle).await.unwrap();
    }
    traffic.sees("a1").await;
    traffic.finish().await;
}
