//! Following list items.

use super::*;

/// What becomes of the list `key` when a plugin overwrites it.
#[track_caller]
fn overwritten(key: &str, given: Value, wanted: Value) -> Value {
    widget(json!({key: given})).spec(&[replace(&format!("/spec/{key}"), wanted)])[key].take()
}

#[test]
fn an_item_of_another_identity_is_another_item() {
    for (key, old, new) in [
        (
            "tolerations",
            json!({"key": "a", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}),
            json!({"key": "b", "operator": "Exists", "effect": "NoExecute"}),
        ),
        (
            "tolerations",
            json!({"key": "a", "effect": "NoExecute"}),
            json!({"key": "a", "effect": "NoSchedule"}),
        ),
        ("tolerations", json!({"operator": "Exists"}), json!({"key": "a", "operator": "Exists"})),
        (
            "hostAliases",
            json!({"ip": "10.0.0.1", "hostnames": ["a"]}),
            json!({"ip": "10.0.0.2", "hostnames": ["a"]}),
        ),
        ("envFrom", json!({"configMapRef": {"name": "a"}}), json!({"configMapRef": {"name": "b"}})),
        ("envFrom", json!({"configMapRef": {"name": "a"}}), json!({"secretRef": {"name": "a"}})),
        (
            "volumeMounts",
            json!({"name": "v", "mountPath": "/a"}),
            json!({"name": "v", "mountPath": "/b"}),
        ),
        ("ports", json!({"containerPort": 53}), json!({"containerPort": 53, "protocol": "UDP"})),
        (
            "conditions",
            json!({"type": "A", "status": "True"}),
            json!({"type": "B", "status": "True"}),
        ),
        ("subjects", json!({"kind": "User", "name": "a"}), json!({"kind": "Group", "name": "a"})),
        (
            "topologySpreadConstraints",
            json!({"topologyKey": "a", "whenUnsatisfiable": "x"}),
            json!({"topologyKey": "b", "whenUnsatisfiable": "x"}),
        ),
        ("groups", json!({"groupName": "a", "size": 1}), json!({"groupName": "b", "size": 1})),
        (
            "terms",
            json!({"match": [{"key": "a", "operator": "Exists"}]}),
            json!({"match": [{"key": "b", "operator": "Exists"}]}),
        ),
        (
            "rules",
            json!({"verb": "get", "on": "pods", "only": "x"}),
            json!({"verb": "get", "on": "secrets"}),
        ),
    ] {
        assert_eq!(overwritten(key, json!([old]), json!([new])), json!([old, new]));
        let trial = widget(json!({key: [old]}));
        assert_eq!(
            trial.spec(&[replace(&format!("/spec/{key}/0"), new.clone())])[key],
            json!([old, new])
        );
    }
}

#[test]
fn a_lossy_edited_copy_is_the_same_item() {
    let other =
        json!({"key": "z", "ip": "z", "name": "z", "containerPort": 1, "secretRef": {"name": "z"}});
    for (key, old, change) in [
        (
            "tolerations",
            json!({"key": "a", "effect": "NoExecute", "tolerationSeconds": 300}),
            json!({"tolerationSeconds": 5}),
        ),
        (
            "hostAliases",
            json!({"ip": "10.0.0.1", "hostnames": ["a"]}),
            json!({"hostnames": ["a", "b"]}),
        ),
        ("envFrom", json!({"configMapRef": {"name": "a"}}), json!({"prefix": "P"})),
        ("ports", json!({"containerPort": 80, "name": "http"}), json!({"containerPort": 8080})),
        ("ports", json!({"containerPort": 80}), json!({"protocol": "TCP"})),
        ("zones", json!({"zone": "a", "replicas": 1}), json!({"replicas": 2})),
        (
            "terms",
            json!({"match": [{"key": "a"}]}),
            json!({"match": [{"key": "arch"}, {"key": "a"}]}),
        ),
    ] {
        let (mut given, mut edited) = (old.clone(), old);
        given["future"] = 1.into();
        json_patch::merge(&mut edited, &change);
        let merged = overwritten(key, json!([given]), json!([other, edited]));
        edited["future"] = 1.into();
        assert_eq!(merged, json!([other, edited]));
    }
}

#[test]
fn items_that_share_a_name_are_each_followed() {
    let [one, two, three] = ["1", "2", "3"].map(|value| json!({"name": "A", "value": value}));
    let trial = widget(json!({"env": [one, two]}));
    trial.only_drops(&[replace("/spec/env", json!([two]))], &["/spec/env/0"]);
    trial.only_drops(
        &[replace("/spec/env/0/value", json!("2")), remove("/spec/env/1")],
        &["/spec/env/0"],
    );
    trial.has_own_effect(&[
        replace("/spec/env/0/value", json!("2")),
        replace("/spec/env/1/value", json!("3")),
    ]);
    trial.has_own_effect(&[add("/spec/env/0", three.clone())]);
    trial.has_own_effect(&[replace("/spec/env", json!([one, three]))]);
}

#[test]
fn a_reordering_is_sent_without_move_or_remove() {
    let trial = widget(json!({"l": [{"name": "a", "x": 1}, {"name": "b", "y": 1}, {"name": "c"}]}));
    trial.has_own_effect(&[shift("/spec/l/0", "/spec/l/-"), replace("/spec/l/2/x", json!(2))]);
    let lossy = trial.spec(&[replace("/spec/l", json!([{"name": "c"}, {"name": "a"}]))]);
    assert_eq!(lossy["l"], json!([{"name": "c"}, {"name": "a", "x": 1}, {"name": "b", "y": 1}]));
}

#[test]
fn a_kept_item_stays_behind_the_one_it_followed() {
    let list = |names: &str| Value::from_iter(names.chars().map(|name| json!({"name": name})));
    assert_eq!(overwritten("l", list("abcd"), list("xbyz")), list("axbcdyz"));
}

#[test]
fn an_item_that_moves_to_another_list_is_in_both() {
    let trial = widget(json!({"a": [{"name": "x"}], "b": [{"name": "y"}]}));
    let spec = trial.spec(&[shift("/spec/a/0", "/spec/b/0"), add("/spec/b/0/n", json!(1))]);
    assert_eq!(spec, json!({"a": [{"name": "x"}], "b": [{"name": "x", "n": 1}, {"name": "y"}]}));
}

#[test]
fn an_item_that_loses_its_name_in_place_gets_it_back() {
    let trial = widget(json!({"l": [{"name": "a", "n": 1}]}));
    let spec = trial.spec(&[remove("/spec/l/0/name"), replace("/spec/l/0/n", json!(2))]);
    assert_eq!(spec["l"], json!([{"name": "a", "n": 2}]));
}

#[test]
fn a_copy_that_lacks_its_identity_is_not_a_new_item() {
    let mounts = json!([{"name": "a", "mountPath": "/a"}, {"name": "b", "mountPath": "/b"}]);
    let merged =
        overwritten("volumeMounts", mounts.clone(), json!([{"name": "b", "readOnly": true}]));
    assert_eq!(merged, json!([mounts[0], {"name": "b", "mountPath": "/b", "readOnly": true}]));
    assert_eq!(overwritten("volumeMounts", mounts.clone(), json!([{}, {}])), mounts);
    widget(json!([{"w": 1}])).only_drops(&[replace("/spec/0", json!({}))], &["/spec/0/w"]);
}

#[test]
fn items_with_no_identity_can_be_changed_but_not_lost() {
    let trial = widget(json!({"l": [{"w": 1}, {"w": 2}]}));
    trial.has_own_effect(&[replace("/spec/l/0/w", json!(2)), replace("/spec/l/1/w", json!(3))]);
    trial.has_own_effect(&[replace("/spec/l/0", json!({"w": 5}))]);
    trial.has_own_effect(&[replace("/spec/l", json!([{"w": 1}, {"w": 5}]))]);
    trial.only_drops(&[replace("/spec/l/0/w", json!(2)), remove("/spec/l/1")], &["/spec/l/0"]);
    let swapped = trial.spec(&[remove("/spec/l/1"), add("/spec/l/-", json!({"w": 3}))]);
    assert_eq!(swapped["l"], json!([{"w": 1}, {"w": 2}, {"w": 3}]));
}

#[test]
fn lists_within_lists_are_followed_too() {
    let trial = widget(json!({"l": [[1, 2], [3, 4], 5]}));
    trial.has_own_effect(&[replace("/spec/l", json!([[1, 2], [3, 9, 10], 6]))]);
    trial.only_drops(&[replace("/spec/l", json!([[3, 4], 5]))], &["/spec/l/0"]);
    trial.only_drops(&[replace("/spec/l", json!([[1], [3, 4], 5]))], &["/spec/l/0"]);
    trial.only_drops(&[remove("/spec/l/1/0")], &["/spec/l/1"]);
    let spec = trial.spec(&[remove("/spec/l/0"), replace("/spec/l/0/0", json!(0))]);
    assert_eq!(spec["l"], json!([[1, 2], [0, 4], 5]));
}

#[test]
fn the_schemas_list_keys_outrank_a_name() {
    let schema = crate::schema::tests::widget();
    let given = widget(json!({"routes": [{"name": "r", "zone": "a", "tier": "web", "future": 1}]}));
    let ops =
        [replace("/spec/routes", json!([{"name": "r", "zone": "b"}, {"name": "s", "zone": "a"}]))];
    assert_eq!(given.spec(&ops)["routes"][0]["future"], 1);
    assert_eq!(
        Trial { schema: Some(&schema), ..given }.spec(&ops)["routes"],
        json!([{"name": "r", "zone": "b"}, {"name": "s", "zone": "a", "tier": "web", "future": 1}])
    );
}

#[test]
fn an_item_that_keeps_its_name_can_take_anothers_number_or_path() {
    let port = |name, number: u16| json!({"name": name, "containerPort": number});
    let mount = json!({"name": "a", "mountPath": "/x", "subPath": "s"});
    let trial =
        widget(json!({"ports": [port("http", 80), port("metrics", 81)], "mounts": [mount]}));
    trial.has_own_effect(&[
        replace("/spec/ports/0/containerPort", json!(81)),
        replace("/spec/ports/1/containerPort", json!(82)),
    ]);
    trial.has_own_effect(&[replace("/spec/ports", json!([port("http", 81), port("metrics", 82)]))]);
    let other = json!({"name": "b", "mountPath": "/x"});
    trial.has_own_effect(&[
        replace("/spec/mounts/0/mountPath", json!("/y")),
        add("/spec/mounts/-", other),
    ]);
}
