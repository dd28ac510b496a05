//! Grants and RBAC: the host needs no more than it was granted, and a guest gets no more.

use super::*;
use crate::support::{node, unique};

/// Binds a service account to rules in one namespace, or in all.
fn role(ns: &Namespace, within: Option<&str>, name: &str, rules: Value) -> [Value; 2] {
    let (group, kind) = ("rbac.authorization.k8s.io", within.map_or("ClusterRole", |_| "Role"));
    let object = json!({"apiVersion": format!("{group}/v1"), "metadata": {"name": name, "namespace": within}});
    let binding = json!({
        "kind": format!("{kind}Binding"), "roleRef": {"apiGroup": group, "kind": kind, "name": name},
        "subjects": [{"kind": "ServiceAccount", "namespace": ns.name, "name": "default"}],
    });
    [merged(object.clone(), json!({"kind": kind, "rules": rules})), merged(object, binding)]
}

async fn as_default_account(ns: &Namespace<'_>) -> Lookups {
    Lookups::from_cluster(connect(&ns.cluster.kubeconfig_of(&ns.name, "default").await).await)
}

#[tokio::test]
async fn the_generated_rbac_is_enough_and_only_what_is_granted_is_cached() {
    let cluster = Cluster::shared().await;
    let (ns, named_node, everywhere) = (cluster.namespace().await, unique("node"), unique("map"));
    let secret = |name| merged(config_map(name, json!({})), json!({"kind": "Secret"}));
    let maps = [&everywhere, "other"].map(|name| config_map(name, json!({})));
    let objects = [secret("granted"), secret("other"), node(&named_node, "amd64")];
    ns.create(&list_of(objects.into_iter().chain(maps))).await.ok();
    let plugin = plugin(json!({"lookups": [
        {"resource": "secrets", "namespaces": [ns.name], "names": ["granted", "later"]},
        {"resource": "configmaps", "names": [everywhere]},
        {"resource": "nodes", "names": [named_node]},
        {"resource": "serviceaccounts", "namespaces": [ns.name]},
    ]}));
    let roles = wadmit::lookup::rbac_rules([&plugin], &[], &[], &ns.name).into_iter();
    let roles =
        roles.flat_map(|(within, rules)| role(&ns, within.as_deref(), &ns.name, json!(rules)));
    cluster.create(&list_of(roles)).await.ok();

    let access = as_default_account(&ns).await.access(&plugin).unwrap();
    until_state(&access, GrantState::Synced).await;
    let cached: Vec<_> = access.status().iter().map(|each| each.objects).collect();
    assert_eq!(cached, [1, 0, 1, 1, 1]);
    for (query, want) in [
        (get("secrets", &ns, "granted"), "granted"),
        (get("secrets", &ns, "later"), "notFound"),
        (get("secrets", &ns, "other"), "notGranted"),
        (json!({"resource": "secrets", "selector": ""}), "granted"),
        (json!({"resource": "secrets", "namespace": "kube-system", "selector": ""}), "notGranted"),
        (list("configmaps", &ns, ""), &everywhere),
        (json!({"resource": "nodes", "selector": ""}), &named_node),
        (
            json!({"apiVersion": "v1", "kind": "Node", "namespace": "any", "name": named_node}),
            &named_node,
        ),
        (get("serviceaccounts", &ns, "default"), "default"),
    ] {
        assert_eq!(brief(&ask(&access, &query).await), want, "{query}");
    }
}

#[tokio::test]
async fn missing_rbac_is_an_answer_and_heals_when_it_is_given() {
    let cluster = Cluster::shared().await;
    let ns = cluster.namespace().await;
    ns.create(&config_map("a", json!({"x": "y"}))).await.ok();
    let access = granted(&as_default_account(&ns).await, only_in("configmaps", &ns)).await;
    let (by_name, by_label) = (get("configmaps", &ns, "a"), list("configmaps", &ns, "x"));
    assert_eq!(access.status()[0].state, GrantState::Forbidden);
    assert_miss(&ask(&access, &by_name).await, "unavailable", "cannot get resource");
    assert_miss(&ask(&access, &by_label).await, "unavailable", "cannot list resource");

    let allow = async |verbs: &[&str]| {
        let rules = json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": verbs}]);
        cluster.apply(list_of(role(&ns, Some(&ns.name), "reader", rules))).await.ok();
    };
    allow(&["get", "list"]).await;
    eventually("a refused watch", async || {
        let status = access.status();
        if status[0].message.contains("cannot watch") { Ok(()) } else { Err(status) }
    })
    .await;
    // What was listed cannot be kept in step, so it must not be served.
    ns.create(&config_map("b", json!({"x": "y"}))).await.ok();
    until_brief(&access, &by_label, "a b").await;
    assert_eq!(access.status()[0].state, GrantState::Forbidden);

    allow(&["get", "list", "watch"]).await;
    until_state(&access, GrantState::Synced).await;
    until_brief(&access, &by_label, "a b").await;
}

#[tokio::test]
async fn no_name_leads_outside_the_granted_resource() {
    let cluster = Cluster::shared().await;
    let ns = cluster.namespace().await;
    ns.create(&config_map("private", json!({}))).await.ok();
    let access = granted(&as_admin(cluster).await, json!(["namespaces", "serviceaccounts"])).await;
    let own = &ns.name;
    for query in [
        json!({"resource": "namespaces", "name": format!("{own}/configmaps/private")}),
        json!({"resource": "namespaces", "name": format!("{own}%2Fconfigmaps%2Fprivate")}),
        json!({"resource": "namespaces", "name": format!("{own}?watch=1")}),
        json!({"resource": "serviceaccounts", "namespace": format!("{own}/configmaps/private"), "name": "a"}),
        get("serviceaccounts", &ns, "../configmaps/private"),
        get("serviceaccounts", &ns, ".."),
        get("serviceaccounts", &ns, ""),
        get("serviceaccounts", &ns, "a b\n#\u{e9}"),
    ] {
        assert_eq!(brief(&ask(&access, &query).await), "notFound", "{query}");
    }
}

#[tokio::test]
async fn a_resource_that_cannot_be_watched_is_asked_for_each_time() {
    let access =
        granted(&as_admin(Cluster::shared().await).await, json!(["componentstatuses"])).await;
    assert_eq!(access.status()[0].state, GrantState::Uncached);
    let etcd = json!({"resource": "componentstatuses", "name": "etcd-0"});
    assert_eq!(brief(&ask(&access, &etcd).await), "etcd-0");
}
