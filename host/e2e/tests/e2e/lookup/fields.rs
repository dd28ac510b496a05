//! A grant's `fields` and `index` against a real API server.

use super::*;
use crate::support::{Host, Review, config};

#[tokio::test]
async fn a_validator_of_unique_hosts_follows_adds_changes_deletes_and_a_new_list() {
    // With its watch cache on, a restarted server has no history to resume from.
    let cluster = Cluster::private().api_flags("--watch-cache=true").start().await;
    let ns = cluster.namespace().await;
    let owning = |name: &str, hosts: &[&str]| ingress(&ns.name, name, hosts);
    ns.create(&list_of([owning("listed", &["a.io"]), owning("lost", &["lost.io"])])).await.ok();
    let config = config([unique_hosts("/hosts")]);
    let host = Host::with(config).kubeconfig(&cluster.kubeconfig()).start().await;
    let until_owner = async |name: &str, owner: Option<&str>| {
        eventually(name, async || {
            let reply = host.admit("/hosts", &Review::create(owning("probe", &[name]))).await;
            let is_owner = |owner| reply.text.contains(&format!("{}/{owner} has one of", ns.name));
            if owner.map_or(reply.allowed(), is_owner) { Ok(()) } else { Err(reply) }
        })
        .await;
    };
    let registered = ns.register(&host).await;
    until_owner("a.io", Some("listed")).await;
    ns.create(&owning("second", &["b.io", "a.io"])).await.refused("/listed has one of these hosts");

    ns.apply(owning("added", &["b.io", "c.io"])).await.ok();
    until_owner("c.io", Some("added")).await;
    ns.apply(owning("added", &["b.io", "d.io"])).await.ok();
    until_owner("d.io", Some("added")).await;
    until_owner("c.io", None).await;
    ns.kubectl(["delete", "ingress", "listed"]).await.ok();
    until_owner("a.io", None).await;

    drop(registered);
    // Moves the server's version past the one that the watch has reached.
    cluster.namespace().await;
    host.signal("STOP");
    cluster.stop_api().await;
    cluster.start_api().await;
    ns.kubectl(["delete", "ingress", "lost"]).await.ok();
    ns.apply(owning("added", &["b.io", "e.io"])).await.ok();
    host.signal("CONT");
    until_owner("e.io", Some("added")).await;
    for (name, owner) in [("b.io", Some("added")), ("d.io", None), ("lost.io", None)] {
        until_owner(name, owner).await;
    }
    ns.create(&owning("after", &["f.io"])).await.ok();
    until_owner("f.io", Some("after")).await;
}

#[tokio::test]
async fn a_narrow_grant_gets_nothing_from_a_wide_one_with_or_without_a_cache() {
    let cluster = Cluster::shared().await;
    let ns = cluster.namespace().await;
    let map = |name: &str| {
        let data = json!({"data": {"k": name, "fill": "x".repeat(900_000)}});
        merged(config_map(name, json!({"app": "web"})), data)
    };
    let names = ["a", "b", "c", "d", "e"];
    ns.create(&list_of(names.map(map))).await.ok();
    let client = connect(&cluster.kubeconfig()).await;
    let all = json!({"resource": "configmaps", "namespace": ns.name});
    let asking = |keys| merged(all.clone(), keys);
    for (bytes, state) in [(64 << 20, GrantState::Synced), (2, GrantState::Uncached)] {
        let lookups = Lookups::from_cluster_within(client.clone(), bytes);
        let wide = granted(&lookups, only_in("configmaps", &ns)).await;
        let keys = json!({"fields": ["/data/k"], "index": ["/data/k"]});
        let grant = merged(only_in("configmaps", &ns)[0].clone(), keys);
        let narrow = granted(&lookups, json!([grant])).await;
        until_state(&wide, state).await;
        until_state(&narrow, state).await;

        let by_data = asking(json!({"where": {"/data/k": ["c"]}}));
        for (query, data) in
            [(get("configmaps", &ns, "c"), "/found/data"), (by_data, "/found/0/data")]
        {
            assert!(ask(&wide, &query).await.pointer(data).unwrap()["fill"].is_string());
            assert_eq!(ask(&narrow, &query).await.pointer(data), Some(&json!({"k": "c"})));
        }
        let by_label = list("configmaps", &ns, "app=web");
        assert_miss(&ask(&narrow, &by_label).await, "notGranted", "/metadata/labels/app");
        assert_eq!(brief(&ask(&wide, &by_label).await), "tooLarge");
        for cut in [json!({"fields": ["/data/k"]}), json!({"fieldMasks": ["data.k"]})] {
            assert_eq!(brief(&ask(&wide, &merged(by_label.clone(), cut)).await), names.join(" "));
        }
        // Prometheus refuses a series that is there twice.
        let samples = metrics(&lookups).samples;
        assert_eq!(samples.iter().filter(|it| it.name == "lookup_cache_synced").count(), 1);
    }
    ns.kubectl(["delete", "configmaps", "-l", "app=web"]).await.ok();
}
