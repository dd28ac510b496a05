use serde_json::{Value, json};

use super::{assert_finds, configuration, findings};
use crate::support::{Output, Site, config, merged, on_everything, repo, rule, wadmit};

fn on_file(name: &str) -> Output {
    wadmit(["doctor", name]).dir(repo("host/tests/data/doctor")).run()
}

fn on(group: &str, resource: &str, operation: &str, more: Value) -> Value {
    configuration(merged(json!({"rules": [rule(group, resource, &[operation])]}), more))
}

fn when(expression: &str) -> Value {
    json!({"matchConditions": [{"name": "only", "expression": expression}]})
}

fn except(key: &str, values: &[&str]) -> Value {
    json!({"namespaceSelector": {"matchExpressions": [{"key": key, "operator": "NotIn", "values": values}]}})
}

const NAME: &str = "kubernetes.io/metadata.name";

#[test]
fn a_webhook_that_blocks_its_own_certificate_job_is_a_danger() {
    let output = on_file("certificate-job.yaml");
    assert_eq!(findings(&output), ["DANGER self-dependency", "DANGER ca-bundle"]);
    assert!(!output.stdout.contains("its own pods"), "{output:?}");
    output.says("the Job cert-generator").says("(certificate-job.yaml:");
}

#[test]
fn a_namespace_selector_does_not_make_a_node_webhook_safe() {
    let output = on_file("node-webhook.yaml");
    assert_eq!(findings(&output), ["DANGER node-lockout", "warning blocked-deletion"]);
    output.says("a network plugin in kube-system updating nodes");
}

#[test]
fn a_node_webhook_must_spare_an_autoscaler_whose_namespace_exists() {
    let spared = "!request.userInfo.groups.exists(g, g in ['system:nodes', 'system:serviceaccounts:kube-system'])";
    let webhook = on("", "nodes", "UPDATE", when(spared));
    let namespace =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "karpenter"}});
    assert_finds([webhook.clone()], &["warning blocked-deletion"]);
    assert_finds([webhook, namespace], &["DANGER node-lockout", "warning blocked-deletion"])
        .says("a node autoscaler in karpenter updating nodes");
}

#[test]
fn the_fixes_that_it_prints_clear_its_findings() {
    let everything = |more| on("*", "*/*", "*", more);
    let dangers =
        ["self-dependency", "node-lockout", "network-lockout", "lease-lockout", "blocked-deletion"];
    let expected = dangers.map(|check| format!("DANGER {check}"));
    let expected: Vec<_> =
        expected.iter().map(String::as_str).chain(["warning startup-lockout"]).collect();
    let output = assert_finds([everything(json!({}))], &expected);

    let quoted = output.stdout.split('`').skip(1).step_by(2);
    let conditions: Value =
        quoted.map(|expression| json!({"name": "fix", "expression": expression})).collect();
    let selector = except(NAME, &["policy", "kube-system", "kube-node-lease"]);
    assert_finds([everything(merged(selector, json!({"matchConditions": conditions})))], &[]);
}

#[test]
fn our_own_registrations_pass() {
    let ours = |changes| {
        let webhooks =
            [on_everything("/a", "mutating"), merged(on_everything("/b", "validating"), changes)];
        let site = Site::new(merged(
            config(webhooks),
            json!({"exempt": {"users": ["a\"b"], "label": "skip"}}),
        ));
        let manifests = site.wadmit(["manifests", "-c", "config.yaml", "-n", "wadmit"]).run().ok();
        wadmit(["doctor", "-"]).stdin(manifests.stdout).run()
    };
    ours(json!({})).ok().says("2 webhooks: 0 dangers, 0 warnings");
    // Unless their safety is switched off.
    assert_eq!(
        findings(&ours(json!({"checkFinalizerRemoval": true}))),
        ["DANGER blocked-deletion"]
    );
    assert_eq!(findings(&ours(json!({"exempt": {"system": false}}))), ["DANGER network-lockout"]);
}

#[test]
fn ignore_is_safe_but_for_a_slow_webhook_on_leases() {
    let ignoring = |seconds| {
        on("*", "*/*", "*", json!({"failurePolicy": "Ignore", "timeoutSeconds": seconds}))
    };
    assert_finds([ignoring(4)], &[]);
    assert_finds([ignoring(5)], &["warning lease-lockout"]);
}

#[test]
fn a_webhook_outside_the_cluster_cannot_depend_on_itself() {
    let mut outside = on("", "pods", "CREATE", json!({}));
    outside["webhooks"][0]["clientConfig"] = json!({"url": "https://policy.example.com"});
    assert_finds([outside], &["warning network-lockout"]);
}

#[test]
fn rules_are_read_as_the_api_server_reads_them() {
    assert_finds([on("", "nodes/status", "UPDATE", json!({}))], &["DANGER node-lockout"]);
    assert_finds([on("", "nodes", "DELETE", json!({}))], &[]);
    assert_finds([on("example.com", "nodes", "CREATE", json!({}))], &[]);
    let namespaced = merged(rule("", "nodes", &["CREATE"]), json!({"scope": "Namespaced"}));
    assert_finds([configuration(json!({"rules": [namespaced]}))], &[]);
    assert_finds(
        [on("coordination.k8s.io", "leases", "UPDATE", except(NAME, &["kube-system"]))],
        &["DANGER lease-lockout", "warning blocked-deletion"],
    );
}

#[test]
fn a_label_on_a_namespace_that_was_not_given_leaves_doubt() {
    let mut selector = except("policy", &["off"]);
    let system = json!({"key": NAME, "operator": "NotIn", "values": ["kube-system"]});
    selector["namespaceSelector"]["matchExpressions"].as_array_mut().unwrap().push(system);
    let webhook = || on("", "pods", "CREATE", selector.clone());
    let namespace = |name, labels| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}});
    let own_is_off = namespace("policy", json!({"policy": "off"}));

    assert_finds([webhook()], &["warning self-dependency"])
        .says("the Namespace policy, which was not given");
    assert_finds([webhook(), namespace("policy", json!(null))], &["DANGER self-dependency"]);
    assert_finds([webhook(), own_is_off.clone()], &[]);
    assert_finds(
        [webhook(), own_is_off, namespace("kube-flannel", json!({}))],
        &["DANGER network-lockout"],
    );
}

#[test]
fn conditions_are_evaluated_and_not_just_searched() {
    let nodes = |expression: &str| [on("", "nodes", "CREATE", when(expression))];
    assert_finds(nodes("!request.userInfo.username.startsWith('system:node:')"), &[]);
    assert_finds(nodes("!('system:nodes' in request.userInfo.?groups.orValue([]))"), &[]);
    assert_finds(nodes("'system:nodes' in request.userInfo.groups"), &["DANGER node-lockout"]);
    // An error on a node, which has no namespace, refuses the request.
    assert_finds(nodes("request.namespace == 'team-a'"), &["DANGER node-lockout"]);

    let (deep, long) =
        ("(".repeat(8000) + "true" + &")".repeat(8000), "1 + ".repeat(4000) + "1 == authorizer");
    for undecidable in
        ["!authorizer.group('').resource('nodes').check('create').allowed()", "][", &deep, &long]
    {
        assert_finds(nodes(undecidable), &["warning node-lockout"])
            .says("cannot be decided offline");
    }
}

#[test]
fn webhooks_that_block_each_others_pods_are_a_danger() {
    let guarding = |own: &str, guarded: &str| {
        let selector = json!({"matchLabels": {NAME: guarded}});
        let service = json!({"service": {"namespace": own}});
        on("", "pods", "CREATE", json!({"namespaceSelector": selector, "clientConfig": service}))
    };
    let chain = [guarding("a", "b"), guarding("b", "c"), guarding("outsider", "a")];
    assert_finds(chain.clone(), &[]);
    let ring = chain.into_iter().chain([guarding("c", "a")]);
    assert_finds(ring, &["DANGER mutual-dependency"; 3]).says("the pods of b/webhook");
}

#[test]
fn what_its_pods_and_the_control_plane_are_made_from_is_vital_too() {
    let creating = |group, resource| [on(group, resource, "CREATE", json!({}))];
    assert_finds(creating("apps", "replicasets"), &["DANGER self-dependency"]);
    assert_finds(
        creating("", "configmaps"),
        &["DANGER self-dependency", "warning startup-lockout"],
    );
    assert_finds(
        creating("rbac.authorization.k8s.io", "clusterroles"),
        &["warning startup-lockout"],
    );
    assert_finds(creating("storage.k8s.io", "volumeattachments"), &["warning startup-lockout"]);
}

#[test]
fn an_outage_that_only_reaches_what_opted_in_is_a_warning() {
    let sandbox = json!({"namespaceSelector": {"matchLabels": {NAME: "sandbox"}}});
    assert_finds([on("", "pods", "UPDATE", sandbox)], &["warning blocked-deletion"]);
    let nodes =
        |labels| [on("", "nodes", "CREATE", json!({"objectSelector": {"matchLabels": labels}}))];
    assert_finds(nodes(json!({"pool": "gpu"})), &["warning node-lockout"]);
    assert_finds(nodes(json!({"kubernetes.io/os": "linux"})), &["DANGER node-lockout"]);
}
