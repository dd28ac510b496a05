//! Validation from a CRD's schema. An e2e test holds the same cases to a real API server.

use super::*;
use crate::{limits::THREAD_STACK_BYTES, schema, yaml};

fn defined(root: Value, subresources: Value) -> Schema {
    let version =
        json!({"name": "v1", "schema": {"openAPIV3Schema": root}, "subresources": subresources});
    let definition = document(&json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "spec": {"group": "example.com", "names": {"kind": "Widget"}, "versions": [version]},
    }));
    let mut schemas = Vec::from_iter(schema::defined_by(definition.root()));
    assert_eq!(schemas[0].0, ["example.com", "v1", "Widget"]);
    schemas.remove(0).1
}

fn map(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

/// With this schema for `spec.it`.
fn of_field(field: Value) -> Schema {
    defined(map(json!({"spec": map(json!({"it": field}))})), Value::Null)
}

fn ruled(mut schema: Value, rule: &str) -> Value {
    schema["x-kubernetes-validations"] = json!([{"rule": rule}]);
    schema
}

fn under(schema: &Schema, spec: Value) -> Trial<'_> {
    Trial { schema: Some(schema), ..widget(spec) }
}

#[test]
fn every_case_gets_its_verdict() {
    let file = include_bytes!("../../../../tests/data/schema-cases.yaml");
    let cases = yaml::parse(file).unwrap().remove(0).value;
    let mut wrong = Vec::new();
    for (name, case) in cases.as_object().unwrap() {
        let schema = of_field(case["schema"].clone());
        let trial = match case.get("stored") {
            Some(stored) => under(&schema, json!({"it": stored})).updating(),
            None => under(&schema, json!({})),
        };
        for verdict in ["valid", "invalid", "pruned", "unknown"] {
            for value in case[verdict].as_array().into_iter().flatten() {
                let refusal = trial.run(&json!([add("/spec/it", value.clone())])).err();
                if refusal.is_some() != matches!(verdict, "invalid" | "pruned") {
                    wrong.push(format!("{name}: {value} is {verdict}: {refusal:?}"));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_refusal_quotes_the_schema_and_never_the_object() {
    let rule = json!({"rule": "self\n  != 'a'", "message": "not a", "messageExpression": "self"});
    let schema =
        of_field(json!({"type": "string", "pattern": "^a", "x-kubernetes-validations": [rule]}));
    let refusal =
        |value| under(&schema, json!({})).run(&json!([add("/spec/it", value)])).unwrap_err();
    assert_eq!(
        refusal(json!("a")).to_string(),
        "/spec/it: the schema requires self != 'a' (not a)"
    );
    assert_eq!(
        refusal(json!("secret")).to_string(),
        "/spec/it: the schema requires a match for ^a"
    );
}

#[test]
fn only_a_fault_that_the_plugin_made_counts() {
    let field = map(json!({"a": {"type": "integer", "maximum": 1}, "b": {"type": "integer"}}));
    let schema = of_field(ruled(field, "self.a < self.b"));
    under(&schema, json!({"it": {"a": 5, "b": 0}})).has_own_effect(&[add("/spec/it/b", json!(1))]);
    let (trial, patch) =
        (under(&schema, json!({"it": {"a": 1, "b": 2}})), [add("/spec/it/b", json!(1))]);
    trial.fails(&patch, "/spec/it: the schema requires self.a < self.b");
    Trial { allow_invalid: vec!["/spec/it".into()], ..trial }.has_own_effect(&patch);
}

#[test]
fn an_allowed_removal_is_validated_after_defaults() {
    let mut field = map(json!({"a": {"type": "integer"}, "b": {"type": "integer", "default": 1}}));
    field["required"] = json!(["a", "b"]);
    let schema = of_field(field);
    let trial = under(&schema, json!({"it": {"a": 1, "b": 2}})).allowing(&["/spec/it/*"]);
    trial.has_own_effect(&[remove("/spec/it/b")]);
    trial.fails(&[remove("/spec/it/a")], "/spec/it/a: the schema requires this field");
}

#[test]
fn a_stored_value_may_be_put_back_from_the_version_that_ratchets() {
    let schema = of_field(json!({"type": "string", "maxLength": 3}));
    let mut trial = under(&schema, json!({"it": "long"})).updating();
    trial.object["spec"]["it"] = "a".into();
    let patch = [replace("/spec/it", json!("long"))];
    Trial { minor: Some(30), ..trial.clone() }.has_own_effect(&patch);
    Trial { minor: Some(29), ..trial }.fails(&patch, "3 or fewer characters");
}

#[test]
fn what_a_status_subresource_discards_is_not_judged() {
    let part = map(json!({"n": {"type": "integer", "minimum": 0}}));
    let root = ruled(map(json!({"spec": part, "status": part})), "self.status.n <= self.spec.n");
    let schema = defined(root.clone(), json!({"status": {}}));
    let mut trial = under(&schema, json!({"n": 5}));
    trial.object["status"] = json!({"n": 3});
    let trial = trial.updating();
    trial.judges([("/status/n", json!(-1), ""), ("/spec/n", json!(2), "self.status.n <=")]);
    Trial { subresource: "status", ..trial.clone() }.judges([
        ("/spec/n", json!(-1), ""),
        ("/status/n", json!(-1), "at least 0"),
        ("/status/n", json!(6), "self.status.n <="),
    ]);
    let whole = defined(root, Value::Null);
    Trial { schema: Some(&whole), ..trial }.judges([("/status/n", json!(-1), "at least 0")]);
}

#[test]
fn a_request_that_was_converted_is_checked_only_for_types() {
    let schema = of_field(json!({"type": "integer", "maximum": 1}));
    let trial = under(&schema, json!({}));
    trial.judges([("/spec/it", json!(2), "at most 1")]);
    Trial { asked_version: "v2", ..trial }
        .judges([("/spec/it", json!(2), ""), ("/spec/it", json!("2"), "an integer")]);
}

#[test]
fn a_rule_reads_the_name_unless_it_is_yet_to_be_generated() {
    let root = map(json!({"spec": map(json!({"it": {"type": "string"}}))}));
    let schema = defined(ruled(root, "self.metadata.name.startsWith(self.spec.it)"), Value::Null);
    let trial = under(&schema, json!({"it": ""}));
    trial.judges([("/spec/it", json!("w"), ""), ("/spec/it", json!("x"), "startsWith")]);
    under(&schema, json!({"it": "w"})).judges([
        ("/metadata/name", json!("x"), "startsWith"),
        ("/metadata/name", json!("w_"), "DNS name"),
        ("/metadata/labels", json!({"a": "b"}), ""),
        ("/metadata/labels", json!({"a": "b c"}), "a label's value"),
    ]);
    let generated = trial.with_metadata(json!({"name": null, "generateName": "w-"}));
    generated.has_own_effect(&[add("/spec/it", json!("w-b"))]);
}

#[test]
fn a_rule_or_pattern_that_would_cost_too_much_passes() {
    let list = json!({"type": "array", "items": {"type": "integer"}});
    let schema = of_field(ruled(list, "self.all(a, self.all(b, self.all(c, c >= 0))) && false"));
    under(&schema, json!({})).judges([
        ("/spec/it", (0..5).collect(), "the schema requires"),
        ("/spec/it", (0..5000).collect(), ""),
    ]);
    let schema = of_field(json!({"type": "string", "pattern": "[ab]{900}c"}));
    under(&schema, json!({})).judges([
        ("/spec/it", "a".repeat(100).into(), "a match for"),
        ("/spec/it", "a".repeat(1 << 20).into(), ""),
    ]);
}

/// Quadratic work would not end.
#[test]
fn a_repeat_is_found_in_a_long_list() {
    let schema = of_field(json!({
        "type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["id"],
        "items": map(json!({"id": {"type": "integer"}})),
    }));
    let items = Value::from_iter((0..10_000).map(|id| json!({"id": id})));
    let trial = under(&schema, json!({"it": items})).updating();
    trial.fails(&[add("/spec/it/-", json!({"id": 7}))], "items whose keys differ");
}

#[test]
fn deep_rules_and_values_take_bounded_stack_and_memory() {
    let test = || {
        let deep = (0..990).fold(json!(1), |inner, _| Value::Array(vec![inner]));
        let free = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let patch = json!([add("/spec/it", json!({"deep": deep}))]).to_string();
        for (depth, is_judged) in [(40, true), (2000, false)] {
            let rule = format!("self != self || 1{} == 0", " + 1".repeat(depth));
            let schema = of_field(ruled(free.clone(), &rule));
            let trial = under(&schema, json!({}));
            assert_eq!(trial.text(&trial.object.to_string(), &patch).is_err(), is_judged);
        }
        let doubling = format!("[self]{}.size() == 0", ".map(a, a + a)".repeat(40));
        let schema = of_field(ruled(json!({"type": "string"}), &doubling));
        under(&schema, json!({})).has_own_effect(&[add("/spec/it", json!("a"))]);
    };
    std::thread::Builder::new().stack_size(THREAD_STACK_BYTES).spawn(test).unwrap().join().unwrap();
}

#[test]
fn compiled_patterns_and_rules_count_towards_a_schemas_size_up_to_a_bound() {
    let bytes = |field| of_field(field).bytes();
    let text = json!({"type": "string"});
    assert!(bytes(ruled(text.clone(), "self.matches('a{900}')")) > bytes(text) + 10_000);
    let field = |n: usize| {
        (n.to_string(), json!({"type": "string", "pattern": format!("(a{{100}}){{100}}{n}")}))
    };
    let many = bytes(map((0..30).map(field).collect()));
    assert!((4 << 20..5 << 20).contains(&many), "{many}");
}
