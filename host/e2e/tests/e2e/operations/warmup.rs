//! A starting replica waits for its caches while a peer can serve, and no longer.

use serde_json::json;

use super::{fleet::Fleet, status_says, unready_because};
use crate::support::{Cluster, Site, config, merged, scripted};

#[tokio::test]
async fn a_replica_waits_for_its_cache_until_it_has_it_or_its_peer_goes_or_time_is_up() {
    let fleet = Fleet::new(Cluster::shared().await).await;
    let plugin = merged(scripted(json!({})), json!({"lookups": ["nodes"]}));
    let config = config([merged(fleet.webhook("/a"), json!({"plugins": [plugin]}))]);
    let start = async |flags: &[&str]| {
        let replica = fleet.bare(Site::new(&config), flags).args(["--cert-secret=wadmit-tls"]);
        replica.start_unready().await
    };
    // These may do all but read nodes.
    let without_nodes = async |name: &str, wait: &str| {
        let rule = json!({"apiGroups": ["*"], "resources": ["leases", "secrets"], "verbs": ["*"]});
        let kubeconfig = fleet.home.service_account(name, vec![rule]).await;
        let kubeconfig = format!("--kubeconfig={}", kubeconfig.display());
        start(&[&kubeconfig, &format!("--cache-wait={wait}")]).await
    };
    let peer = start(&["--replica-id=peer"]).await;
    status_says(&peer, "/cluster/replicas/0/ready", "true").await;
    assert!(!peer.log_text().contains("something missing"));

    let (granted, left) = tokio::join!(without_nodes("granted", "1h"), without_nodes("left", "1h"));
    for host in [&granted, &left] {
        unready_because(host, "waiting for the cache of nodes */* (the API server answered 403")
            .await;
        status_says(host, "/unready", "while replica wadmit-peer serves").await;
    }
    let impatient = without_nodes("impatient", "3s").await;
    impatient.wait_until_ready().await;
    impatient.wait_for_log("taking traffic with something missing").await;

    let nodes = json!({"apiGroups": [""], "resources": ["nodes"], "verbs": ["list", "watch"]});
    let account = format!("system:serviceaccount:{}:granted", fleet.home.name);
    fleet.home.cluster.grant(&account, vec![nodes]).await;
    granted.wait_until_ready().await;
    assert!(!granted.log_text().contains("something missing"));
    unready_because(&left, "the cache of nodes").await;

    // The one peer that remains lacks the cache too.
    for host in [&peer, &granted] {
        host.signal("TERM");
    }
    left.wait_until_ready().await;
}
