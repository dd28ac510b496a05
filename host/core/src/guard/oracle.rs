//! Making patches and judging their results, with none of the guard's own code.
//!
//! The `testing` feature gives it to the end-to-end tests and the fuzz targets.

use fastrand::Rng;
use serde_json::{Value, json};

pub fn add(path: &str, value: Value) -> Value {
    json!({"op": "add", "path": path, "value": value})
}

pub fn replace(path: &str, value: Value) -> Value {
    json!({"op": "replace", "path": path, "value": value})
}

pub fn remove(path: &str) -> Value {
    json!({"op": "remove", "path": path})
}

pub fn shift(from: &str, path: &str) -> Value {
    json!({"op": "move", "from": from, "path": path})
}

pub fn copy(from: &str, path: &str) -> Value {
    json!({"op": "copy", "from": from, "path": path})
}

/// What the oracle makes of `patch`; `None` if it does not apply.
pub fn applied(object: &Value, patch: &[Value]) -> Option<Value> {
    let patch: json_patch::Patch = serde_json::from_value(patch.into()).ok()?;
    let mut object = object.clone();
    json_patch::patch_unsafe(&mut object, &patch).ok().map(|()| object)
}

/// Whether every key and item of `given` has one of its own in `kept`.
pub fn survives(given: &Value, kept: &Value) -> bool {
    fn assign(given: &[Value], free: &mut Vec<&Value>) -> bool {
        let Some((first, rest)) = given.split_first() else { return true };
        (0..free.len()).any(|index| {
            let taken = free.remove(index);
            let fits = survives(first, taken) && assign(rest, free);
            free.insert(index, taken);
            fits
        })
    }
    let is_container = |value: &Value| value.is_object() || value.is_array();
    match given {
        Value::Null => true,
        _ if kept.is_null() => false,
        Value::Object(map) => {
            map.iter().all(|(key, old)| kept.get(key).is_some_and(|new| survives(old, new)))
        }
        Value::Array(items) if items.iter().any(is_container) => {
            kept.as_array().is_some_and(|kept| assign(items, &mut kept.iter().collect()))
        }
        Value::Array(items) => items.len() <= kept.as_array().map_or(0, Vec::len),
        _ => true,
    }
}

/// Takes things out of `value` as a plugin whose types lack them would. Names stay.
pub fn forget(random: &mut Rng, value: &mut Value) {
    match value {
        Value::Object(map) => {
            map.retain(|key, _| key == "name" || random.u8(..4) > 0);
            map.values_mut().for_each(|child| forget(random, child));
        }
        Value::Array(items) => {
            items.retain(|_| random.u8(..4) > 0);
            items.iter_mut().for_each(|child| forget(random, child));
        }
        _ => {}
    }
}

/// The pointer of every value beneath `/spec` and in the labels.
pub fn pointers(object: &Value) -> Vec<String> {
    fn walk(value: &Value, at: &str, all: &mut Vec<String>) {
        let keys = value.as_object().into_iter().flatten().map(|(key, child)| (key.clone(), child));
        let items = value.as_array().into_iter().flatten().enumerate();
        for (key, child) in keys.chain(items.map(|(index, child)| (index.to_string(), child))) {
            let at = format!("{at}/{}", key.replace('~', "~0").replace('/', "~1"));
            walk(child, &at, all);
            all.push(at);
        }
    }
    let mut all = Vec::new();
    walk(&object["spec"], "/spec", &mut all);
    walk(&object["metadata"]["labels"], "/metadata/labels", &mut all);
    all
}

pub fn parent(pointer: &str) -> &str {
    pointer.rsplit_once('/').unwrap().0
}

/// Up to six operations that `next` makes up for the object as it then is, and that apply.
pub fn patch(
    random: &mut Rng,
    object: &Value,
    mut next: impl FnMut(&mut Rng, &Value, &str) -> Option<Value>,
) -> (Vec<Value>, Value) {
    let (mut ops, mut object) = (Vec::new(), object.clone());
    for _ in 0..random.usize(1..7) {
        let op = random.choice(pointers(&object)).and_then(|at| next(random, &object, &at));
        if let Some(after) = op.as_ref().and_then(|op| applied(&object, std::slice::from_ref(op))) {
            object = after;
            ops.extend(op);
        }
    }
    (ops, object)
}

/// The patch of a library that compares lists by position.
pub fn positional(given: &Value, wanted: &Value) -> Vec<Value> {
    json_patch::diff(given, wanted).iter().map(|op| json!(op)).collect()
}
