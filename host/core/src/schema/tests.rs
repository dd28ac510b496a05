//! Reading schemas. The integration tests do the same with a real server's.

use serde_json::{Value, json};

use super::*;
use crate::json::Document;

fn compile(group: &str, components: Value) -> Vec<(String, Schema)> {
    let document =
        Document::parse(json!({"components": {"schemas": components}}).to_string()).unwrap();
    OpenApi::new(document.root()).kinds(group, "v1").collect()
}

fn of_kind(group: &str, kind: &str, properties: Value) -> Value {
    let names = json!([{"group": group, "version": "v1", "kind": kind}]);
    json!({"type": "object", "properties": properties, "x-kubernetes-group-version-kind": names})
}

fn refer(name: &str) -> Value {
    json!({"allOf": [{"$ref": format!("#/components/schemas/{name}")}]})
}

/// A custom resource.
pub(crate) fn widget() -> Schema {
    let spec = json!({"type": "object", "properties": {
        "size": {"type": "integer"},
        "ratio": {"type": "number"},
        "on": {"type": "boolean", "default": true},
        "note": {"type": "string", "nullable": true},
        "port": {"x-kubernetes-int-or-string": true},
        "free": {"x-kubernetes-preserve-unknown-fields": true},
        "weights": {"type": "object", "additionalProperties": {"type": "integer"}},
        "tags": {"type": "array", "items": {"type": "string"}},
        "source": {"type": "object", "oneOf": [{"required": ["git"]}, {"required": ["bucket"]}]},
        "routes": {"type": "array", "x-kubernetes-list-map-keys": ["zone", "tier"], "items": {
            "type": "object", "properties": {"tier": {"type": "string", "default": "web"}},
        }},
    }});
    let components =
        json!({"com.example.v1.Widget": of_kind("example.com", "Widget", json!({"spec": spec}))});
    compile("example.com", components).remove(0).1
}

/// A built-in kind.
pub(crate) fn gadget() -> Schema {
    let (quantity, port) = (
        "io.k8s.apimachinery.pkg.api.resource.Quantity",
        "io.k8s.apimachinery.pkg.util.intstr.IntOrString",
    );
    let components = json!({
        "io.k8s.api.core.v1.Gadget": of_kind("", "Gadget", json!({"spec": refer("Spec")})),
        "io.k8s.api.core.v1.GadgetList": of_kind("", "GadgetList", json!({"items": {"type": "array"}})),
        "io.k8s.api.other.v1.Other": of_kind("other", "Other", json!({})),
        quantity: {"oneOf": [{"type": "string"}, {"type": "number"}]},
        "io.k8s.apimachinery.pkg.apis.meta.v1.MicroTime": {"type": "string", "format": "date-time"},
        port: {"format": "int-or-string"},
        "Spec": {"type": "object", "properties": {
            "small": {"type": "integer", "format": "int32"},
            "big": {"type": "integer", "format": "int64"},
            "bytes": {"type": "string", "format": "byte"},
            "at": {"type": "string", "format": "date-time"},
            "exactly": refer("io.k8s.apimachinery.pkg.apis.meta.v1.MicroTime"),
            "amount": refer(quantity),
            "port": refer(port),
            "parts": {"type": "array", "x-kubernetes-patch-merge-key": "label", "items": refer("Spec")},
        }},
    });
    let mut kinds = compile("", components);
    assert_eq!(kinds.len(), 1, "neither a list nor another group's kind is kept");
    kinds.remove(0).1
}

#[test]
fn a_type_that_contains_itself_is_held_once() {
    let schema = gadget();
    let spec = schema.root().field("spec").unwrap();
    let nested = spec.field("parts").and_then(Shape::item).unwrap();
    assert!(std::ptr::eq(spec.of, nested.of));
    assert_eq!(nested.field("amount").unwrap().expect(), Expect::Quantity);
}

#[test]
fn list_keys_come_from_either_extension_with_their_defaults() {
    let keys = |schema: &Schema, list| {
        let list = schema.root().field("spec").unwrap().field(list).unwrap();
        Vec::from_iter(list.list_keys().map(|(name, default)| format!("{name}={default}")))
    };
    assert_eq!(keys(&widget(), "routes"), ["zone=", "tier=web"]);
    assert_eq!(keys(&gadget(), "parts"), ["label="]);
    assert!(keys(&widget(), "tags").is_empty());
}

#[test]
fn what_cannot_be_understood_forbids_nothing() {
    let properties = json!({"a": refer("Missing"), "b": true, "c": {"type": 1}});
    let schema =
        compile("x.io", json!({"io.x.v1.X": of_kind("x.io", "X", properties)})).remove(0).1;
    for field in ["a", "b", "c"] {
        let shape = schema.root().field(field).unwrap();
        assert_eq!((shape.expect(), shape.refuses_null()), (Expect::Any, false));
    }
    assert!(compile("x.io", json!([])).is_empty());
}
