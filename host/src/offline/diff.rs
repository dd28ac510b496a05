//! A change to an object, shown as a unified diff of its YAML.

use serde_json::Value;
use similar::TextDiff;
use wadmit_core::yaml;

const CONTEXT_LINES: usize = 3;

/// Each line starts with `-`, `+`, a space or `@@`, and ends in a newline.
pub fn unified(before: &Value, after: &Value) -> String {
    let (old, new) = (yaml::to_string(before), yaml::to_string(&in_order_of(before, after)));
    TextDiff::from_lines(&old, &new).unified_diff().context_radius(CONTEXT_LINES).to_string()
}

/// `value` with its keys in `model`'s order, since a key that moved has not changed.
fn in_order_of(model: &Value, value: &Value) -> Value {
    match (model, value) {
        (Value::Object(first), Value::Object(map)) => {
            let kept = first.keys().filter(|key| map.contains_key(*key));
            let added = map.keys().filter(|key| !first.contains_key(*key));
            kept.chain(added).map(|key| (key, in_order_of(&model[key], &map[key]))).collect()
        }
        (Value::Array(first), Value::Array(items)) => {
            let ordered = items.iter().enumerate().map(|(index, item)| {
                let named =
                    first.iter().find(|it| it["name"].is_string() && it["name"] == item["name"]);
                in_order_of(named.unwrap_or(&model[index]), item)
            });
            ordered.collect()
        }
        _ => value.clone(),
    }
}
