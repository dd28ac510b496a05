//! Projects' install files, restated from public bug reports.

use serde_json::{Value, json};

use super::{assert_finds, configuration, doctor, findings};
use crate::support::{merged, repo, rule, wadmit};

fn project(name: &str) -> Vec<Value> {
    let file = repo("host/tests/data/doctor").join(format!("{name}.yaml"));
    wadmit::manifest_files::read(&file).unwrap().into_iter().map(|it| it.value).collect()
}

/// With these keys merged into its object of this kind.
fn changed(name: &str, kind: &str, changes: Value) -> Vec<Value> {
    let change = |it: Value| if it["kind"] == kind { merged(it, changes.clone()) } else { it };
    project(name).into_iter().map(change).collect()
}

#[test]
fn a_project_that_may_write_its_configuration_fills_in_its_own_bundle() {
    let own = "fills-its-own-ca";
    let role = |changes| {
        let rule = merged(project(own).pop().unwrap()["rules"][0].take(), changes);
        changed(own, "ClusterRole", json!({"rules": [rule]}))
    };
    let bound = |mut objects: Vec<Value>, role, namespace| {
        objects.push(json!({
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding",
            "roleRef": {"name": role}, "subjects": [{"kind": "ServiceAccount", "namespace": namespace}],
        }));
        objects
    };
    let reading = || role(json!({"verbs": ["get"]}));
    for objects in [
        project(own),
        role(json!({"resources": ["*"], "verbs": ["*"]})),
        role(json!({"resourceNames": ["selfcert"]})),
        bound(project(own), "selfcert", "selfcert"),
        bound(reading(), "cluster-admin", "selfcert"),
    ] {
        assert_finds(objects, &[]);
    }
    for objects in [
        reading(),
        role(json!({"resources": ["validatingwebhookconfigurations"]})),
        role(json!({"resourceNames": ["another"]})),
        bound(project(own), "selfcert", "another-project"),
    ] {
        assert_finds(objects, &["DANGER ca-bundle"]).says("no annotation or role");
    }
}

#[test]
fn an_injection_annotation_must_name_something() {
    let naming = |value| {
        let annotations =
            json!({"metadata": {"annotations": {"cert-manager.io/inject-ca-from": value}}});
        changed("injection-from-nowhere", "ValidatingWebhookConfiguration", annotations)
    };
    assert_finds(naming("ops/serving"), &[]);
    for value in [
        "$(CERT_NAMESPACE)/$(CERT_NAME)",
        "NAMESPACE/NAME",
        "serving",
        "",
        "system/serving",
        "ops/other",
    ] {
        assert_finds(naming(value), &["DANGER ca-bundle"]).says("which does not exist");
    }
}

#[test]
fn webhooks_block_each_other_though_the_files_hold_no_namespace() {
    let expected = [["DANGER mutual-dependency"; 2], ["warning ca-bundle"; 2]].concat();
    assert_finds(project("mutual-without-namespaces"), &expected).says("which is not in the files");
}

#[test]
fn a_webhook_must_not_block_the_repair_of_its_own_workload_or_the_networks() {
    assert_finds(
        project("own-deployment"),
        &["DANGER self-dependency", "warning blocked-deletion"],
    )
    .says("the repair of its own Deployment");
    let daemons = changed("own-deployment", "Deployment", json!({"kind": "DaemonSet"}));
    assert_finds(daemons.clone(), &["warning blocked-deletion"]);
    let mut daemons = daemons;
    daemons[0]["webhooks"][0]["rules"][0]["resources"] = json!(["daemonsets"]);
    assert_finds(
        daemons,
        &["DANGER self-dependency", "DANGER network-lockout", "warning blocked-deletion"],
    )
    .says("the repair of its own DaemonSet")
    .says("the repair of a DaemonSet in kube-system");
    let evictions = configuration(json!({"rules": [rule("", "pods/eviction", &["CREATE"])]}));
    assert_finds([evictions], &["warning self-dependency"]).says("the eviction of its own pods");
}

#[test]
fn a_webhook_must_not_block_a_secret_that_its_pods_wait_for() {
    assert_finds(project("secrets"), &["DANGER self-dependency", "warning startup-lockout"])
        .says("the Secret hook-tls, which its pods wait for")
        .says("k3s or RKE2");
    let mut shipped = project("secrets");
    shipped.push(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "hook-tls"}, "data": {"a": "b"}}));
    assert_finds(shipped, &["warning self-dependency", "warning startup-lockout"]);
}

#[test]
fn each_request_is_played_by_whoever_would_send_it() {
    let sparing = |name, expression: &str| {
        let mut objects = project(name);
        objects[0]["webhooks"][0]["matchConditions"] =
            json!([{"name": "c", "expression": expression}]);
        objects
    };
    assert_finds(
        sparing("own-deployment", "!('system:masters' in request.userInfo.groups)"),
        &["warning blocked-deletion"],
    );

    let mut issued = sparing("secrets", "!request.userInfo.username.endsWith(':cert-manager')");
    issued.push(json!({"apiVersion": "cert-manager.io/v1", "kind": "Certificate", "spec": {"secretName": "hook-tls"}}));
    assert_finds(issued.clone(), &["warning self-dependency", "warning startup-lockout"]);
    issued[0]["webhooks"][0] = merged(
        issued[0]["webhooks"][0].take(),
        json!({"matchConditions": null, "rules": [rule("cert-manager.io", "*", &["CREATE"])]}),
    );
    assert_finds(issued, &["DANGER self-dependency"]).says("the CertificateRequest");
    let slices =
        configuration(json!({"rules": [rule("discovery.k8s.io", "endpointslices", &["CREATE"])]}));
    assert_finds([slices], &["DANGER self-dependency", "warning startup-lockout"]);
}

#[test]
fn what_cannot_be_judged_is_never_clean() {
    assert_finds(project("no-rules"), &["warning not-judged"]).says("no rules yet");
    let sound = configuration(json!({}));
    let empty = |name| merged(sound.clone(), json!({"metadata": {"name": name}, "webhooks": []}));
    assert_finds([sound.clone(), empty("other")], &["warning not-judged"]).says("no webhooks yet");
    assert_finds([sound.clone(), empty("policy")], &["warning not-judged"]);
}

#[test]
fn an_operators_own_kinds_and_a_namespace_that_must_opt_in_raise_nothing() {
    assert_finds([configuration(json!({"rules": [rule("example.com", "widgets", &["*"])]}))], &[]);
    let opt_in = json!({"rules": [rule("", "pods", &["CREATE"])], "namespaceSelector": {"matchLabels": {"mesh": "on"}}});
    assert_finds([configuration(opt_in)], &[]);
}

#[test]
fn findings_are_grouped_by_cause_and_worst_first_and_json_has_them_all() {
    let unfilled = |n| {
        configuration(
            json!({"name": format!("w{n}.example.com"), "clientConfig": {"caBundle": ""}}),
        )
    };
    let objects = Vec::from_iter(project("no-rules").into_iter().chain((0..30).map(unfilled)));
    let output = doctor(objects.clone());
    assert_eq!(findings(&output), ["DANGER ca-bundle", "warning not-judged"]);
    assert!(output.stdout.lines().count() < 20, "{output:?}");
    output.says("and 25 more").says("31 webhooks: 30 dangers, 1 warning");

    let json = wadmit(["doctor", "-o", "json", "-"]).stdin(Value::from(objects).to_string());
    let report = json.run().exits(1).json();
    let first = &report["findings"][0];
    assert_eq!(
        json!([
            report["dangers"],
            first["severity"],
            first["check"],
            first["webhooks"][29]["name"],
            first["webhooks"][29]["service"]
        ]),
        json!([30, "danger", "ca-bundle", "w29.example.com", "policy/webhook"])
    );
}
