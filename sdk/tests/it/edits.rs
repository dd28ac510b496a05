//! The patches that edits become.

use wadmit_sdk::testing::Test;
use wadmit_sdk::{Field, NoSettings, Value, allow, json};

use crate::{edited, patch};

#[test]
fn a_missing_map_is_created_with_its_first_key() {
    let set = |pod: Field| pod.annotations().get("a").set("b");
    assert_eq!(
        patch(json!({"metadata": {"name": "p"}}), set),
        json!([{"op": "add", "path": "/metadata/annotations", "value": {"a": "b"}}])
    );
    for empty in [json!(null), json!({})] {
        let (_, pod) = edited(&json!({"metadata": {"annotations": empty}}), set);
        assert_eq!(pod, json!({"metadata": {"annotations": {"a": "b"}}}));
    }
    assert_eq!(
        patch(json!({}), |object| object.at("spec.size").set_default(1)),
        json!([{"op": "add", "path": "/spec", "value": {"size": 1}}])
    );
}

#[test]
fn a_key_is_added_beside_the_others_and_escaped() {
    for (key, segment) in [
        ("a", "a"),
        ("example.com/role", "example.com~1role"),
        ("a~/b", "a~0~1b"),
        ("\"\n", "\"\n"),
        ("0", "0"),
    ] {
        assert_eq!(
            patch(json!({"data": {"keep": "1"}}), |object| object.get("data").get(key).set("b")),
            json!([{"op": "add", "path": format!("/data/{segment}"), "value": "b"}])
        );
    }
}

#[test]
fn edits_that_leave_the_object_as_it_was_record_nothing() {
    let review = r#"{"operation": "CREATE", "object": {"a": "\u003c", "n": 1, "map": { "y": [1], "x": null }, "list": [{}]}}"#;
    let outcome = Test::review(review).run(|request, _: &NoSettings| {
        let object = request.object();
        object.get("a").set("<")?;
        object.get("n").set(2)?;
        object.get("n").set(1.0)?;
        object.get("map").set(json!({"y": [1]}))?;
        object.at("absent.deeper").remove()?;
        object.at("absent.other").set(None::<u8>)?;
        object.get("list").push(1)?.remove()?;
        allow()
    });
    assert_eq!(outcome.answer(), r#"{"allowed":true}"#);
}

#[test]
fn removing_items_in_ascending_order_hits_the_right_ones() {
    let volumes = json!({"volumes": [{"name": "h1", "hostPath": {}}, {"name": "h2", "hostPath": {}}, {"name": "keep"}]});
    let (_, object) = edited(&volumes, |spec| {
        spec.get("volumes")
            .items()
            .filter(|volume| volume.get("hostPath").exists())
            .try_for_each(Field::remove)
    });
    assert_eq!(object, json!({"volumes": [{"name": "keep"}]}));
}

#[test]
fn a_field_keeps_to_its_item_when_another_is_put_in_front() {
    let ops = patch(json!({"volumes": [{"name": "tmp", "emptyDir": {}}]}), |spec| {
        let limit = spec.get("volumes").item("tmp").at("emptyDir.sizeLimit");
        spec.get("volumes").insert(0, json!({"name": "secret"}))?;
        limit.set("1Gi")
    });
    let expected = json!([
        {"op": "add", "path": "/volumes/0", "value": {"name": "secret"}},
        {"op": "add", "path": "/volumes/1/emptyDir/sizeLimit", "value": "1Gi"},
    ]);
    assert_eq!(ops, expected);
}

#[test]
fn an_item_wanted_twice_is_added_once() {
    let (_, object) = edited(&json!({}), |object| {
        let (one, other) = (object.get("env").item("A"), object.get("env").item("A"));
        one.set(json!({"value": "1"}))?;
        other.get("more").set(true)
    });
    assert_eq!(object, json!({"env": [{"name": "A", "value": "1", "more": true}]}));
}

#[test]
fn a_list_of_plain_values_is_written_with_one_replace() {
    let replaced = |value| json!([{"op": "replace", "path": "/args", "value": value}]);
    let args = || json!({"args": ["a", "b"]});
    assert_eq!(patch(args(), |c| c.get("args").get(0).remove()), replaced(json!(["b"])));
    assert_eq!(patch(args(), |c| c.get("args").get(1).set("c")), replaced(json!(["a", "c"])));
    assert_eq!(
        patch(args(), |c| c.get("args").push("c").map(drop)),
        replaced(json!(["a", "b", "c"]))
    );
}

#[test]
fn numbers_pass_through_exactly() {
    let review = r#"{"operation":"CREATE","object":{"big":123456789012345678901234567890.10,"n":9007199254740992}}"#;
    let outcome = Test::review(review).run(|request, _: &NoSettings| {
        let object = request.object();
        object.get("copy").set(object.get("big"))?;
        object.edit(|all: &mut Value| all["n"] = json!(9007199254740993u64))?;
        allow()
    });
    let ops = r#"{"op":"add","path":"/copy","value":123456789012345678901234567890.10},{"op":"replace","path":"/n","value":9007199254740993}"#;
    assert_eq!(outcome.answer(), format!(r#"{{"allowed":true,"patch":[{ops}]}}"#));
}

#[test]
fn a_thousand_levels_are_read_edited_and_copied_on_a_small_stack() {
    let nested = |leaf| format!("{}{leaf}{}", r#"{"a":"#.repeat(998), "}".repeat(998));
    let test = Test::review(&format!(r#"{{"operation":"CREATE","object":{}}}"#, nested("1")));
    let work = move || {
        let outcome = test.run_once(|request, _: &NoSettings| {
            let object = request.object();
            let leaf = (0..998).fold(object, |field, _| field.get("a"));
            leaf.set(leaf.i64().unwrap() + 1)?;
            assert_eq!(object.json().unwrap(), nested("2"));
            object.get("b").set(object.get("a"))?;
            assert_eq!(object.get("a"), object.get("b"));
            assert!(
                object.read::<std::collections::BTreeMap<String, serde::de::IgnoredAny>>().is_ok()
            );
            allow()
        });
        let op = format!(r#"{{"op":"replace","path":"{}","value":2}}"#, "/a".repeat(998));
        assert!(outcome.answer().contains(&op));
    };
    std::thread::Builder::new().stack_size(64 * 1024).spawn(work).unwrap().join().unwrap();
}

#[test]
fn only_what_is_read_is_copied() {
    let ballast = "x".repeat(100_000);
    let pod = json!({
        "kind": "Pod",
        "metadata": {"annotations": {"ballast": ballast}},
        "spec": {"containers": [{"name": "app", "image": "a", "args": [ballast]}]},
    });
    let outcome = Test::create(pod).run(|request, _: &NoSettings| {
        let pod = request.object();
        pod.annotations().get("a").set("b")?;
        pod.at("spec.securityContext.runAsUser").set(1)?;
        pod.containers().try_for_each(|container| container.get("image").set("b"))?;
        allow()
    });
    assert_eq!(outcome.patch().as_array().unwrap().len(), 3);
    assert!(outcome.bytes_read() < 100, "{}", outcome.bytes_read());
}

#[test]
fn a_large_map_with_numbers_for_keys_is_not_taken_for_a_list() {
    let request = Test::create(json!({"data": {"0": "x".repeat(1000), "a": "1"}})).request();
    let data = request.object().get("data");
    assert_eq!(data.items().len(), 0);
    assert_eq!(data.entries().map(|(key, _)| key).collect::<Vec<_>>(), ["0", "a"]);
}

#[test]
fn an_impossible_edit_is_an_error_with_its_cause_and_place() {
    let request = Test::update(json!({"n": 1}), json!({"n": 1, "list": []})).request();
    let object = request.object();
    for (result, message) in [
        (object.at("n.deeper").set(1), "cannot edit /object/n/deeper: /object/n is not a map"),
        (object.get("n").push(1).map(drop), "cannot edit /object/n: /object/n is not a list"),
        (object.at("list.key").set(1), "/object/list is not a map"),
        (object.get("list").get(0).set(1), "/object/list has no such item"),
        (request.old_object().get("n").remove(), "only the object under review can be edited"),
        (
            object.get("n").edit(|_: &mut String| ()),
            "cannot read /object/n: invalid type: integer `1`, expected a string (at",
        ),
    ] {
        let error = result.unwrap_err().to_string();
        assert!(error.contains(message) && error.contains(file!()), "{error}");
    }
    assert_eq!(object.read::<Value>().unwrap(), json!({"n": 1, "list": []}));
}

#[test]
fn a_variable_is_extended_once_and_never_beside_value_from() {
    let variable = |key: &str, value: Value| json!([{"name": "JAVA_TOOL_OPTIONS", key: value}]);
    for (env, expected) in [
        (json!(null), variable("value", json!("-javaagent:/a.jar"))),
        (variable("value", json!("-Xmx1g")), variable("value", json!("-Xmx1g -javaagent:/a.jar"))),
        (variable("valueFrom", json!({})), variable("valueFrom", json!({}))),
    ] {
        let outcome = Test::create(json!({ "env": env })).run(|request, _: &NoSettings| {
            request.object().extend_env("JAVA_TOOL_OPTIONS", " ", "-javaagent:/a.jar")?;
            allow()
        });
        assert_eq!(outcome.object()["env"], expected);
    }
}
