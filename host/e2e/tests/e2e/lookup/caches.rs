//! Caches follow the cluster, stay within their bounds, and spare the API server.

use futures_util::{FutureExt, future::join_all};
use k8s_openapi::api::core::v1::ConfigMap;

use super::*;
use crate::support::{crd, node, unique};

#[tokio::test]
async fn nodes_and_their_platforms_follow_the_cluster() {
    let cluster = Cluster::shared().await;
    let (pool, amd, arm) = (unique("pool"), unique("amd"), unique("arm"));
    let in_pool = |node| merged(node, json!({"metadata": {"labels": {"pool": pool}}}));
    cluster.create(&in_pool(node(&amd, "amd64"))).await.ok();
    let access = granted(&as_admin(cluster).await, json!(["nodes"])).await;
    let until_platforms = async |want: Value| {
        eventually("the platforms", async || {
            let answer = ask(&access, &json!({"platforms": {"pool": pool}})).await;
            if answer["found"] == want { Ok(()) } else { Err(answer) }
        })
        .await;
    };
    let by_name = |name: &str| json!({"resource": "nodes", "name": name});

    let cached = ask(&access, &by_name(&amd)).now_or_never().expect("a hit does not yield");
    let created = in_pool(node(&amd, "amd64"));
    for kept in ["/kind", "/metadata/labels", "/status"] {
        assert_eq!(cached["found"].pointer(kept), created.pointer(kept));
    }
    until_platforms(json!(["linux/amd64"])).await;

    cluster.create(&in_pool(node(&arm, "arm64"))).await.ok();
    assert_eq!(brief(&ask(&access, &by_name(&arm)).await), arm, "found as soon as it has joined");
    until_platforms(json!(["linux/amd64", "linux/arm64"])).await;
    cluster.kubectl(["label", "node", &amd, "pool-"]).await.ok();
    until_platforms(json!(["linux/arm64"])).await;
    cluster.kubectl(["delete", "node", &amd, &arm]).await.ok();
    until_platforms(json!([])).await;
    until_brief(&access, &by_name(&arm), "notFound").await;
}

#[tokio::test]
async fn a_custom_resource_may_be_installed_later_and_removed_again() {
    let cluster = Cluster::shared().await;
    let (ns, group) = (cluster.namespace().await, unique("zoo") + ".example");
    let resource = format!("geese.{group}");
    let access = granted(&as_admin(cluster).await, json!([resource])).await;
    assert_eq!(access.status()[0].state, GrantState::NotInstalled);
    assert_eq!(brief(&ask(&access, &get(&resource, &ns, "g")).await), "notFound");
    assert_eq!(ask(&access, &list(&resource, &ns, "")).await["found"], json!([]));

    let names = json!({"metadata": {"name": resource}, "spec": {"names": {"plural": "geese"}}});
    let mut definition = merged(crd(&group, "Goose"), names);
    let older = json!({"name": "v1beta1", "storage": false});
    let older = merged(definition["spec"]["versions"][0].clone(), older);
    definition["spec"]["versions"].as_array_mut().unwrap().push(older);
    cluster.install_crd(&definition).await;
    // Deeper than serde_json goes by default, with a number that a float would round.
    let spec = (0..200).fold(json!(i64::MAX), |inner, _| json!({"a": inner}));
    let api_version = format!("{group}/v1");
    let goose = json!({"apiVersion": api_version, "kind": "Goose", "metadata": {"name": "g"}, "spec": spec});
    ns.create(&goose).await.ok();

    let by_kind = |version: &str| json!({"apiVersion": format!("{group}/{version}"), "kind": "Goose", "namespace": ns.name, "name": "g"});
    until_brief(&access, &by_kind("v1"), "g").await;
    until_state(&access, GrantState::Synced).await;
    until_brief(&access, &list(&resource, &ns, ""), "g").await;
    for (asked, given) in [("v1", "v1"), ("v1beta1", "v1beta1"), ("v1alpha1", "v1")] {
        let found = &ask(&access, &by_kind(asked)).await["found"];
        assert_eq!(found["apiVersion"], format!("{group}/{given}"));
        assert_eq!((&found["spec"], &found["metadata"]["managedFields"]), (&spec, &Value::Null));
    }

    cluster.kubectl(["delete", "crd", &resource]).await.ok();
    until_state(&access, GrantState::NotInstalled).await;
    until_brief(&access, &get(&resource, &ns, "g"), "notFound").await;
}

#[tokio::test]
async fn misses_are_merged_and_bounded_and_watches_end_with_their_last_user() {
    let cluster = Cluster::shared().await;
    let (ns, group) = (cluster.namespace().await, unique("count") + ".example");
    cluster.install_crd(&crd(&group, "Widget")).await;
    let (resource, client) = (format!("widgets.{group}"), cluster.client().await);
    // The server's own count. Its controllers watch too, but never within one namespace.
    let until_counted = async |metric: &str, verb: &str, scope: &str, want: f64| {
        eventually(metric, async || {
            let text = client.request_text(http::Request::get("/metrics").body(vec![]).unwrap());
            let text = text.await.unwrap();
            let ours: Vec<_> = text.lines().filter(|line| line.contains(&group)).collect();
            let labels = [("verb", verb), ("scope", scope)];
            let count = Metrics::parse(ours.join("\n")).sum(metric, &labels);
            if count == want { Ok(()) } else { Err(count) }
        })
        .await;
    };
    let lookups = as_admin(cluster).await;
    let first = granted(&lookups, only_in(&resource, &ns)).await;
    let second = granted(&lookups, only_in(&resource, &ns)).await;
    until_state(&first, GrantState::Synced).await;
    until_counted("apiserver_longrunning_requests", "WATCH", "namespace", 1.0).await;

    let absent = get(&resource, &ns, "absent");
    let answers = join_all([&first, &second].repeat(20).into_iter().map(|a| ask(a, &absent))).await;
    assert!(answers.iter().all(|answer| brief(answer) == "notFound"), "{answers:?}");
    until_counted("apiserver_request_total", "GET", "resource", 1.0).await;

    let flood: Vec<_> = (0..300).map(|n| get(&resource, &ns, &format!("absent-{n}"))).collect();
    let answers = join_all(flood.iter().map(|query| ask(&first, query))).await;
    assert!(answers.iter().all(|answer| brief(answer) == "notFound"), "the cache answers the rest");
    let calls = metrics(&lookups).sum("lookup_api_calls_total", &[("resource", &resource)]);
    assert!((33.0..150.0).contains(&calls), "{calls} calls");

    drop(first);
    assert_eq!(metrics(&lookups).sum("lookup_cache_synced", &[]), 1.0);
    drop(second);
    until_counted("apiserver_longrunning_requests", "WATCH", "namespace", 0.0).await;
}

#[tokio::test]
async fn a_cache_over_its_bound_is_given_up_until_it_fits_again_and_answers_stay_right() {
    let cluster = Cluster::shared().await;
    let ns = cluster.namespace().await;
    let api = kube::Api::<ConfigMap>::namespaced(cluster.client().await, &ns.name);
    let create = async |name: &str, size: &str, bytes| {
        let data = json!({"data": {"fill": "x".repeat(bytes)}});
        let object = serde_json::from_value(merged(config_map(name, json!({"size": size})), data));
        api.create(&Default::default(), &object.unwrap()).await.unwrap();
    };
    // More than one page.
    let small: Vec<_> = (0..120).map(|n| format!("small-{n:03}")).collect();
    join_all(small.iter().map(|name| create(name, "small", 0))).await;
    let client = connect(&cluster.kubeconfig()).await;
    let bounded = || Lookups::from_cluster_within(client.clone(), 1 << 20);
    let lookups = bounded();
    let grew = granted(&lookups, only_in("configmaps", &ns)).await;
    until_state(&grew, GrantState::Synced).await;
    let all_small = list("configmaps", &ns, "size=small");
    assert_eq!(brief(&ask(&grew, &all_small).await), small.join(" "));
    assert!(metrics(&lookups).sum("lookup_cache_bytes", &[]) > 0.0);

    create("large-0", "large", 900_000).await;
    until_state(&grew, GrantState::Uncached).await;
    assert_eq!(metrics(&lookups).sum("lookup_cache_bytes", &[]), 0.0);
    let began_large = granted(&bounded(), only_in("configmaps", &ns)).await;
    create("late", "late", 0).await;
    for access in [&grew, &began_large] {
        assert!(access.status()[0].message.contains("512 KiB"), "{:?}", access.status());
        assert_eq!(brief(&ask(access, &get("configmaps", &ns, "late")).await), "late");
        assert_eq!(brief(&ask(access, &get("configmaps", &ns, "absent")).await), "notFound");
        assert_eq!(brief(&ask(access, &all_small).await), small.join(" "));
    }
    let by_field = merged(all_small, json!({"fieldSelector": "metadata.name=small-110"}));
    assert_eq!(brief(&ask(&grew, &by_field).await), "small-110");

    for n in 1..5 {
        create(&format!("large-{n}"), "large", 900_000).await;
    }
    assert_eq!(brief(&ask(&grew, &list("configmaps", &ns, "size=large")).await), "tooLarge");

    // One shrinks and the others go, which leaves the cache just under its bound.
    let fill = kube::api::Patch::Merge(json!({"data": {"fill": "x".repeat(400_000)}}));
    for n in 1..5 {
        api.delete(&format!("large-{n}"), &Default::default()).await.unwrap();
    }
    assert_eq!(grew.status()[0].state, GrantState::Uncached);
    api.patch("large-0", &Default::default(), &fill).await.unwrap();
    for access in [&grew, &began_large] {
        until_state(access, GrantState::Synced).await;
        let large = list("configmaps", &ns, "size=large");
        let cached = ask(access, &large).now_or_never().expect("a hit does not yield");
        assert_eq!(brief(&cached), "large-0");
    }
    api.delete_collection(&Default::default(), &Default::default()).await.unwrap();
}

#[tokio::test]
async fn platforms_are_right_when_the_nodes_do_not_fit() {
    let cluster = Cluster::shared().await;
    let pool = json!({unique("pool"): "yes"});
    let nodes = ["amd64", "arm64", "amd64"]
        .map(|arch| merged(node(&unique("node"), arch), json!({"metadata": {"labels": pool}})));
    cluster.create(&list_of(nodes)).await.ok();
    let lookups = Lookups::from_cluster_within(connect(&cluster.kubeconfig()).await, 1024);
    let access = granted(&lookups, json!(["nodes"])).await;
    assert_eq!(access.status()[0].state, GrantState::Uncached);
    let answer = ask(&access, &json!({"platforms": pool})).await;
    assert_eq!(answer["found"], json!(["linux/amd64", "linux/arm64"]));
}
