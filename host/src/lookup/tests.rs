//! Queries and grants, against objects from files. `host/e2e` has the real servers.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use futures_util::FutureExt;
use serde_json::{Value, json};
use wadmit_core::{
    config::{Plugin, Source},
    json::Document,
    limits, yaml,
};

use super::*;

const OBJECTS: &str = include_str!("../../tests/data/lookup-objects.yaml");

fn plugin(grants: &str) -> Plugin {
    let rules = "[{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}]";
    let webhook = format!("path: /p, type: mutating, rules: {rules}");
    let text =
        format!("version: 1\nwebhooks: [{{{webhook}, plugins: [{{module: p.wasm, {grants}}}]}}]");
    let mut config = Source::parse(text.as_bytes(), Path::new("config.yaml")).unwrap().config;
    config.webhooks.remove(0).plugins.remove(0)
}

fn lookups(text: &str) -> Result<Lookups, Error> {
    let documents = yaml::parse(text.as_bytes()).unwrap();
    Lookups::from_objects(documents.into_iter().map(|document| document.value).collect())
}

fn access(grants: &str) -> Access {
    lookups(OBJECTS).unwrap().access(&plugin(grants)).unwrap()
}

/// There is no runtime here, so this also shows that a cache hit neither yields nor sets a timer.
fn ask(access: &Access, query: Value) -> Value {
    let (text, account) = (query.to_string(), wadmit_memory::budget().account());
    let until = Instant::now() + Duration::from_secs(60);
    let mut answer = Box::pin(access.answer_for(&account, text.as_bytes(), until));
    // A list pauses after each large object.
    let polls = if query["selector"].is_null() { 1 } else { 2 };
    let answer = (0..polls).find_map(|_| answer.as_mut().now_or_never()).unwrap();
    serde_json::from_str(&answer.to_json()).unwrap()
}

/// The error, or the `namespace/name` of each object found.
fn brief(access: &Access, query: Value) -> String {
    let name = |object: &Value| {
        let text = |key| object["metadata"][key].as_str().unwrap_or_default();
        format!("{}/{}", text("namespace"), text("name"))
    };
    let answer = ask(access, query);
    match &answer["found"] {
        Value::Null => answer["error"].as_str().unwrap().into(),
        Value::Array(objects) => objects.iter().map(name).collect::<Vec<_>>().join(" "),
        object => name(object),
    }
}

#[test]
fn a_node_is_cut_down_to_the_documented_fields() {
    let answer = ask(&access("lookups: [nodes]"), json!({"resource": "nodes", "name": "arm"}));
    let labels = json!({"pool": "a", "odd\"key": "odd\"value"});
    let want = json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": "arm", "labels": labels, "annotations": {"note": "kept"}},
        "spec": {"unschedulable": true, "taints": [{"key": "k", "effect": "NoSchedule"}]},
        "status": {
            "capacity": {"cpu": "4"}, "allocatable": {"cpu": "3"},
            "conditions": [{"type": "Ready", "status": "True"}],
            "nodeInfo": {"architecture": "arm64", "operatingSystem": "linux", "kubeletVersion": "v1.34.3"},
        },
    });
    assert_eq!(answer, json!({"found": want}));
}

#[test]
fn other_objects_lose_only_their_managed_fields() {
    let access = access("lookups: [configmaps, geese.zoo.io]");
    let found = ask(&access, json!({"resource": "configmaps", "namespace": "a", "name": "x"}));
    let metadata = json!({"name": "x", "namespace": "a"});
    let want =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"k": "v"}});
    assert_eq!(found["found"], want);
    let goose =
        ask(&access, json!({"resource": "geese.zoo.io", "namespace": "default", "name": "g"}));
    assert_eq!(goose["found"]["spec"]["big"], i64::MAX);
}

#[test]
fn platforms_come_from_the_status_or_else_the_labels() {
    let nodes = access("lookups: [nodes]");
    let platforms = |selector| ask(&nodes, json!({"platforms": selector}))["found"].clone();
    assert_eq!(platforms(json!({})), json!(["linux/amd64", "linux/arm64"]));
    assert_eq!(platforms(json!({"pool": "a"})), json!(["linux/arm64"]));
    assert_eq!(platforms(json!("pool notin (a)")), json!(["linux/amd64"]));
    assert_eq!(platforms(json!("pool=c")), json!([]));
    let one = access("lookups: [{resource: nodes, names: [amd]}]");
    assert_eq!(ask(&one, json!({"platforms": ""}))["found"], json!(["linux/amd64"]));
    assert_eq!(brief(&access("lookups: [namespaces]"), json!({"platforms": ""})), "notGranted");
}

#[test]
fn a_plugin_sees_its_own_grants_and_no_more_whatever_else_is_cached() {
    let lookups = lookups(OBJECTS).unwrap();
    let _wide = lookups.access(&plugin("lookups: [configmaps, nodes]")).unwrap();
    let grants = "{resource: configmaps, namespaces: [a]}, {resource: configmaps, names: [x]}";
    let narrow = lookups.access(&plugin(&format!("lookups: [{grants}]"))).unwrap();
    let in_a =
        lookups.access(&plugin("lookups: [{resource: configmaps, namespaces: [a]}]")).unwrap();
    for (access, mut query, want) in [
        (&narrow, json!({"namespace": "a", "name": "z"}), "a/z"),
        (&narrow, json!({"namespace": "b", "name": "x"}), "b/x"),
        (&narrow, json!({"namespace": "b", "name": "z"}), "notGranted"),
        (&narrow, json!({"namespace": "b", "name": "absent"}), "notGranted"),
        (&narrow, json!({"namespace": "a", "name": "absent"}), "notFound"),
        (&narrow, json!({"selector": ""}), "a/x a/z b/x"),
        (&narrow, json!({"namespace": "b", "selector": ""}), "b/x"),
        (&narrow, json!({"selector": {"app": "web"}}), "a/z"),
        (&narrow, json!({"fieldSelector": "metadata.name=x,data.k!=v"}), "b/x"),
        (&in_a, json!({"selector": ""}), "a/x a/z"),
        (&in_a, json!({"namespace": "b", "selector": ""}), "notGranted"),
    ] {
        query["resource"] = "configmaps".into();
        assert_eq!(brief(access, query.clone()), want, "{query}");
    }
    assert_eq!(brief(&narrow, json!({"resource": "nodes", "name": "arm"})), "notGranted");
}

#[test]
fn namespaces_in_a_grant_open_no_cluster_scoped_object() {
    let mut plugin = plugin("lookups: [feedingpolicies.zoo.io]");
    plugin.lookups[0].namespaces = vec!["a".into()];
    let access = lookups(OBJECTS).unwrap().access(&plugin).unwrap();
    for (key, value) in [("name", "p"), ("selector", "")] {
        let query = json!({"resource": "feedingpolicies.zoo.io", "namespace": "a", key: value});
        assert_eq!(brief(&access, query), "notGranted");
    }
}

#[test]
fn a_kind_is_resolved_among_the_grants_by_its_definition_or_its_likely_plural() {
    let access = access("lookups: [geese.zoo.io, feedingpolicies.zoo.io, jobs.batch]");
    for (api_version, kind, name, want) in [
        ("zoo.io/v2", "Goose", "g", "default/g"),
        ("zoo.io/v1", "FeedingPolicy", "p", "/p"),
        ("batch/v1", "Job", "j", "notFound"),
        ("farm.io/v1", "Goose", "g", "notGranted"),
        ("v1", "Node", "arm", "notGranted"),
    ] {
        let query =
            json!({"apiVersion": api_version, "kind": kind, "namespace": "default", "name": name});
        assert_eq!(brief(&access, query), want, "{kind}");
    }
    let kinds = ["Ingress", "Gateway", "NetworkPolicy", "Endpoints", "Sandbox"]
        .map(wadmit_core::kinds::plural);
    assert_eq!(kinds, ["ingresses", "gateways", "networkpolicies", "endpoints", "sandboxes"]);
}

#[test]
fn files_are_read_as_the_api_server_would_store_them() {
    let access = access("lookups: [namespaces, {resource: secrets, namespaces: [default]}]");
    let secret = ask(&access, json!({"resource": "secrets", "namespace": "default", "name": "s"}));
    assert_eq!(secret["found"]["data"], json!({"k": "dg=="}));
    let by_label = json!({"resource": "namespaces", "selector": "kubernetes.io/metadata.name=a"});
    assert_eq!(brief(&access, by_label), "/a");
}

#[test]
fn a_bad_object_is_refused_with_its_place_and_cause() {
    let folder = tempfile::tempdir().unwrap();
    for (object, cause) in [
        ("{apiVersion: v1, kind: Node, metadata: {}}", "needs a metadata.name"),
        (
            "{apiVersion: v1, kind: Node, metadata: {name: a, labels: {gpu: true}}}",
            "quote its values",
        ),
        (
            "{apiVersion: v1, kind: Namespace, metadata: {name: a, labels: [a]}}",
            "must map to strings",
        ),
        ("{apiVersion: wadmit.dev/v1, kind: Image, image: 'a b'}", "not an image reference"),
    ] {
        std::fs::write(folder.path().join("o.yaml"), format!("# comment\n{object}")).unwrap();
        let error = Lookups::from_files(folder.path()).err().unwrap().to_string();
        assert!(error.contains("o.yaml:2") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_malformed_query_is_told_why() {
    let access = access("lookups: [configmaps], registries: [docker.io]");
    for (query, cause) in [
        (json!("nodes"), "expected a map"),
        (json!({}), "ask for one of"),
        (json!({"image": "a", "resource": "configmaps"}), "ask for one of"),
        (json!({"resource": "configmaps"}), "either name or selector"),
        (json!({"resource": "configmaps", "name": "x"}), "need a namespace"),
        (json!({"resource": "configmaps", "nmae": "x"}), "unknown field `nmae`"),
        (json!({"kind": "Pod", "name": "x"}), "apiVersion and kind"),
        (json!({"resource": "configmaps", "selector": "a b"}), "invalid label selector"),
        (json!({"resource": "configmaps", "fieldSelector": "a"}), "not like a.b=c"),
        (json!({"resource": "configmaps", "fieldSelector": "a=b,".repeat(9)}), "at most 8"),
        (json!({"platforms": "a,".repeat(64) + "a"}), "at most 64"),
        (json!({"image": "a/../b"}), "not an image reference"),
        (json!({"image": "a:\u{e9}"}), "not an image reference"),
    ] {
        let answer = ask(&access, query.clone());
        assert_eq!(answer["error"], "notGranted", "{query}");
        assert!(answer["message"].as_str().unwrap().contains(cause), "{query}: {answer}");
    }
}

#[test]
fn answers_are_bounded_to_the_byte() {
    let object = |name: &str, fill| {
        let metadata = json!({"name": name, "namespace": "a"});
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "fill": "x".repeat(fill)})
    };
    let room = limits::LOOKUP_ANSWER_BYTES - object("a", 0).to_string().len();
    let lookups = Lookups::from_objects(vec![object("a", room), object("b", room + 1)]).unwrap();
    let access = lookups.access(&plugin("lookups: [pods], limits: {timeout: 9s}")).unwrap();
    let get = |name: &str| json!({"resource": "pods", "namespace": "a", "name": name});
    assert_eq!([brief(&access, get("a")), brief(&access, get("b"))], ["a/a", "tooLarge"]);
    assert_eq!(brief(&access, json!({"resource": "pods", "selector": ""})), "tooLarge");
}

#[test]
fn with_no_source_a_granted_lookup_is_unavailable() {
    let access = Lookups::none().access(&plugin("lookups: [nodes]")).unwrap();
    assert_eq!(brief(&access, json!({"resource": "nodes", "name": "a"})), "unavailable");
    assert_eq!(brief(&access, json!({"platforms": ""})), "unavailable");
    assert_eq!(brief(&access, json!({"resource": "pods", "selector": ""})), "notGranted");
    assert_eq!(access.status()[0].state, GrantState::Unavailable);
}

#[test]
fn secrets_cannot_be_granted_everywhere() {
    let mut plugin = plugin("lookups: [{resource: secrets, namespaces: [a]}]");
    plugin.lookups[0].namespaces.clear();
    assert!(matches!(Lookups::none().access(&plugin), Err(Error::SecretsEverywhere)));
}

#[test]
fn described_images_stand_in_for_granted_registries_only() {
    let hub = access("registries: [{host: docker.io, authSecret: s}]");
    let found = ask(&hub, json!({"image": "index.docker.io/library/nginx:latest"}));
    assert_eq!(found["found"]["platforms"], json!(["linux/amd64", "linux/arm64"]));
    assert_eq!(brief(&hub, json!({"image": "nginx:1"})), "notFound");
    assert_eq!(brief(&hub, json!({"image": "r.example/nginx"})), "notGranted");
    let own_secret = json!({"resource": "secrets", "namespace": "default", "name": "s"});
    assert_eq!(brief(&hub, own_secret), "notGranted");
}

#[test]
fn each_unmet_need_comes_with_a_grant_that_meets_it() {
    let unmet = |grants: &str, needs: &Value| {
        access(grants).unmet(Document::parse(needs.to_string()).unwrap().root())
    };
    let secret = json!({"registries": [{"host": "r.example:5000", "authSecret": "s"}]});
    for (grants, needs, fatal) in [
        ("", json!({"lookups": ["nodes", "nodes"]}), false),
        (
            "lookups: [nodes]",
            json!({"kinds": [{"apiVersion": "ray.io/v1", "kind": "RayJob"}]}),
            false,
        ),
        ("registries: [r.example]", json!({"registries": [{"host": "r.example:5000"}]}), false),
        ("", secret.clone(), true),
        ("registries: ['r.example:5000']", secret.clone(), true),
        ("registries: [{host: 'r.example:5000', authSecret: other}]", secret, true),
    ] {
        let [need] = &unmet(grants, &needs)[..] else { panic!("not one unmet: {needs}") };
        assert_eq!(need.fatal, fatal, "{needs}");
        assert_eq!(unmet(need.message.split('`').nth(1).unwrap(), &needs), []);
    }
    let goose = json!({"kinds": [{"apiVersion": "zoo.io/v1", "kind": "Goose"}]});
    assert_eq!(unmet("lookups: [geese.zoo.io]", &goose), []);
}

#[test]
fn rbac_rules_are_the_least_that_cover_all_plugins() {
    let plugins = [
        plugin("lookups: [nodes, {resource: configmaps, namespaces: [a], names: [x]}]"),
        plugin(
            "lookups: [{resource: nodes, names: [one]}], registries: [{host: r.example, authSecret: s}]",
        ),
    ];
    let roles = rbac_rules(&plugins, &[], &[], "own").into_iter().map(|(namespace, rules)| {
        let [rule] = &rules[..] else { panic!("{rules:?}") };
        json!([namespace, rule.resources, rule.resource_names])
    });
    let want =
        json!([[null, ["nodes"], null], ["a", ["configmaps"], ["x"]], ["own", ["secrets"], ["s"]]]);
    assert_eq!(Value::from_iter(roles), want);
}
