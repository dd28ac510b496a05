//! What counts as a removal, what is said of it, and what `allowRemove` lets through.

use super::*;

#[test]
fn a_parent_that_changes_type_keeps_its_children() {
    let trial = widget(
        json!({"map": {"k": 1}, "list": [1], "items": [{"name": "a"}], "empty": {}, "n": 1}),
    );
    trial.only_drops(&[replace("/spec/map", json!("text"))], &["/spec/map"]);
    trial.only_drops(&[replace("/spec/map", json!([1]))], &["/spec/map"]);
    trial.only_drops(&[replace("/spec/list", json!({"0": 1}))], &["/spec/list"]);
    trial.only_drops(&[replace("/spec/items/0", json!("a"))], &["/spec/items/0"]);
    trial.has_own_effect(&[replace("/spec/empty", json!(1)), replace("/spec/n", json!({"k": 1}))]);
}

#[test]
fn overwriting_by_copy_or_move_keeps_what_was_there() {
    let trial = widget(json!({"a": {"x": 1}, "b": {"y": 2}}));
    let both = json!({"a": {"x": 1}, "b": {"x": 1, "y": 2}});
    assert_eq!(trial.spec(&[copy("/spec/a", "/spec/b")]), both);
    let outcome = trial.ok(&[shift("/spec/a", "/spec/b")]);
    assert_eq!(outcome.object["spec"], both);
    assert_eq!(outcome.dropped, ["/spec/a", "/spec/b/y"]);
}

#[test]
fn the_whole_object_cannot_be_removed() {
    let all = ["/apiVersion", "/kind", "/metadata", "/spec"];
    widget(json!(1)).only_drops(&[remove("")], &all);
    widget(json!(1)).only_drops(&[replace("", Value::Null)], &all);
    widget(json!(1)).allowing(&[""]).fails(&[remove("")], "/apiVersion: a plugin cannot change it");
}

#[test]
fn a_null_or_empty_value_is_kept_without_comment_but_zero_and_false_are_not() {
    let trial = widget(json!({"a": null, "b": {}, "c": [], "d": "", "e": 0, "f": false}));
    trial.only_drops(&[replace("/spec", json!({"b": null}))], &["/spec/e", "/spec/f"]);
}

#[test]
fn removing_what_is_absent_or_was_just_added_is_no_removal() {
    let trial = widget(json!({"args": ["a"], "items": [{"name": "a"}], "n": 1}));
    let absent =
        ["/spec/no", "/spec/no/k", "/spec/args/1", "/spec/args/-", "/spec/n/k", "/spec/items/9/k"];
    trial.only_drops(&absent.map(remove), &[]);
    trial.has_own_effect(&[
        add("/spec/args/0", json!("x")),
        add("/spec/args/-", json!("y")),
        remove("/spec/args/0"),
        add("/spec/new", json!({"k": 1})),
        remove("/spec/new/k"),
    ]);
}

#[test]
fn a_new_null_is_a_value_except_as_a_label() {
    let trial = widget(json!({})).with_metadata(json!({"labels": {"a": "1"}}));
    trial.has_own_effect(&[add("/spec/k", Value::Null)]);
    trial.only_drops(&[add("/metadata/labels/b", Value::Null)], &[]);
}

#[test]
fn a_null_item_is_a_removal() {
    let trial = widget(json!({"args": ["a", "b"], "items": [{"name": "a"}]}));
    trial.only_drops(&[replace("/spec/items/0", Value::Null)], &["/spec/items/0"]);
    trial.only_drops(&[replace("/spec/args", json!(["a", null]))], &["/spec/args"]);
    trial.only_drops(
        &[replace("/spec/args/0", Value::Null), add("/spec/args/-", json!("c"))],
        &["/spec/args"],
    );
}

#[test]
fn a_plain_list_is_taken_whole_or_not_at_all() {
    let trial = widget(json!({"args": ["a", "b"]}));
    let cut = remove("/spec/args/0");
    trial.only_drops(&[cut.clone(), add("/spec/args/-", json!("c"))], &["/spec/args"]);
    trial.only_drops(&[cut, replace("/spec/args", json!(["x", "y", "z"]))], &["/spec/args"]);
    trial.only_drops(&[replace("/spec/args", json!(["x"]))], &["/spec/args"]);
    trial.has_own_effect(&[shift("/spec/args/0", "/spec/args/1")]);
    trial.has_own_effect(&[remove("/spec/args"), add("/spec/args", json!(["x", "y"]))]);
    let prepended = trial.ok(&[replace("/spec/args", json!(["x", "a", "b"]))]);
    assert_eq!(prepended.sent, [add("/spec/args/0", json!("x"))]);
}

#[test]
fn a_finalizer_that_is_overwritten_stays_beside_the_new_one() {
    let trial = widget(json!({})).with_metadata(json!({"finalizers": ["a.io/a", "a.io/b"]}));
    let finalizers = |op| trial.ok(&[op]).object["metadata"]["finalizers"].take();
    assert_eq!(
        finalizers(replace("/metadata/finalizers/0", json!("a.io/c"))),
        json!(["a.io/a", "a.io/c", "a.io/b"])
    );
    assert_eq!(
        finalizers(replace("/metadata/finalizers", json!(["a.io/c"]))),
        json!(["a.io/a", "a.io/b", "a.io/c"])
    );
}

#[test]
fn no_one_of_gets_two_sides() {
    let name = json!({"name": "n"});
    for (key, given, wanted, dropped) in [
        (
            "livenessProbe",
            json!({"exec": {"command": ["x"]}}),
            json!({"httpGet": {"port": 1}, "periodSeconds": 1}),
            "/exec",
        ),
        ("preStop", json!({"future": {"x": 1}}), json!({"sleep": {"seconds": 1}}), "/future"),
        (
            "valueFrom",
            json!({"secretKeyRef": name}),
            json!({"configMapKeyRef": name}),
            "/secretKeyRef",
        ),
        (
            "env",
            json!([{"name": "A", "valueFrom": {"fieldRef": {}}}]),
            json!([{"name": "A", "value": "1"}]),
            "/0/valueFrom",
        ),
        (
            "volumes",
            json!([{"name": "v", "emptyDir": {}}]),
            json!([{"name": "v", "secret": name}]),
            "/0/emptyDir",
        ),
        (
            "volumes",
            json!([{"name": "v", "future": name}]),
            json!([{"name": "v", "emptyDir": {}}]),
            "/0/future",
        ),
        (
            "volumeMounts",
            json!([{"mountPath": "/", "subPath": "a"}]),
            json!([{"mountPath": "/", "subPathExpr": "b"}]),
            "/0/subPath",
        ),
        ("port", json!({"number": 80}), json!({"name": "http"}), "/number"),
        (
            "strategy",
            json!({"type": "RollingUpdate", "rollingUpdate": {}}),
            json!({"type": "Recreate"}),
            "/rollingUpdate",
        ),
        (
            "tolerations",
            json!([{"key": "k", "value": "v"}]),
            json!([{"key": "k", "operator": "Exists"}]),
            "/0/value",
        ),
        (
            "tolerations",
            json!([{"key": "k", "operator": "Exists"}]),
            json!([{"key": "k", "value": "v"}]),
            "/0/operator",
        ),
        (
            "match",
            json!({"operator": "In", "values": ["a"]}),
            json!({"operator": "Exists", "values": []}),
            "/values",
        ),
        (
            "match",
            json!({"operator": "In", "values": ["a", "b"]}),
            json!({"operator": "NotIn", "values": ["c"]}),
            "/values",
        ),
    ] {
        let path = format!("/spec/{key}");
        widget(json!({key: given}))
            .only_drops(&[replace(&path, wanted)], &[&format!("{path}{dropped}")]);
    }
}

#[test]
fn a_source_that_is_swapped_in_place_stays_as_it_was() {
    let trial = widget(
        json!({"envFrom": [{"secretRef": {"name": "s"}}], "projected": {"sources": [{"secret": {"name": "s"}}]}}),
    );
    trial.only_drops(
        &[shift("/spec/envFrom/0/secretRef", "/spec/envFrom/0/configMapRef")],
        &["/spec/envFrom/0/secretRef"],
    );
    let [from, to] =
        ["secret", "configMap"].map(|side| format!("/spec/projected/sources/0/{side}"));
    trial.only_drops(&[shift(&from, &to)], &[&from]);
}

#[test]
fn fields_that_can_stand_together_do() {
    for (key, given, wanted) in [
        (
            "livenessProbe",
            json!({"exec": {}, "future": 1}),
            json!({"exec": {}, "periodSeconds": 1}),
        ),
        ("nodeSelector", json!({"type": "a", "zone": "z"}), json!({"type": "b"})),
        ("app", json!({"secret": {"name": "s"}}), json!({"image": {"tag": "1"}})),
        ("service", json!({"type": "a", "future": 1}), json!({"type": "a", "size": 1})),
    ] {
        let mut both = given.clone();
        json_patch::merge(&mut both, &wanted);
        assert_eq!(
            widget(json!({key: given})).spec(&[replace(&format!("/spec/{key}"), wanted)])[key],
            both
        );
    }
}

#[test]
fn a_schemas_one_of_gets_no_two_sides() {
    let schema = crate::schema::tests::widget();
    let trial = Trial { schema: Some(&schema), ..widget(json!({"source": {"git": "g"}})) };
    trial.only_drops(&[replace("/spec/source", json!({"bucket": "b"}))], &["/spec/source/git"]);
}

#[test]
fn allow_remove_names_indices_as_the_plugin_was_given_them() {
    let items = json!({"l": [{"name": "a", "x": 1}, {"name": "b", "x": 1}, {"name": "c", "x": 1}]});
    let trial = widget(items).allowing(&["/spec/l/1", "/spec/l/2/x"]);
    let outcome = trial.ok(&[
        remove("/spec/l/0"),
        remove("/spec/l/0"),
        remove("/spec/l/0/x"),
        add("/spec/l/0", json!({"name": "n"})),
    ]);
    assert_eq!(
        outcome.object["spec"]["l"],
        json!([{"name": "a", "x": 1}, {"name": "n"}, {"name": "c"}])
    );
    assert_eq!(outcome.dropped, ["/spec/l/0"]);
}

#[test]
fn allow_remove_reaches_into_a_removed_map_but_not_into_a_removed_item() {
    let given = widget(json!({"m": {"a": 1, "b": 2}, "l": [{"name": "a", "x": 1}]}));
    assert_eq!(given.clone().allowing(&["/spec/m/*"]).spec(&[remove("/spec/m")])["m"], json!({}));
    let outcome = given.clone().allowing(&["/spec/m/a"]).ok(&[remove("/spec/m")]);
    assert_eq!(outcome.sent, [remove("/spec/m/a")]);
    assert_eq!(outcome.dropped, ["/spec/m/b"]);
    given.clone().allowing(&["/spec/m/z"]).only_drops(&[remove("/spec/m")], &["/spec/m"]);
    given.allowing(&["/spec/l/*/x"]).only_drops(&[remove("/spec/l/0")], &["/spec/l/0"]);
}

#[test]
fn an_allowed_null_is_sent_as_a_remove() {
    let trial = widget(json!({"a": 1, "args": ["x", "y"]})).allowing(&["/spec/*"]);
    assert_eq!(trial.ok(&[replace("/spec/a", Value::Null)]).sent, [remove("/spec/a")]);
    assert_eq!(trial.spec(&[replace("/spec/args/0", Value::Null)])["args"], json!(["y"]));
}

#[test]
fn allow_remove_can_name_one_item_of_a_plain_list() {
    let trial = widget(json!({"args": ["a", "b", "c"]})).allowing(&["/spec/args/1"]);
    trial.has_own_effect(&[remove("/spec/args/1")]);
    trial.has_own_effect(&[replace("/spec/args", json!(["a", "c"]))]);
    trial.only_drops(&[remove("/spec/args/1"), remove("/spec/args/1")], &["/spec/args"]);
}

#[test]
fn a_kept_field_does_not_stand_beside_one_that_contradicts_it() {
    for (given, wanted, dropped) in [
        (
            json!({"privileged": true}),
            json!({"allowPrivilegeEscalation": false}),
            "/spec/privileged",
        ),
        (
            json!({"effect": "NoExecute", "tolerationSeconds": 1}),
            json!({"effect": "NoSchedule"}),
            "/spec/tolerationSeconds",
        ),
        (json!({"type": "Recreate"}), json!({"rollingUpdate": {}}), "/spec/type"),
        (
            json!({"type": "NodePort", "ports": [{"port": 1, "nodePort": 2}]}),
            json!({"type": "ClusterIP", "ports": [{"port": 1}]}),
            "/spec/ports/0/nodePort",
        ),
    ] {
        widget(given).only_drops(&[replace("/spec", wanted)], &[dropped]);
    }
}

#[test]
fn a_null_in_a_first_map_of_labels_is_no_label() {
    let sent = widget(json!({})).ok(&[add("/metadata/labels", json!({"a": null, "b": ""}))]).sent;
    assert_eq!(sent, [add("/metadata/labels", json!({"b": ""}))]);
}
