//! The guard: whatever it sends applies, and loses nothing.

use arbitrary::{Result, Unstructured};
use serde_json::{Value, json};
use wadmit_core::{
    guard::{
        self, PointerSet, Proposal,
        oracle::{applied, positional, replace, survives},
    },
    json::Document,
    review::Request,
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
    let (object, patch) = (request.object().unwrap(), Document::parse(patch.to_string()).unwrap());
    let allow_remove = &PointerSet::new(allow);
    let proposal = Proposal {
        write_object: true,
        context: guard::Context { request, schema: None, minor: None },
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

/// Two objects built from the bytes, so that every input reaches the matching of list items.
pub fn merge(input: &[u8]) {
    let mut bytes = Unstructured::new(input);
    let [Ok(given), Ok(wanted)] = [(); 2].map(|()| value(&mut bytes, 4)) else { return };
    let [given, wanted] = [given, wanted].map(|spec| json!({"spec": spec}));
    let request = request(&given, &Value::Null, "");
    for ops in [vec![replace("", wanted.clone())], positional(&given, &wanted)] {
        guarded(&request, &json!(ops), &[]).expect("the patch applies");
        let free = guarded(&request, &json!(ops), &["/spec".into()]).expect("the patch applies");
        assert!(free == wanted || wanted.to_string().contains("null"));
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
