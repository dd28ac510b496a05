//! Faults that other webhooks shipped, each as its input and the right result.

use super::*;

fn sent_for(trial: &Trial<'_>, edit: impl FnOnce(&mut Value)) -> Vec<Value> {
    let mut wanted = trial.object.clone();
    edit(&mut wanted);
    trial.ok(&[replace("", wanted)]).sent
}

#[test]
fn a_first_annotation_lands_whether_the_map_was_absent_null_or_empty() {
    let annotate = |object: &mut Value| object["metadata"]["annotations"]["a"] = "b".into();
    assert_eq!(
        sent_for(&pod(json!({})), annotate),
        [add("/metadata/annotations", json!({"a": "b"}))]
    );
    for before in [Value::Null, json!({})] {
        let mut trial = pod(json!({}));
        trial.object["metadata"]["annotations"] = before;
        trial.has_own_effect(&[add("/metadata/annotations", json!({"a": "b"}))]);
    }
}

#[test]
fn one_annotation_does_not_overwrite_the_map_and_its_key_is_escaped() {
    let trial = widget(json!({})).with_metadata(json!({"annotations": {"keep": "1"}}));
    let sent = trial.ok(&[add("/metadata/annotations", json!({"example.com/role": "db"}))]).sent;
    assert_eq!(sent, [add("/metadata/annotations/example.com~1role", json!("db"))]);
    assert_eq!(
        sent_for(&trial, |object| object["spec"]["a~/b"] = 1.into()),
        [add("/spec/a~0~1b", json!(1))]
    );
}

#[test]
fn a_child_of_a_spec_that_was_never_sent_does_not_reach_the_api_server() {
    let trial = creating(json!({"kind": "Widget"}));
    trial.fails(&[add("/spec/size", json!(1))], "its parent does not exist");
    let sent = trial.ok(&[add("/spec", json!({})), add("/spec/size", json!(1))]).sent;
    assert_eq!(sent, [add("/spec", json!({"size": 1}))]);
}

#[test]
fn several_removals_hit_their_own_items_or_none() {
    let [h1, h2] = ["h1", "h2"].map(|name| json!({"name": name, "hostPath": {"path": "/"}}));
    let keep = json!({"name": "keep", "emptyDir": {}});
    let trial = pod(json!({"volumes": [h1, h2, keep]}));
    let ops = [remove("/spec/volumes/0"), remove("/spec/volumes/0")];
    trial.only_drops(&ops, &["/spec/volumes/0", "/spec/volumes/1"]);
    assert_eq!(trial.allowing(&["/spec/volumes/*"]).spec(&ops)["volumes"], json!([keep]));
}

#[test]
fn a_second_plugins_indices_are_those_after_the_first() {
    let secret = json!({"name": "s", "secret": {"secretName": "s"}});
    let first = pod(json!({"volumes": [{"name": "tmp", "emptyDir": {}}]}));
    let second = creating(first.ok(&[add("/spec/volumes/0", secret.clone())]).object);
    let last = second.ok(&[add("/spec/volumes/1/emptyDir/sizeLimit", json!("1Gi"))]).object;
    let patch = diff(document(&first.object).root(), document(&last).root(), None).unwrap();
    let volumes = applied(&first.object, &serde_json::from_str::<Vec<_>>(&patch).unwrap()).unwrap()
        ["spec"]["volumes"]
        .take();
    assert_eq!(volumes, json!([secret, {"name": "tmp", "emptyDir": {"sizeLimit": "1Gi"}}]));
}

#[test]
fn going_first_by_removing_and_adding_back_is_one_insert() {
    let (a, agent) = (json!({"name": "a", "image": "i"}), json!({"name": "agent", "image": "i"}));
    let path = "/spec/initContainers";
    let ops = [remove(path), add(path, json!([agent])), add("/spec/initContainers/-", a.clone())];
    let outcome = pod(json!({"initContainers": [a]})).ok(&ops);
    assert_eq!(
        (outcome.sent, outcome.dropped),
        (vec![add("/spec/initContainers/0", agent)], vec![])
    );
}

#[test]
fn fields_that_a_plugins_types_lack_cause_no_operation() {
    let job = widget(json!({"futureField": {"x": 1}, "n": i64::MAX}));
    let sent = sent_for(&job, |object| object["spec"] = json!({"suspend": true, "n": i64::MAX}));
    assert_eq!(sent, [add("/spec/suspend", json!(true))]);

    let sidecar = pod(
        json!({"initContainers": [{"name": "s", "restartPolicy": "Always", "readinessProbe": {"exec": {}}}]}),
    );
    let env = json!([{"name": "A", "value": "1"}]);
    let sent = sent_for(&sidecar, |object| {
        object["spec"]["initContainers"][0] = json!({"name": "s", "env": env})
    });
    assert_eq!(sent, [add("/spec/initContainers/0/env", env)]);
}

#[test]
fn a_zero_deletion_timestamp_does_not_start_a_deletion() {
    let zero = add("/metadata/deletionTimestamp", json!("0001-01-01T00:00:00Z"));
    pod(json!({})).fails(&[zero], "/metadata/deletionTimestamp");
}

#[test]
fn a_large_integer_that_changes_by_one_is_one_exact_replace() {
    let ops = [replace("/spec/n", json!(9_007_199_254_740_993_u64))];
    assert_eq!(widget(json!({"n": 9_007_199_254_740_992_u64})).ok(&ops).sent, ops);
}

#[test]
fn an_equal_quantity_in_another_unit_is_no_change_to_a_frozen_field() {
    let trial =
        pod(json!({"containers": [{"name": "a", "resources": {"limits": {"memory": "1Ti"}}}]}))
            .updating();
    let path = "/spec/containers/0/resources/limits/memory";
    trial.has_own_effect(&[replace(path, json!("1024Gi"))]);
    trial.fails(&[replace(path, json!("1023Gi"))], "frozen");
}

#[test]
fn injecting_on_update_fails_in_the_host_and_not_in_the_api_server() {
    let trial = pod(json!({"containers": [{"name": "a", "image": "i"}]})).updating();
    trial.fails(
        &[add("/spec/containers/-", json!({"name": "agent", "image": "i"}))],
        "/spec/containers: it is frozen",
    );
    trial.fails(&[add("/spec/containers/0/env", json!([{"name": "A"}]))], "/env: it is frozen");
}
