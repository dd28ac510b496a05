//! How the rules are applied: to the change alone, by the server's version, and at what cost.

use super::*;
use crate::json::LOOKS;

fn container(name: &str) -> Value {
    json!({"name": name, "image": "i"})
}

fn one_container<'s>() -> Trial<'s> {
    pod(json!({"containers": [container("c")]}))
}

fn service<'s>() -> Trial<'s> {
    let spec = json!({"ports": [{"port": 80, "protocol": "TCP"}], "futureField": 1});
    creating(
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "s"}, "spec": spec}),
    )
}

#[test]
fn what_was_invalid_before_is_not_the_plugins_fault() {
    let broken = pod(json!({"containers": [{"name": "a"}, container("b"), container("b")]}));
    broken.has_own_effect(&[add("/spec/containers/0", container("c"))]);
    broken.has_own_effect(&[add("/spec/containers/0/tty", json!(true))]);
    broken.fails(&[add("/spec/containers/0", json!({"name": "c"}))], "/spec/containers/0/image");
    broken.fails(&[add("/spec/containers/-", container("b"))], "name");
}

#[test]
fn allow_invalid_lets_a_value_by_only_where_a_later_webhook_could_repair_it() {
    let allowing = |pointer: &str| Trial { allow_invalid: vec![pointer.into()], ..one_container() };
    let sidecar = |value| [add("/spec/containers/-", value)];
    let images = allowing("/spec/containers/*/image");
    images.has_own_effect(&sidecar(json!({"name": "s"})));
    images.fails(&sidecar(json!({"name": "S"})), "/spec/containers/1/name");
    allowing("/spec").has_own_effect(&sidecar(json!({"name": "S"})));
    // The API server decodes the object after each webhook.
    images.fails(&sidecar(json!({"name": "s", "image": 1})), "must be a string");
}

#[test]
fn a_kept_field_that_makes_the_result_invalid_is_named_for_allow_remove() {
    let ports = json!({"ports": [{"port": 8080, "protocol": "TCP"}]});
    let ops = [replace("/spec", ports)];
    let refusal = service().run(&json!(ops)).unwrap_err();
    assert_eq!(refusal.needs_removal, ["/spec/ports/*"]);
    let spec = service().allowing(&["/spec/ports/*"]).spec(&ops);
    assert_eq!(spec, json!({"ports": [{"port": 8080, "protocol": "TCP"}], "futureField": 1}));

    let invalid_anyway = [replace("/spec", json!({"ports": [{"port": 70_000}]}))];
    assert_eq!(service().run(&json!(invalid_anyway)).unwrap_err().needs_removal, [""; 0]);
}

#[test]
fn a_rule_that_a_newer_server_may_have_relaxed_gives_way_there() {
    for (minor, because) in [(None, "one of"), (Some(34), "one of"), (Some(35), "")] {
        Trial { minor, ..one_container() }.judges([
            ("/spec/dnsPolicy", json!("Future"), because),
            ("/spec/containers/-", container("c"), "name"),
        ]);
    }
}

/// The first pass reads only what changed. Whatever a pass over everything finds, it must find too.
#[test]
fn setting_any_plain_value_is_judged_as_if_the_whole_object_were_new() {
    let object = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "labels": {"a": "b"}}, "spec": {
        "hostNetwork": false, "restartPolicy": "Always", "dnsPolicy": "Default", "hostPID": false,
        "shareProcessNamespace": true, "os": {"name": "linux"},
        "securityContext": {"runAsUser": 1, "seccompProfile": {"type": "RuntimeDefault"}},
        "volumes": [{"name": "a", "emptyDir": {}}, {"name": "b", "configMap": {"name": "m"}}],
        "initContainers": [{"name": "a", "image": "i", "restartPolicy": "Always", "readinessProbe": {"tcpSocket": {"port": 1}}}],
        "containers": [{
            "name": "b", "image": "i",
            "ports": [{"name": "a", "containerPort": 1, "hostPort": 2}, {"name": "b", "containerPort": 2, "hostPort": 1}],
            "volumeMounts": [{"name": "a", "mountPath": "a", "mountPropagation": "Bidirectional"}, {"name": "b", "mountPath": "b"}],
            "resources": {"limits": {"cpu": 1}, "requests": {"cpu": 1}},
            "securityContext": {"privileged": true, "allowPrivilegeEscalation": true},
        }],
    }});
    let values =
        json!(["a", "b", "", "None", "Never", "windows", "Localhost", 0, 1, 2, -1, true, false]);
    let (trial, mut refused) = (creating(object.clone()), 0);
    let is_plain =
        |at: &String| object.pointer(at).is_some_and(|it| !it.is_object() && !it.is_array());
    for at in pointers(&object).into_iter().filter(|at| at.starts_with("/spec") && is_plain(at)) {
        for value in values.as_array().unwrap() {
            let ops = [replace(&at, value.clone())];
            let mut bare = trial.clone();
            bare.object.as_object_mut().unwrap().remove("spec");
            let whole = json!([add("/spec", applied(&object, &ops).unwrap()["spec"].take())]);
            let [pruned, full] = [trial.run(&json!(ops)), bare.run(&whole)].map(Result::err);
            assert_eq!(pruned.is_some(), full.is_some(), "{at} = {value}: {pruned:?}, {full:?}");
            refused += usize::from(full.is_some());
        }
    }
    assert!(refused > 200, "{refused}");
}

/// A pod with `count` of most things that rules compare with each other.
fn crowded<'s>(count: usize) -> Trial<'s> {
    let many = |item: &dyn Fn(usize) -> Value| Value::from_iter((1..=count).map(item));
    let map =
        |value: &str| Value::from_iter((0..count).map(|at| (format!("example.com/k{at}"), value)));
    let mounts = many(&|at| json!({"name": format!("v{at}"), "mountPath": format!("/{at}")}));
    let first = json!({
        "name": "c", "image": "i", "volumeMounts": mounts,
        "env": many(&|at| json!({"name": format!("E{at}")})),
        "ports": many(&|at| json!({"name": format!("p{at}"), "containerPort": at, "hostPort": at})),
        "resources": {"limits": map("1"), "requests": map("1")},
    });
    let small = |at| json!({"name": format!("i{at}"), "image": "i", "volumeMounts": [{"name": format!("v{at}"), "mountPath": "/"}]});
    let spec = json!({
        "containers": [first], "initContainers": many(&small), "nodeSelector": map("v"),
        "volumes": many(&|at| json!({"name": format!("v{at}"), "emptyDir": {}})),
        "tolerations": many(&|at| json!({"key": format!("k{at}"), "operator": "Exists"})),
    });
    pod(spec).with_metadata(json!({"labels": map("v"), "annotations": map("v")}))
}

fn looks(trial: &Trial<'_>, ops: &[Value]) -> (usize, bool) {
    let (object, patch) = (trial.object.to_string(), Value::from(ops).to_string());
    LOOKS.set(0);
    let is_valid = trial.text(&object, &patch).is_ok();
    (LOOKS.get() as usize, is_valid)
}

#[test]
fn four_times_the_pod_is_at_most_four_times_the_validation() {
    let changes = [
        (add("/spec/containers/-", container("new")), [true, false]),
        (add("/spec/containers/-", container("c")), [false, false]),
        (add("/spec/containers/0/resources/limits/cpu", json!("1")), [true, false]),
        (add("/spec/tolerations/-", json!({"operator": "Exists"})), [true, true]),
    ];
    let [small, large] = [250, 1000].map(|count| [crowded(count), crowded(count).updating()]);
    for (op, valid) in changes {
        for at in 0..2 {
            let [small, large] =
                [&small, &large].map(|it| looks(&it[at], std::slice::from_ref(&op)));
            assert_eq!(large.1, valid[at], "{op}");
            assert!(large.0 < 5 * small.0, "{op}: {small:?}, then {large:?}");
        }
    }
}

#[test]
fn rewriting_an_image_reads_no_more_of_a_pod_than_of_a_kind_without_rules() {
    let pod = crowded(1000);
    let mut unknown = pod.clone();
    unknown.object["kind"] = json!("Widget");
    let rewrite = [replace("/spec/containers/0/image", json!("mirror/i"))];
    let [with_rules, without] = [&pod, &unknown].map(|it| looks(it, &rewrite).0);
    assert!(with_rules < without + 100, "{with_rules} against {without}");
}
