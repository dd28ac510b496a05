use wadmit_sdk::testing::{self, Test, owned_by};
use wadmit_sdk::{Value, json};

use super::*;

mod constraints;

fn container(name: &str) -> Value {
    json!({"name": name, "image": "i"})
}

fn pod(labels: Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"generateName": "web-", "labels": labels},
        "spec": {"initContainers": [container("setup")], "containers": [container("app"), container("other")]},
    })
}

/// Runs settings that choose every pod.
fn injected(pod: Value, mut settings: Value) -> Value {
    settings["selector"] = json!({});
    Test::create(pod).namespace("team-a").settings(settings).run(admit).object()
}

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap()).collect()
}

fn trial_pod(labels: Value) -> Test {
    let trial =
        json!({"apiVersion": "kubeflow.org/v1beta1", "kind": "Trial", "metadata": {"name": "t1"}});
    let job = owned_by(
        json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j"}}),
        &trial,
    );
    Test::create(owned_by(pod(labels), &job)).namespace("team-a").cluster([job]).settings(json!({
        "ancestor": {"group": "kubeflow.org", "kind": "Trial"},
        "containers": [{"name": "collector", "image": "c", "args": ["-t", "${owner.name}"]}],
        "volumes": [{"name": "metrics", "emptyDir": {}}],
        "targetContainers": ["app", "absent"],
        "volumeMounts": [{"name": "metrics", "mountPath": "/m"}],
        "shareProcessNamespace": true,
    }))
}

#[test]
fn a_trials_pod_gets_the_collector_and_a_shared_volume() {
    let spec = &trial_pod(json!({})).run(admit).object()["spec"];
    let app = json!({"name": "app", "image": "i", "volumeMounts": [{"name": "metrics", "mountPath": "/m"}]});
    let collector = json!({"name": "collector", "image": "c", "args": ["-t", "t1"]});
    assert_eq!(spec["containers"], json!([app, container("other"), collector]));
    assert_eq!(spec["volumes"], json!([{"name": "metrics", "emptyDir": {}}]));
    assert_eq!(spec["shareProcessNamespace"], true);
}

#[test]
fn a_pod_without_the_ancestor_or_opted_out_gets_nothing() {
    for test in [
        trial_pod(json!({"sidecar-inject": "false"})),
        trial_pod(json!({})).with("object", pod(json!({}))),
        trial_pod(json!({})).miss("jobs.batch", Miss::NotFound),
        trial_pod(json!({})).miss("jobs.batch", Miss::NotGranted),
    ] {
        assert_eq!(test.run(admit).patch(), json!([]));
    }
}

#[test]
fn an_outage_is_a_failure_rather_than_a_silent_omission() {
    let outcome = trial_pod(json!({})).miss("jobs.batch", Miss::Unavailable).run(admit);
    assert!(outcome.error().unwrap().starts_with("unavailable"));
}

#[test]
fn labels_choose_and_opt_out_and_only_on_creation() {
    let settings =
        json!({"selector": {"mesh": "on"}, "optOut": "legacy", "containers": [container("proxy")]});
    let changed = |test: Test| test.settings(&settings).run(admit).patch() != json!([]);
    let chosen = pod(json!({"mesh": "on"}));
    let mut mirror = chosen.clone();
    mirror["metadata"]["annotations"] = json!({"kubernetes.io/config.mirror": "hash"});
    assert!(changed(Test::create(&chosen)));
    assert!(!changed(Test::create(pod(json!({})))));
    assert!(!changed(Test::create(pod(json!({"mesh": "on", "legacy": ""})))));
    assert!(!changed(Test::create(mirror)));
    assert!(!changed(Test::update(&chosen, &chosen)));
}

#[test]
fn init_containers_go_first_or_last_in_their_order() {
    let native = json!({"name": "b", "image": "i", "restartPolicy": "Always"});
    for (position, order) in [("first", ["a", "b", "setup"]), ("last", ["setup", "a", "b"])] {
        let settings =
            json!({"initContainers": [container("a"), native], "initContainersPosition": position});
        let list = &injected(pod(json!({})), settings)["spec"]["initContainers"];
        assert_eq!(names(list), order);
        assert!(list.as_array().unwrap().contains(&native));
    }
}

#[test]
fn what_is_already_there_is_left_alone() {
    let mut full = pod(json!({"tier": "mine"}));
    full["spec"]["volumes"] = json!([{"name": "v", "secret": {}}]);
    full["spec"]["containers"] = json!([{
        "name": "app",
        "env": [{"name": "A", "valueFrom": {}}],
        "volumeMounts": [{"name": "mine", "mountPath": "/m"}],
    }]);
    full["spec"]["hostPID"] = json!(true);
    let settings = json!({
        "containers": [container("setup")],
        "volumes": [{"name": "v", "emptyDir": {}}],
        "env": [{"name": "A", "value": "1"}],
        "volumeMounts": [{"name": "v", "mountPath": "/m"}],
        "labels": {"tier": "ours"},
        "shareProcessNamespace": true,
    });
    assert_eq!(injected(full.clone(), settings), full);
}

#[test]
fn variables_go_to_the_pods_own_containers_only() {
    let env = json!([{"name": "A", "value": "1"}]);
    let spec =
        &injected(pod(json!({})), json!({"containers": [container("proxy")], "env": env}))["spec"];
    assert_eq!([0, 1, 2].map(|at| &spec["containers"][at]["env"]), [&env, &env, &Value::Null]);
    assert_eq!(spec["initContainers"], json!([container("setup")]));
}

#[test]
fn references_are_filled_in_once_and_as_text() {
    let mut pod = owned_by(
        pod(json!({"a.io/app": "web"})),
        &json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": "rs"}}),
    );
    pod["metadata"]["annotations"] = json!({"note": "\"${pod.namespace}"});
    for (template, text) in [
        ("${pod.namespace}/${owner.name}/${pod.labels.a.io/app}", "team-a/rs/web"),
        ("${pod.annotations.note}", "\"${pod.namespace}"),
        ("${pod.labels.none:-x}${pod.labels.none:-}", "x"),
        ("${HOME} $(HOME) $${pod.namespace}", "${HOME} $(HOME) ${pod.namespace}"),
    ] {
        let admitted = injected(
            pod.clone(),
            json!({"annotations": {"out": template}, "env": [{"name": "A", "value": template}]}),
        );
        assert_eq!(admitted["metadata"]["annotations"]["out"], text);
        assert_eq!(admitted["spec"]["containers"][0]["env"][0]["value"], text);
    }
}

#[test]
fn a_reference_without_a_value_is_a_failure_that_names_it() {
    let test = Test::create(pod(json!({})))
        .settings(json!({"selector": "", "labels": {"a": "${owner.name}"}}));
    assert!(test.run(admit).error().unwrap().starts_with("the pod has no ${owner.name}"));
}

#[test]
fn bad_settings_name_the_key() {
    for (settings, message) in [
        (json!({}), "selector: no pod is chosen"),
        (json!({"selector": {}, "optOut": {}}), "optOut: an empty selector"),
        (json!({"containers": [{"name": "a"}]}), "containers[0]: `image` must be given"),
        (
            json!({"containers": [container("a"), container("a")]}),
            "containers: two items have the name `a`",
        ),
        (
            json!({"selector": {}, "containers": [container("a")], "initContainers": [container("a")]}),
            "containers: `a` is in",
        ),
        (json!({"env": [{"name": "PORT", "value": 80}]}), "env[0]: 80 must be a string"),
        (json!({"volumeMounts": ["v"]}), "volumeMounts[0]: `name` must be given"),
        (json!({"labels": {"a": "${pod.name}"}}), "labels.a: `${pod.name}` is not one of"),
        (json!({"volumes": [{"name": "${pod.namespace"}]}), "volumes[0]: `${pod.namespace` lacks"),
        (json!({"initContainersPosition": "middle"}), "initContainersPosition: unknown variant"),
    ] {
        let error = testing::settings::<Settings>(settings).unwrap_err();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn references_in_what_the_pod_has_already_need_not_resolve() {
    let settings = json!({
        "labels": {"app": "${owner.name}"},
        "containers": [{"name": "other", "image": "i:${pod.labels.absent}"}, container("new")],
        "optOut": null,
        "initContainersPosition": null,
    });
    let pod = injected(pod(json!({"app": "web"})), settings);
    assert_eq!(pod["metadata"]["labels"], json!({"app": "web"}));
    assert_eq!(names(&pod["spec"]["containers"]), ["app", "other", "new"]);
}
