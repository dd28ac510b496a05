//! Editing through serde types loses and adds nothing.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{Container, EnvVar, Pod};
use serde::{Deserialize, Serialize};
use wadmit_sdk::testing::Test;
use wadmit_sdk::{NoSettings, Value, allow, json};

use crate::{edited, patch, recorded};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Object {
    spec: Spec,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Spec {
    suspend: bool,
    replicas: u32,
    ratio: f32,
    note: Option<String>,
    args: Vec<String>,
    set: BTreeSet<Named>,
    items: Vec<Named>,
    nameless: Vec<Nameless>,
    #[serde(skip_serializing_if = "is_default")]
    policy: Policy,
    #[serde(skip_serializing_if = "is_default")]
    tags: BTreeMap<String, String>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Policy {
    #[serde(skip_serializing_if = "is_default")]
    privileged: bool,
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
struct Named {
    name: String,
    image: String,
}

#[derive(Serialize, Deserialize)]
struct Nameless {
    image: String,
}

fn edit_spec(spec: Value, edit: impl FnOnce(&mut Spec)) -> (Value, Value) {
    let (patch, object) = edited(&json!({ "spec": spec }), |object| {
        object.edit(|object: &mut Object| edit(&mut object.spec))
    });
    (patch, object["spec"].clone())
}

#[test]
fn only_the_authors_change_reaches_the_patch() {
    let (ops, _) =
        edit_spec(json!({"futureField": {"x": 1}, "ratio": 0.123456789012, "tags": {}}), |spec| {
            spec.suspend = true
        });
    assert_eq!(ops, json!([{"op": "add", "path": "/spec/suspend", "value": true}]));
}

#[test]
fn a_missing_parent_is_created_without_the_types_defaults() {
    let ops =
        patch(json!({}), |object| object.edit(|object: &mut Object| object.spec.replicas = 2));
    assert_eq!(ops, json!([{"op": "add", "path": "/spec", "value": {"replicas": 2}}]));
}

#[test]
fn a_zero_that_the_type_omits_is_a_change_and_none_is_a_removal() {
    let spec =
        json!({"note": "n", "policy": {"privileged": true, "future": 1}, "tags": {"a": "1"}});
    let (ops, _) = edit_spec(spec, |spec| {
        spec.note = None;
        spec.policy.privileged = false;
        spec.tags.clear();
    });
    let expected = json!([
        {"op": "remove", "path": "/spec/note"},
        {"op": "replace", "path": "/spec/policy/privileged", "value": false},
        {"op": "remove", "path": "/spec/tags/a"},
    ]);
    assert_eq!(ops, expected);
}

#[test]
fn a_map_that_the_type_omitted_keeps_its_unknown_fields() {
    let (_, spec) =
        edit_spec(json!({"policy": {"future": 1}}), |spec| spec.policy.privileged = true);
    assert_eq!(spec, json!({"policy": {"future": 1, "privileged": true}}));
}

#[test]
fn reordered_items_are_moved_and_not_rewritten() {
    let (ops, _) = edit_spec(
        json!({"items": [{"name": "a", "future": 1}, {"name": "b", "future": 2}]}),
        |spec| {
            spec.items.reverse();
            spec.items[1].image = "i".into();
        },
    );
    let expected = json!([
        {"op": "move", "from": "/spec/items/1", "path": "/spec/items/0"},
        {"op": "add", "path": "/spec/items/1/image", "value": "i"},
    ]);
    assert_eq!(ops, expected);
}

#[test]
fn a_renamed_item_keeps_its_fields_and_a_replaced_one_passes_none_on() {
    let spec = || json!({"items": [{"name": "a", "image": "i", "future": 1}]});
    let (_, renamed) = edit_spec(spec(), |spec| spec.items[0].name = "b".into());
    assert_eq!(renamed["items"], json!([{"name": "b", "image": "i", "future": 1}]));
    let (_, replaced) =
        edit_spec(spec(), |spec| spec.items[0] = Named { name: "b".into(), image: "j".into() });
    assert_eq!(replaced["items"], json!([{"name": "b", "image": "j"}]));
}

#[test]
fn a_type_that_sorts_its_items_does_not_mix_them() {
    let (_, spec) = edit_spec(
        json!({"set": [{"name": "b", "future": 2}, {"name": "a", "future": 1}]}),
        |spec| {
            spec.set.retain(|item| item.name == "b");
        },
    );
    assert_eq!(spec["set"], json!([{"name": "b", "future": 2}]));
}

#[test]
fn items_that_the_type_cannot_tell_apart_are_edited_in_place_or_not_at_all() {
    let list = |one, other| json!({"nameless": [{"name": "a", "image": one}, {"name": "b", "image": other}]});
    assert_eq!(
        edit_spec(list("x", "x"), |spec| spec.nameless[0].image = "y".into()).1,
        list("y", "x")
    );
    assert_eq!(
        edit_spec(list("x", "y"), |spec| spec
            .nameless
            .iter_mut()
            .for_each(|item| item.image += "2"))
        .1,
        list("x2", "y2")
    );

    let refused = |spec, edit: fn(&mut Vec<Nameless>)| {
        let request = Test::create(spec).request();
        let error = request.object().edit(|spec: &mut Spec| edit(&mut spec.nameless)).unwrap_err();
        assert!(error.message().contains("cannot tell which items of /object/nameless"), "{error}");
    };
    refused(list("x", "y"), |items| {
        items.remove(0);
        items[0].image = "z".into();
    });
    refused(list("x", "x"), |items| drop(items.remove(0)));
}

#[test]
fn a_native_sidecar_stays_one_under_a_type_that_lacks_restart_policy() {
    #[derive(Serialize, Deserialize)]
    struct OldContainer {
        name: String,
        #[serde(default)]
        env: Vec<EnvVar>,
    }
    let ops = patch(
        json!({"initContainers": [{"name": "s", "restartPolicy": "Always", "readinessProbe": {}}]}),
        |spec| {
            spec.get("initContainers").edit(|all: &mut Vec<OldContainer>| {
                all[0].env.push(EnvVar { name: "A".into(), ..<_>::default() })
            })
        },
    );
    assert_eq!(
        ops,
        json!([{"op": "add", "path": "/initContainers/0/env", "value": [{"name": "A"}]}])
    );
}

#[test]
fn a_whole_typed_pod_gives_one_op_for_each_change() {
    let outcome = recorded("pod-create-generatename").run_once(|request, _: &NoSettings| {
        request.object().at("spec.containers").get(0).get("future").set(1)?;
        request.object().edit(|pod: &mut Pod| {
            pod.metadata.labels.get_or_insert_default().insert("team".into(), "a".into());
            let containers = &mut pod.spec.get_or_insert_default().containers;
            containers[0].volume_mounts.get_or_insert_default()[0].mount_path = "/scratch".into();
            containers.insert(0, Container { name: "proxy".into(), ..Container::default() });
        })?;
        allow()
    });
    let expected = json!([
        {"op": "add", "path": "/metadata/labels/team", "value": "a"},
        {"op": "add", "path": "/spec/containers/0", "value": {"name": "proxy"}},
        {"op": "add", "path": "/spec/containers/1/future", "value": 1},
        {"op": "replace", "path": "/spec/containers/1/volumeMounts/0/mountPath", "value": "/scratch"},
    ]);
    assert_eq!(outcome.patch(), expected);
}

#[test]
fn a_typed_pod_that_is_not_changed_gives_no_patch() {
    for name in
        ["pod-create-daemonset", "pod-ephemeralcontainers", "pod-update-terminating-finalizer"]
    {
        let outcome = recorded(name).run(|request, _: &NoSettings| {
            request.object().edit(|_: &mut Pod| ())?;
            allow()
        });
        assert_eq!(outcome.patch(), json!([]), "{name}");
    }
}

#[test]
fn an_item_that_gains_or_loses_its_name_keeps_the_fields_that_the_type_lacks() {
    #[derive(Serialize, Deserialize)]
    struct Port {
        name: Option<String>,
        port: u16,
    }
    let ports = json!({"ports": [{"port": 53, "protocol": "UDP"}, {"name": "web", "port": 80, "nodePort": 1}]});
    let (_, object) = edited(&ports, |object| {
        object.get("ports").edit(|ports: &mut Vec<Port>| {
            (ports[0].name, ports[1].name) = (Some("dns".into()), None)
        })
    });
    assert_eq!(
        object["ports"],
        json!([{"name": "dns", "port": 53, "protocol": "UDP"}, {"port": 80, "nodePort": 1}])
    );
}
