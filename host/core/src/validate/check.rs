//! Checks a value against a schema, and rewrites it into the form that serde reads.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{field::Field, format::Format, hints, schema::texts};

/// The checked value, or if it is rejected the least one that serde reads in its place.
pub(super) fn or_placeholder(field: &Field<'_>, schema: &Value, root: &Value) -> Value {
    check(field, schema, root).unwrap_or_else(|| placeholder(schema))
}

fn placeholder(schema: &Value) -> Value {
    match texts(&schema["type"])[..] {
        _ if schema["enum"].is_array() => schema["enum"][0].clone(),
        ["string"] => json!(""),
        ["array"] => json!([]),
        ["boolean"] => json!(false),
        ["integer" | "number"] => json!(0),
        _ => {
            let required = texts(&schema["required"]).into_iter();
            required.map(|key| (key, placeholder(&schema["properties"][key]))).collect()
        }
    }
}

/// `None` if the value is rejected.
fn check(field: &Field<'_>, schema: &Value, root: &Value) -> Option<Value> {
    let (value, types) = (field.value, texts(&schema["type"]));
    if !types.is_empty() && !types.iter().any(|name| has_type(value, name)) {
        return field.reject(hints::wrong_type(value, &types, schema));
    }
    if schema["enum"].as_array().is_some_and(|choices| !choices.contains(value)) {
        return field.reject(hints::wrong_choice(value, &schema["enum"]));
    }
    match (value, texts(&schema["required"]).first()) {
        (Value::Object(_), _) => Some(map(field, schema, root).into()),
        (Value::Array(_), _) => Some(list(field, schema, root).into()),
        // Text in place of a map is short for the map with only its required key.
        (Value::String(_), Some(&key)) => {
            Some(json!({key: or_placeholder(field, &schema["properties"][key], root)}))
        }
        (Value::String(text), None) => formatted(field, text, schema),
        (Value::Number(number), _) => {
            let (least, most) = (&schema["minimum"], &schema["maximum"]);
            let below = least.is_number() && number.as_f64() < least.as_f64();
            if below || most.is_number() && number.as_f64() > most.as_f64() {
                return field.reject(format!("must be from {least} to {most}"));
            }
            formatted(field, &number.to_string(), schema)
        }
        (Value::Bool(_) | Value::Null, _) => Some(value.clone()),
    }
}

fn formatted(field: &Field<'_>, text: &str, schema: &Value) -> Option<Value> {
    let Some(format) = schema.get("format") else { return Some(field.value.clone()) };
    let format = Format::deserialize(format).expect("a schema's formats come from `Format`");
    format.parse(text).map_or_else(|why| field.reject(why.to_string()), Some)
}

fn list(field: &Field<'_>, schema: &Value, root: &Value) -> Vec<Value> {
    let items = field.items();
    if schema["minItems"].as_u64().is_some_and(|least| (items.len() as u64) < least) {
        field.problem("must not be empty");
    }
    if let Some(most) = schema["maxItems"].as_u64().filter(|&most| items.len() as u64 > most) {
        field.problem(format!("may have at most {most} items"));
    }
    items.iter().map(|item| or_placeholder(item, &schema["items"], root)).collect()
}

fn map(field: &Field<'_>, schema: &Value, root: &Value) -> Map<String, Value> {
    let known: Vec<&str> =
        schema["properties"].as_object().into_iter().flatten().map(|(key, _)| &**key).collect();
    let required = texts(&schema["required"]);
    let (mut checked, mut misspelt) = (Map::new(), Vec::new());
    for (key, entry) in field.entries() {
        if let Some(names) = schema.get("propertyNames") {
            formatted(&entry, key, names);
        }
        let value = match (schema["properties"].get(key), &schema["additionalProperties"]) {
            // A key whose lines are all commented out is null, and Kubernetes takes that as absent.
            (Some(of), _)
                if !entry.is_set() && !required.contains(&key) && of["minItems"].is_null() =>
            {
                None
            }
            (Some(of), _) | (None, of @ Value::Object(_)) => check(&entry, of, root),
            (None, Value::Bool(false)) => {
                let meant = hints::nearest(key, known.iter().copied());
                misspelt.extend(meant);
                entry.reject(hints::unknown_key(key, meant, &known, root))
            }
            (None, _) => Some(entry.value.clone()),
        };
        checked.extend(value.map(|value| (key.to_owned(), value)));
    }
    for key in required {
        if field.value.get(key).is_none() && !misspelt.contains(&key) {
            field.problem(format!("`{key}` is missing"));
        }
        checked.entry(key).or_insert_with(|| {
            field.get(key).mark_rejected();
            placeholder(&schema["properties"][key])
        });
    }
    checked
}

fn has_type(value: &Value, name: &str) -> bool {
    match name {
        "object" => value.is_object(),
        "array" => value.is_array(),
        "string" => value.is_string(),
        "boolean" => value.is_boolean(),
        "integer" => value.is_i64(),
        "number" => value.is_number(),
        _ => value.is_null(),
    }
}
