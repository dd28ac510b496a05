//! Which webhooks `wadmit run` calls, and in what order.

use serde_json::{Value, json};

use super::{adding, called, denying, hook, objects, pod_in, site, stream};
use crate::support::{merged, node, pod, rule, webhook};

#[test]
fn rules_choose_by_group_resource_operation_and_scope() {
    let cluster_wide = merged(rule("*", "*", &["*"]), json!({"scope": "Cluster"}));
    let site = site([
        hook("/pods", json!({})),
        hook("/updates", json!({"rules": [rule("", "pods", &["UPDATE"])]})),
        hook("/status", json!({"rules": [rule("", "*/status", &["*"])]})),
        hook("/policies", json!({"rules": [rule("networking.k8s.io", "networkpolicies", &["*"])]})),
        hook("/cluster", json!({"rules": [cluster_wide]})),
    ]);
    let of = |api_version, kind| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}});
    let input = stream([
        pod("a"),
        of("networking.k8s.io/v1", "NetworkPolicy"),
        node("n", "amd64"),
        of("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"),
    ]);
    let run =
        |args: &[&str]| called(&site.wadmit(["run", "-"]).args(args).stdin(&*input).run().ok());
    assert_eq!(run(&[]), ["/pods", "/policies", "/cluster", ""]);
    assert_eq!(run(&["--operation", "UPDATE"])[0], "/updates");
    assert_eq!(run(&["--operation", "UPDATE", "--subresource", "status"])[0], "/status");
}

#[test]
fn selectors_and_exemptions_leave_requests_out() {
    let site = site([
        hook("/gold", json!({"namespaceSelector": {"matchLabels": {"tier": "gold"}}})),
        hook(
            "/not-a",
            json!({"exempt": {"namespaces": ["a"], "system": false, "groups": ["ops"]}}),
        ),
        hook("/opt-out", json!({"exempt": {"label": "tier", "users": ["root"]}})),
    ]);
    let namespace = |name, labels| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}});
    site.write(
        "known.json",
        stream([namespace("a", json!({"tier": "gold"})), namespace("b", json!({}))]),
    );
    let input = stream([pod_in("a"), pod_in("b"), pod_in("kube-system")]);
    let run = || site.wadmit(["run", "--objects", "known.json", "-"]).stdin(&*input);
    let output = run().run().ok();
    assert_eq!(called(&output), ["/gold", "/not-a /opt-out", "/not-a"]);
    assert!(!output.stdout.contains("not evaluated"), "{output:?}");
    assert_eq!(
        called(&run().args(["--user", "root", "--group", "ops"]).run().ok()),
        ["/gold", "", ""]
    );
}

#[test]
fn match_conditions_are_evaluated_with_those_that_a_registration_adds() {
    let when = |expression| json!({"matchConditions": [{"name": "c", "expression": expression}]});
    let site = site([
        hook("/urgent", when("has(object.spec.priority) && object.spec.priority > 3")),
        hook("/team", when("request.namespace.startsWith('team-') && oldObject == null")),
        hook("/nodes", json!({"rules": [rule("", "nodes", &["*"])], "failurePolicy": "Fail"})),
    ]);
    let urgent = merged(pod("a"), json!({"spec": {"priority": 4}}));
    let input = stream([urgent, pod_in("team-a"), node("n", "amd64")]);
    let run = || site.wadmit(["run", "-"]).stdin(&*input);
    let output = run().run().ok().says("/team: not called: the matchCondition c is false");
    assert_eq!(called(&output), ["/urgent", "/team", "/nodes"]);
    assert!(!output.stdout.contains("not evaluated"), "{output:?}");
    assert_eq!(called(&run().args(["--group", "system:nodes"]).run().ok())[2], "");
}

#[test]
fn what_cannot_be_evaluated_is_said_and_taken_to_match() {
    let old_version = [merged(rule("", "pods", &["*"]), json!({"apiVersions": ["v0"]}))];
    let site = site([
        hook(
            "/cel",
            json!({"matchConditions": [{"name": "rbac", "expression": "authorizer.path('/').check('get').allowed()"}, {"name": "rash", "expression": "object.spec.hostNetwork"}]}),
        ),
        hook("/gold", json!({"namespaceSelector": {"matchLabels": {"tier": "gold"}}})),
        hook("/equivalent", json!({"rules": old_version})),
        hook("/exact", json!({"rules": old_version, "matchPolicy": "Exact"})),
        hook("/octopi", json!({"rules": [rule("example.com", "octopi", &["*"])]})),
    ]);
    let octopus = json!({"apiVersion": "example.com/v1", "kind": "Octopus"});
    let output = site.wadmit(["run", "-"]).stdin(stream([pod_in("a"), octopus])).run().ok();
    assert_eq!(called(&output), ["/cel /gold /equivalent", ""]);
    output
        .says(
            "not evaluated, and taken to match: the matchCondition rbac, which needs an API server",
        )
        .says("the matchCondition rash, which reads a key that is absent")
        .says("the labels of the namespace a; give its Namespace with --objects")
        .says("the conversion to the version in its rules")
        .says("is a guess: give the CRD with --objects");
}

#[test]
fn validating_webhooks_see_the_result_of_all_mutating_ones() {
    let check = json!({"type": "validating", "objectSelector": {"matchLabels": {"b": "2"}}});
    let site = site([
        merged(webhook("/check", [denying("it has b")]), check),
        webhook("/a", [adding("/metadata/labels", json!({"a": "1"}))]),
        webhook("/b", [adding("/metadata/labels/b", json!("2"))]),
    ]);
    let output = site.wadmit(["run", "-"]).stdin(stream([pod("a")])).run().exits(1);
    assert_eq!(called(&output), ["/a /b /check"]);
}

#[test]
fn a_webhook_is_reinvoked_if_it_asks_and_a_later_one_changes_the_object() {
    let again = json!({"reinvocationPolicy": "IfNeeded"});
    let site = site([
        merged(webhook("/append", [adding("/spec/containers/0/args/-", json!("x"))]), again),
        hook("/once", json!({})),
        merged(
            webhook("/label", [adding("/metadata/labels", json!({"a": "1"}))]),
            json!({"objectSelector": {"matchExpressions": [{"key": "a", "operator": "DoesNotExist"}]}}),
        ),
    ]);
    let mut fresh = pod("a");
    fresh["spec"]["containers"][0]["args"] = json!([]);
    let labelled = merged(fresh.clone(), json!({"metadata": {"labels": {"a": "1"}}}));
    let output =
        site.wadmit(["run", "-o", "object", "-"]).stdin(stream([fresh, labelled])).run().ok();
    let args =
        objects(&output).into_iter().map(|mut pod| pod["spec"]["containers"][0]["args"].take());
    assert_eq!(Value::from_iter(args), json!([["x", "x"], ["x"]]));
    assert_eq!(output.stderr.matches("/once: allowed").count(), 2);
}
