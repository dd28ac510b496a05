//! ConfigMaps, Secrets, ServiceAccounts, Namespaces and Nodes.

use serde_json::{Value, json};

use crate::guard::{
    oracle::{add, remove},
    tests::{Trial, creating},
};

fn object<'s>(kind: &str, fields: Value) -> Trial<'s> {
    let metadata = json!({"name": "web", "labels": {"a": "b"}, "annotations": {"a": "b"}});
    let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": metadata});
    json_patch::merge(&mut object, &fields);
    creating(object)
}

#[test]
fn a_config_map_has_distinct_keys_and_a_limit() {
    let mebibyte = 1024 * 1024;
    object("ConfigMap", json!({"data": {"a": "1"}, "binaryData": {"b": "YWJj"}})).judges([
        ("/data/.A_b-c", json!(""), ""),
        ("/data/..a", json!(""), "a key is"),
        ("/data/b", json!(""), "in both"),
        ("/data/c", json!(1), "a string"),
        ("/binaryData/c", json!("YQ"), "base64"),
        ("/data/c", json!("x".repeat(mebibyte - 4)), ""),
        ("/data/c", json!("x".repeat(mebibyte - 3)), "may total"),
    ]);
}

#[test]
fn immutable_contents_stay() {
    for kind in ["ConfigMap", "Secret"] {
        let created = object(kind, json!({"immutable": true, "data": {"a": "YQ=="}}));
        created.judges([("/data/b", json!(""), ""), ("/immutable", json!(false), "")]);
        let stored = created.updating();
        stored.judges([
            ("/metadata/labels/c", json!("d"), ""),
            ("/data/a", json!("Yg=="), "frozen"),
            ("/data/b", json!(""), "frozen"),
            ("/immutable", json!(false), "frozen"),
        ]);
        stored.allowing(&["/data"]).fails(&[remove("/data/a")], "frozen");
    }
    let empty = object("ConfigMap", json!({"immutable": true})).updating();
    empty.judges([("/data", json!({}), ""), ("/binaryData", json!({}), "frozen")]);
    object("Secret", json!({"immutable": true, "data": {"a": "YQ=="}})).updating().judges([
        ("/stringData", json!({"a": "a"}), ""),
        ("/stringData", json!({"a": "b"}), "frozen"),
    ]);
}

#[test]
fn a_secret_has_what_its_type_needs() {
    let secret = object("Secret", json!({"type": "Opaque", "data": {"password": ""}}));
    secret.judges([
        ("/type", json!("example.com/any"), ""),
        ("/type", json!("kubernetes.io/basic-auth"), ""),
        ("/type", json!("kubernetes.io/tls"), "/data/tls.crt"),
        ("/type", json!("kubernetes.io/ssh-auth"), "/data/ssh-privatekey"),
        ("/type", json!("kubernetes.io/service-account-token"), "service-account.name"),
        ("/stringData", json!({"a b": ""}), "a key is"),
    ]);
    secret.updating().judges([("/type", json!(""), ""), ("/type", json!("other"), "frozen")]);
    let pull =
        json!({"type": "kubernetes.io/dockerconfigjson", "data": {".dockerconfigjson": "e30="}});
    object("Secret", pull).judges([
        ("/stringData", json!({".dockerconfigjson": r#"{"auths": {}}"#}), ""),
        ("/stringData", json!({".dockerconfigjson": "[]"}), "a JSON object"),
    ]);
}

#[test]
fn a_service_account_may_name_any_secret() {
    object("ServiceAccount", json!({})).judges([
        ("/imagePullSecrets", json!([{"name": "Not a name"}, {}]), ""),
        ("/imagePullSecrets", json!(["registry"]), "a map"),
        ("/metadata/finalizers", json!(["cleanup"]), "needs a domain"),
    ]);
}

#[test]
fn a_namespace_has_a_readable_policy_and_owned_finalizers() {
    let namespace = object("Namespace", json!({"spec": {}}));
    let level = "/metadata/labels/pod-security.kubernetes.io~1enforce";
    let version = "/metadata/labels/pod-security.kubernetes.io~1warn-version";
    namespace.judges([
        (level, json!("baseline"), ""),
        (level, json!("Baseline"), "one of"),
        (level, json!(""), "required"),
        (version, json!("v1.99"), ""),
        (version, json!("v1.30.0"), "`latest` or"),
        ("/metadata/labels/kubernetes.io~1metadata.name", json!("over written"), ""),
        ("/metadata/name", json!("a.b"), "up to 63"),
        ("/metadata/namespace", json!("dropped"), ""),
        ("/spec/finalizers", json!(["kubernetes", "example.com/a"]), ""),
        ("/spec/finalizers", json!(["cleanup"]), "needs a domain"),
    ]);
    namespace.updating().judges([("/spec/finalizers", json!(["cleanup"]), "")]);
}

#[test]
fn a_node_has_valid_taints_ranges_and_resources() {
    let spec = json!({"taints": [{"key": "a", "effect": "NoSchedule"}]});
    let node = object("Node", json!({"spec": spec, "status": {"capacity": {"cpu": "1"}}}));
    let taints = "/metadata/annotations/scheduler.alpha.kubernetes.io~1taints";
    let avoided = "/metadata/annotations/scheduler.alpha.kubernetes.io~1preferAvoidPods";
    node.judges([
        ("/spec/taints/-", json!({"key": "a", "effect": "NoExecute"}), ""),
        ("/spec/taints/-", json!({"key": "a", "effect": "NoSchedule"}), "this key and effect"),
        ("/spec/taints/-", json!({"key": "b"}), "required"),
        (taints, json!(r#"[{"Key": "a", "effect": "NoExecute"}]"#), ""),
        (taints, json!(r#"[{"key": "a"}]"#), "valid taints"),
        (avoided, json!("{}"), ""),
        (avoided, json!(r#"{"preferAvoidPods": [{}]}"#), "names a controller"),
        ("/spec/podCIDR", json!("10.0.0.0"), "range of IP addresses"),
        ("/spec/podCIDRs", json!(["10.0.0.0/24", "fd00::/64"]), ""),
        ("/spec/podCIDRs", json!(["10.0.0.0/24", "10.0.1.0/24"]), "each IP family"),
        ("/status/capacity/cpu", json!("500m"), ""),
        ("/status/capacity/cpu", json!("-1"), "negative"),
        ("/status/capacity/example.com~1gpu", json!("500m"), "whole number"),
    ]);
    let (node, half_a_pod) = (node.updating(), [add("/status/capacity/pods", json!("0.5"))]);
    node.has_own_effect(&half_a_pod);
    Trial { subresource: "status", ..node }.fails(&half_a_pod, "whole number");
}

#[test]
fn a_nodes_ranges_and_provider_are_set_once() {
    object("Node", json!({"spec": {}})).updating().judges([
        ("/spec/podCIDR", json!("10.0.0.0/24"), ""),
        ("/spec/providerID", json!("a"), ""),
        ("/spec/externalID", json!("a"), "frozen"),
    ]);
    let spec = json!({"podCIDR": "10.0.0.0/24", "podCIDRs": ["10.0.0.0/24"], "providerID": "a"});
    object("Node", json!({"spec": spec})).updating().judges([
        ("/spec/podCIDRs/0", json!("ignored"), ""),
        ("/spec/podCIDRs/-", json!("fd00::/64"), "frozen"),
        ("/spec/podCIDR", json!("10.0.1.0/24"), "frozen"),
        ("/spec/providerID", json!("b"), "frozen"),
    ]);
}
