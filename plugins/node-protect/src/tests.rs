use wadmit_sdk::testing::{self, Test};
use wadmit_sdk::{Value, json};

use super::*;

fn settings() -> Value {
    json!({
        "forbiddenLabels": {"denied": ["pool"], "deniedRegex": r"\.acme\.net/"},
        "forbiddenAnnotations": {"denied": ["owner"], "deniedRegex": ""},
        "userGroups": ["tenants", "system:serviceaccounts"],
        "userNames": ["bob"],
        "ignoreUserWithGroups": ["admins"],
    })
}

fn node(metadata: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata})
}

fn update(map: &str, old: Value, new: Value) -> Test {
    Test::update(node(json!({ map: old })), node(json!({ map: new })))
        .settings(settings())
        .user("alice", &["tenants"])
}

#[test]
fn adding_changing_or_removing_a_protected_key_is_denied_by_name() {
    for (noun, old, new, key, done) in [
        ("label", json!(null), json!({"pool": ""}), "pool", "added"),
        ("label", json!({"pool": "a"}), json!({"pool": "b"}), "pool", "changed"),
        ("label", json!({"pool": "a"}), json!(null), "pool", "removed"),
        (
            "label",
            json!({}),
            json!({"x.acme.net/tier": "a", "free": "a"}),
            "x.acme.net/tier",
            "added",
        ),
        ("annotation", json!({"owner": "a"}), json!({"owner": "b"}), "owner", "changed"),
    ] {
        let outcome = update(&format!("{noun}s"), old, new).run(admit);
        assert_eq!(
            outcome.denial(),
            Some(&*format!("the node {noun} {key} is protected and cannot be {done}"))
        );
    }
}

#[test]
fn other_keys_may_change_beside_protected_ones() {
    let labels = update(
        "labels",
        json!({"pool": "a", "gone": "a"}),
        json!({"pool": "a", "pools": "b", "owner": "b"}),
    );
    assert!(labels.run(admit).allowed());
    assert!(
        update("annotations", json!({}), json!({"an-empty-regex": "matches nothing"}))
            .run(admit)
            .allowed()
    );
}

#[test]
fn only_listed_users_are_bound_and_never_those_that_run_nodes() {
    for (user, groups, bound) in [
        ("alice", &["tenants"][..], true),
        ("bob", &[], true),
        ("system:serviceaccount:team-a:app", &["system:serviceaccounts"], true),
        ("system:serviceaccount:kube-system-2:app", &["system:serviceaccounts"], true),
        ("carol", &["others"], false),
        ("bob", &["tenants", "admins"], false),
        ("system:node:n1", &["system:nodes", "tenants"], false),
        ("system:serviceaccount:kube-system:cilium", &["system:serviceaccounts"], false),
    ] {
        let outcome =
            update("labels", json!({}), json!({"pool": "a"})).user(user, groups).run(admit);
        assert_eq!((outcome.denial().is_some(), outcome.allowed()), (bound, !bound), "{user}");
    }
}

#[test]
fn the_status_subresource_is_no_way_around() {
    assert!(
        update("labels", json!({}), json!({"pool": "a"}))
            .subresource("status")
            .run(admit)
            .denial()
            .is_some()
    );
}

#[test]
fn nodes_may_be_created_and_deleted() {
    let labelled = node(json!({"labels": {"pool": "a"}}));
    for test in [Test::create(&labelled), Test::delete(&labelled)] {
        assert!(test.settings(settings()).user("bob", &[]).run(admit).allowed());
    }
}

#[test]
fn bad_settings_name_the_key() {
    for (settings, message) in [
        (
            json!({"forbiddenLabels": {"deniedRegex": "*"}}),
            "forbiddenLabels.deniedRegex: `*` is not a regular",
        ),
        (json!({"forbiddenLabels": {"deny": []}}), "forbiddenLabels.deny: unknown field"),
        (json!({"userGroups": null}), "userGroups: nobody is bound"),
    ] {
        let error = testing::settings::<Settings>(settings).unwrap_err();
        assert!(error.starts_with(message), "{error}");
    }
}
