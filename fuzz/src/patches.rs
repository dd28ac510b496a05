//! The guard: whatever it sends applies, and loses nothing.

use arbitrary::{Result, Unstructured};
use serde_json::{Value, json};
use wadmit_core::{
    guard::{
        self, Context, PointerSet, Proposal,
        oracle::{add, applied, positional, replace, survives},
    },
    json::Document,
    review::Request,
    schema::{OpenApi, Schema, defined_by},
};

pub(crate) fn request(object: &Value, old: &Value, subresource: &str) -> Request {
    let operation = if old.is_object() { "UPDATE" } else { "CREATE" };
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "1", "operation": operation, "subResource": subresource,
        "object": object, "oldObject": old.as_object(),
    }});
    Request::parse(review.to_string().into_bytes()).unwrap()
}

/// The guarded object, or `None` for a bad patch.
pub(crate) fn guarded(request: &Request, patch: &Value, allow: &[String]) -> Option<Value> {
    guarded_in(Context { request, schema: None, minor: None }, patch, allow)
}

fn guarded_in(context: Context<'_>, patch: &Value, allow: &[String]) -> Option<Value> {
    let (object, patch) =
        (context.request.object().unwrap(), Document::parse(patch.to_string()).unwrap());
    let allow_remove = &PointerSet::new(allow);
    let proposal = Proposal {
        write_object: true,
        context,
        object,
        patch: patch.root(),
        omits_zeros: false,
        validating: false,
        allow_remove,
        allow_invalid: &PointerSet::default(),
        may_be_repaired: false,
    };
    let given: Value = object.decode().unwrap();
    let guarded = guard::guard(proposal).ok()?;
    assert!(guarded.dropped.iter().all(|pointer| given.pointer(pointer).is_some()));
    let Some(change) = guarded.change else { return Some(given) };

    let read = |text: &str| Document::parse(text).unwrap().root().decode::<Value>().unwrap();
    let (result, sent) = (read(&change.object), read(&change.patch));
    let sent = sent.as_array().unwrap();
    assert_eq!(applied(&given, sent).as_ref(), Some(&result));
    if allow.is_empty() {
        assert!(sent.iter().all(|op| op["op"] == "add" || op["op"] == "replace"));
        // The oracle tries every way to match items, which only a small object leaves time for.
        assert!(widest(&result) > 8 || survives(&given, &result), "{given}\n{result}");
    }
    Some(result)
}

fn widest(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(widest).fold(items.len(), usize::max),
        Value::Object(map) => map.values().map(widest).max().unwrap_or(0),
        _ => 0,
    }
}

fn has_null(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_null),
        Value::Object(map) => map.values().any(has_null),
        other => other.is_null(),
    }
}

/// A case as text: `object`, `patch`, and maybe `allowRemove`, and `subresource` for an update.
pub fn guard(input: &[u8]) {
    let Ok(case) = serde_json::from_slice::<Value>(input) else { return };
    if case["object"].is_object() {
        let allow: Vec<_> = serde_json::from_value(case["allowRemove"].clone()).unwrap_or_default();
        let subresource = case["subresource"].as_str();
        let old = subresource.map_or(&Value::Null, |_| &case["object"]);
        guarded(&request(&case["object"], old, subresource.unwrap_or("")), &case["patch"], &allow);
    }
}

/// An `object` of a real kind with a `patch`, or an object from the differential test, all of which is
/// then the plugin's work. The verdict is the same however the change is written.
pub fn kinds(input: &[u8]) {
    let Ok(Value::Object(mut case)) = serde_json::from_slice(input) else { return };
    let (test, case) = (case.remove("test").unwrap_or_default(), Value::from(case));
    let (mut given, mut wanted) = (case["object"].clone(), case.clone());
    if let Some(patch) = case["patch"].as_array().filter(|_| given.is_object()) {
        wanted = applied(&given, patch).unwrap_or_default();
    } else {
        given = json!({"apiVersion": case["apiVersion"], "kind": case["kind"]});
        json_patch::merge(&mut wanted, test.get("change").unwrap_or(&json!({})));
    }
    let old = match (&case["operation"], test.is_object() && test["only"] != "CREATE") {
        (_, true) => &case,
        (operation, _) if operation == "UPDATE" => &given,
        _ => &Value::Null,
    };
    let request = request(&given, old, test["subresource"].as_str().unwrap_or(""));
    let context =
        Context { request: &request, schema: None, minor: Some(30 + input.len() as u32 % 5) };
    let [whole, by_parts] = [vec![replace("", wanted.clone())], positional(&given, &wanted)]
        .map(|ops| guarded_in(context, &json!(ops), &[String::new()]));
    // A null is a removal in an item that was edited, and a value in one that was replaced.
    if wanted.is_object() && !has_null(&wanted) {
        assert_eq!(whole, by_parts);
    }
}

/// An OpenAPI document with a `patch`, or a field's `schema` with values as in `schema-cases.yaml`.
pub fn schema(input: &[u8]) {
    let Ok(case) = serde_json::from_slice::<Value>(input) else { return };
    let document = Document::parse(case.to_string()).unwrap();
    let request = request(&json!({"spec": {"l": [{"k": 1}]}}), &Value::Null, "");
    for (_, schema) in OpenApi::new(document.root()).kinds("g", "v1") {
        let context = Context { request: &request, schema: Some(&schema), minor: None };
        guarded_in(context, &case["patch"], &[]);
    }
    let schema = with_spec(&case["schema"]);
    for key in ["valid", "invalid", "pruned", "unknown"] {
        for value in case[key].as_array().into_iter().flatten() {
            is_accepted(&schema, value, &case["stored"]);
        }
    }
}

/// A custom resource's schema.
pub(crate) fn with_spec(spec: &Value) -> Schema {
    let root = json!({"type": "object", "properties": {"spec": spec}});
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "spec": {"group": "g", "names": {"kind": "K"}, "versions": [{"name": "v1", "schema": {"openAPIV3Schema": root}}]},
    });
    defined_by(Document::parse(definition.to_string()).unwrap().root()).next().unwrap().1
}

/// Whether a plugin may write this `spec`, in an update of `stored` unless that is null.
pub(crate) fn is_accepted(schema: &Schema, spec: &Value, stored: &Value) -> bool {
    let old = if stored.is_null() { Value::Null } else { json!({"spec": stored}) };
    let request = request(&json!({"apiVersion": "g/v1", "kind": "K"}), &old, "");
    let context = Context { request: &request, schema: Some(schema), minor: None };
    guarded_in(context, &json!([add("/spec", spec.clone())]), &[]).is_some()
}

/// Two objects built from the bytes, so that every input reaches the matching of list items.
pub fn merge(input: &[u8]) {
    let mut bytes = Unstructured::new(input);
    let [Ok(given), Ok(wanted)] = [(); 2].map(|()| value(&mut bytes, 4)) else { return };
    let [given, wanted] = [given, wanted].map(|spec| json!({"spec": spec}));
    let request = request(&given, &Value::Null, "");
    for ops in [vec![replace("", wanted.clone())], positional(&given, &wanted)] {
        guarded(&request, &json!(ops), &[]).expect("the patch applies");
        let free = guarded(&request, &json!(ops), &["/spec".into()]).expect("the patch applies");
        assert!(free == wanted || has_null(&wanted));
    }
    let after = Document::parse(wanted.to_string()).unwrap();
    let diff = guard::diff(request.object().unwrap(), after.root(), None);
    let ops: Vec<_> = diff.map(|patch| serde_json::from_str(&patch).unwrap()).unwrap_or_default();
    assert_eq!(applied(&given, &ops), Some(wanted));
}

fn value(bytes: &mut Unstructured<'_>, depth: u8) -> Result<Value> {
    const KEYS: [&str; 12] = [
        "a",
        "b",
        "name",
        "key",
        "type",
        "operator",
        "value",
        "valueFrom",
        "tolerations",
        "finalizers",
        "ports",
        "port",
    ];
    let (kind, count) =
        (bytes.int_in_range(0..=if depth == 0 { 2 } else { 4 })?, bytes.int_in_range(0..=3)?);
    match kind {
        0 => Ok(count.into()),
        1 => Ok(["", "x", "y", "z"][count].into()),
        2 => Ok(Value::Null),
        3 => (0..count).map(|_| value(bytes, depth - 1)).collect(),
        _ => (0..count).map(|_| Ok((*bytes.choose(&KEYS)?, value(bytes, depth - 1)?))).collect(),
    }
}
