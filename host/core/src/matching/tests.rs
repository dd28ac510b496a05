use serde_json::{Value, json};

use super::*;
use crate::review::Request;

/// A webhook for everything at v1, against the creation of a pod in `team-a`; each with changes.
fn outcome(webhook: Value, request: Value, namespace_labels: &Labels) -> Match {
    let all = json!(["*"]);
    let rule =
        json!({"apiGroups": all, "apiVersions": ["v1"], "resources": all, "operations": all});
    let mut entry = json!({"rules": [rule]});
    let mut review = json!({
        "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
        "request": {
            "uid": "u", "operation": "CREATE", "namespace": "team-a", "object": {"metadata": {}},
            "resource": {"group": "", "version": "v1", "resource": "pods"},
        },
    });
    json_patch::merge(&mut entry, &webhook);
    json_patch::merge(&mut review["request"], &request);
    let request = &Request::parse(review.to_string().into_bytes()).unwrap();
    let matcher = Matcher::new(serde_json::from_value(entry).unwrap()).unwrap();
    matcher.matches(&Input { request, namespace_labels, object_labels: None })
}

#[test]
fn only_what_is_known_can_rule_a_request_out() {
    let webhook = |name| {
        let labels = json!({"tier": "gold", "kubernetes.io/metadata.name": name});
        json!({"namespaceSelector": {"matchLabels": labels}})
    };
    let tier = |tier| json!({"metadata": {"name": "team-a", "labels": {"tier": tier}}});
    let outside = || Match::No(Mismatch::NamespaceSelector("team-a".into()));
    let own = |object| json!({"resource": {"resource": "namespaces"}, "object": object});
    for (name, request, labels, expected) in [
        ("team-a", json!({}), Labels::of(&tier("gold")), Match::Yes),
        ("team-a", json!({}), Labels::of(&tier("tin")), outside()),
        ("team-a", json!({}), Labels::Unknown, Unknown::NamespaceLabels("team-a".into()).into()),
        ("team-b", json!({}), Labels::Unknown, outside()),
        ("team-b", json!({"namespace": null}), Labels::Unknown, Match::Yes),
        ("team-a", own(tier("gold")), Labels::Unknown, Match::Yes),
        ("team-a", own(tier("tin")), Labels::of(&tier("gold")), outside()),
    ] {
        assert_eq!(outcome(webhook(name), request.clone(), &labels), expected, "{request}");
    }
}

#[test]
fn unknowns_add_up_and_a_mismatch_outweighs_them() {
    let after = |last| {
        let first = json!({"name": "first", "expression": "object.spec == 1"});
        let webhook = json!({"matchConditions": [first, {"name": "last", "expression": last}]});
        outcome(webhook, json!({"resource": {"version": "v2"}}), &Labels::Unknown)
    };
    let missing = Unknown::MissingKey { condition: "first".into(), key: "spec".into() };
    let unknowns = vec![Unknown::Conversion, missing, Unknown::Condition("last".into())];
    assert_eq!(after("authorizer.path('/').check('get').allowed()"), Match::Maybe(unknowns));
    assert_eq!(after("isQuantity('1GB')"), Match::No(Mismatch::Condition("last".into())));
    assert_eq!(after("oldObject != null"), Match::No(Mismatch::Condition("last".into())));
}

#[test]
fn whole_numbers_in_a_condition_are_of_type_int() {
    let expression = "type(object.n) == int && object.n + 1 == 4 && object.n - 5 < 0 \
                      && [1, 2][object.list[0]] == 2 && object.half * 2.0 == 1.0";
    let webhook = json!({"matchConditions": [{"name": "c", "expression": expression}]});
    let request = json!({"object": {"n": 3, "list": [1], "half": 0.5}});
    assert_eq!(outcome(webhook, request, &Labels::Unknown), Match::Yes);
}
