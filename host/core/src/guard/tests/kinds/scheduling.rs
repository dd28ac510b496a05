//! Where a pod may run, and how it resolves names.

use serde_json::{Value, json};

use crate::guard::tests::{Trial, pod};

fn app(minor: u32) -> Trial<'static> {
    let spec = json!({
        "containers": [{"name": "app", "image": "i"}], "affinity": {}, "dnsConfig": {},
        "tolerations": [], "topologySpreadConstraints": [],
    });
    Trial { minor: Some(minor), ..pod(spec).with_metadata(json!({"labels": {"app": "a"}})) }
}

/// Adds each value at one path.
#[track_caller]
fn at<const N: usize>(trial: &Trial<'_>, path: &str, cases: [(Value, &str); N]) {
    trial.judges(cases.map(|(value, because)| (path, value, because)));
}

fn with(mut value: Value, more: Value) -> Value {
    json_patch::merge(&mut value, &more);
    value
}

fn spread(more: Value) -> Value {
    with(json!({"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}), more)
}

#[test]
#[rustfmt::skip]
fn a_tolerations_fields_fit_each_other() {
    at(&app(34), "/spec/tolerations/-", [
        (json!({"operator": "Exists"}), ""),
        (json!({"key": "a", "effect": "NoExecute", "tolerationSeconds": -1}), ""),
        (json!({"effect": "NoSchedule"}), "unless the operator is Exists"),
        (json!({"key": "a", "operator": "Exists", "value": "b"}), "takes no value"),
        (json!({"key": "a", "value": "b c"}), "a label's value"),
        (json!({"key": "a", "tolerationSeconds": 0}), "NoExecute"),
        (json!({"key": "a", "operator": "Gt", "value": "1"}), "one of Equal, Exists"),
    ]);
    at(&app(35), "/spec/tolerations/-", [(json!({"key": "a", "operator": "Gt", "value": "1"}), "")]);
}

#[test]
fn a_new_pod_has_gates_or_a_node() {
    let gate = json!({"name": "example.com/wait"});
    at(
        &app(34),
        "/spec/schedulingGates",
        [(json!([gate]), ""), (json!([gate, gate]), "this name")],
    );
    at(&pod(json!({"schedulingGates": [gate]})), "/spec/nodeName", [(json!("n"), "no node yet")]);
    at(&pod(json!({"nodeName": "n"})), "/spec/schedulingGates", [(json!([gate]), "no node yet")]);
}

#[test]
#[rustfmt::skip]
fn node_affinity_has_terms_that_fit_their_operators() {
    let term = |operator, values| json!({"matchExpressions": [{"key": "a", "operator": operator, "values": values}]});
    let field = |key, values| json!({"matchFields": [{"key": key, "operator": "In", "values": values}]});
    let required = |terms| json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}});
    let preferred = |weight, term| json!({"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": weight, "preference": term}]});
    let odd = term("In", json!(["b c"]));
    at(&app(34), "/spec/affinity/nodeAffinity", [
        (required(json!([{}])), ""),
        (required(json!([])), "nodeSelectorTerms: it is required"),
        (required(json!([term("In", json!([]))])), "values: it is required"),
        (required(json!([term("Gt", json!(["1", "2"]))])), "exactly one"),
        (required(json!([odd])), "a label's value"),
        (required(json!([field("metadata.name", json!(["n"]))])), ""),
        (required(json!([field("metadata.uid", json!(["n"]))])), "metadata.name"),
        (preferred(100, odd.clone()), ""),
        (preferred(0, json!({})), "from 1 to 100"),
    ]);
    at(&app(30), "/spec/affinity/nodeAffinity", [(required(json!([odd])), "")]);
}

#[test]
#[rustfmt::skip]
fn a_label_key_is_matched_once_the_pods_labels_are_merged_in() {
    let term = |more| json!({"requiredDuringSchedulingIgnoredDuringExecution": [with(json!({"topologyKey": "zone"}), more)]});
    let both = |key: &str| json!({"matchLabelKeys": [key], "labelSelector": {"matchLabels": {key: "a"}}});
    at(&app(34), "/spec/affinity/podAntiAffinity", [
        (term(json!({"topologyKey": ""})), "topologyKey: it is required"),
        (term(json!({"mismatchLabelKeys": ["a"]})), "needs a labelSelector"),
        (term(json!({"matchLabelKeys": ["a"], "mismatchLabelKeys": ["a"], "labelSelector": {}})), "also has this key"),
        (term(both("app")), "already has this key"),
        (term(both("tier")), ""),
    ]);
    at(&app(30), "/spec/affinity/podAntiAffinity", [(term(both("app")), "")]);
    at(&app(30), "/spec/topologySpreadConstraints/-", [(spread(both("tier")), "already has this key")]);
    let mut trial = app(34);
    trial.object["spec"]["topologySpreadConstraints"] = json!([spread(both("tier"))]);
    trial.judges([("/metadata/labels/tier", json!("a"), "already has this key")]);
    trial.updating().judges([("/metadata/labels/tier", json!("a"), "")]);
}

#[test]
#[rustfmt::skip]
fn spread_constraints_differ() {
    let strict = spread(json!({"whenUnsatisfiable": "DoNotSchedule", "minDomains": 2}));
    at(&app(34), "/spec/topologySpreadConstraints", [
        (json!([spread(json!({})), strict]), ""),
        (json!([strict, strict]), "another constraint"),
        (json!([spread(json!({"maxSkew": 0}))]), "maxSkew"),
        (json!([spread(json!({"minDomains": 2}))]), "DoNotSchedule"),
        (json!([spread(json!({"nodeTaintsPolicy": ""}))]), "cannot be empty"),
    ]);
}

#[test]
#[rustfmt::skip]
fn name_resolution_fits_the_resolver() {
    let long = vec!["a".repeat(227); 9];
    app(34).judges([
        ("/spec/dnsPolicy", json!(""), ""),
        ("/spec/dnsPolicy", json!("None"), "needs a nameserver"),
        ("/spec/dnsConfig/nameservers", json!(vec!["10.0.0.1"; 3]), ""),
        ("/spec/dnsConfig/nameservers", json!(vec!["10.0.0.1"; 4]), "at most 3"),
        ("/spec/dnsConfig/searches", json!([".", "_a.b_c.d."]), ""),
        ("/spec/dnsConfig/searches", json!(["a_"]), "DNS name"),
        ("/spec/dnsConfig/searches", json!(long), "2048"),
        ("/spec/dnsConfig/options", json!([{"value": "2"}]), "name: it is required"),
        ("/spec/hostname", json!("a.b"), "up to 63"),
        ("/spec/hostAliases", json!([{"ip": "host"}]), "an IP address"),
        ("/spec/hostnameOverride", json!("Not Valid"), ""),
    ]);
    app(32).judges([("/spec/dnsConfig/searches", json!(["_a.b"]), "DNS name")]);
    let named = Trial { minor: Some(35), ..pod(json!({"hostnameOverride": "a.b"})) };
    named.judges([
        ("/spec/hostnameOverride", json!("Not Valid"), "up to 64"),
        ("/spec/setHostnameAsFQDN", json!(true), "cannot be set with"),
    ]);
}
