//! The part of JSON Schema that our formats use, with messages that say what to write instead.

use serde_json::Value;

use super::field::Field;
use crate::yaml;

pub(super) fn check(field: &Field<'_>, schema: &Value, root: &Value) {
    if let Some(target) = schema["$ref"].as_str() {
        let target = root.pointer(&target[1..]).expect("a built-in schema's references resolve");
        return check(field, target, root);
    }
    let types = texts(&schema["type"]);
    if !types.is_empty() && !types.iter().any(|name| has_type(field.value, name)) {
        return field.problem(wrong_type(field.value, &types, schema));
    }
    if schema["enum"].as_array().is_some_and(|choices| !choices.contains(field.value)) {
        return field.problem(wrong_choice(field.value, &schema["enum"]));
    }
    match field.value {
        Value::Object(_) => check_map(field, schema, root),
        Value::Array(items) => {
            if schema["minItems"].as_u64().is_some_and(|least| (items.len() as u64) < least) {
                field.problem("must not be empty");
            }
            if let Some(most) =
                schema["maxItems"].as_u64().filter(|&most| items.len() as u64 > most)
            {
                field.problem(format!("may have at most {most} items"));
            }
            if let Some(of) = schema.get("items") {
                field.items().iter().for_each(|item| check(item, of, root));
            }
        }
        Value::Number(number) => {
            let (least, most) = (&schema["minimum"], &schema["maximum"]);
            if least.is_number() && !(least.as_f64()..=most.as_f64()).contains(&number.as_f64()) {
                field.problem(format!("must be from {least} to {most}"));
            }
        }
        _ => {}
    }
}

fn check_map(field: &Field<'_>, schema: &Value, root: &Value) {
    let known: Vec<&str> =
        schema["properties"].as_object().into_iter().flatten().map(|(key, _)| &**key).collect();
    let required = texts(&schema["required"]);
    let mut misspelt = Vec::new();
    for (key, entry) in field.entries() {
        match (schema["properties"].get(key), &schema["additionalProperties"]) {
            // A key whose lines are all commented out is null, and Kubernetes takes that as absent.
            (Some(of), _)
                if !entry.is_set() && !required.contains(&key) && of["minItems"].is_null() => {}
            (Some(of), _) | (None, of @ Value::Object(_)) => check(&entry, of, root),
            (None, Value::Bool(false)) => {
                let meant = nearest(key, known.iter().copied());
                misspelt.extend(meant);
                entry.problem(unknown_key(key, meant, &known, root));
            }
            (None, _) => {}
        }
    }
    for key in required {
        if field.value.get(key).is_none() && !misspelt.contains(&key) {
            field.problem(format!("`{key}` is missing"));
        }
    }
}

fn unknown_key(key: &str, meant: Option<&str>, known: &[&str], root: &Value) -> String {
    if key.contains('\u{a0}') {
        return "has a no-break space, as web pages do: retype the line's spaces".into();
    }
    let definitions = root["definitions"].as_object().into_iter().flatten();
    let mut homes = definitions.filter(|(_, of)| of["properties"].get(key).is_some());
    let keys = known.join(", ");
    match (meant, homes.next()) {
        (Some(meant), None) => format!("unknown key; did you mean `{meant}`?"),
        (Some(meant), Some((home, _))) => {
            format!("unknown key here, though `{home}` has it; did you mean `{meant}`?")
        }
        (None, Some((home, _))) => {
            format!(
                "unknown key here, though `{home}` has it: check the indentation. The keys here are {keys}"
            )
        }
        (None, None) => format!("unknown key; the keys here are {keys}"),
    }
}

/// The choice that `text` is most likely a slip for, if any is close.
pub fn nearest<'a>(text: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let fold = |text: &str| text.to_lowercase().replace(['_', '-'], "");
    let text = fold(text);
    let scored = choices.into_iter().map(|choice| {
        let folded = fold(choice);
        let edits = strsim::normalized_damerau_levenshtein(&text, &folded);
        // `timeout` for `timeoutSeconds` is many edits, but a plain slip.
        let is_part = text.len() > 3 && (folded.contains(&text) || text.contains(&folded));
        (if is_part { edits.max(0.6) } else { edits }, choice)
    });
    let close = scored.filter(|(score, _)| *score >= 0.6);
    close.min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, choice)| choice)
}

/// A string, or the strings of a list.
fn texts(value: &Value) -> Vec<&str> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str).collect()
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

fn wrong_type(value: &Value, types: &[&str], schema: &Value) -> String {
    if schema["enum"].is_array() && !value.is_string() {
        return wrong_choice(value, &schema["enum"]);
    }
    let noun = |name: &&str| match *name {
        "object" => "a map",
        "array" => "a list",
        "string" => "text",
        "boolean" => "true or false",
        "integer" => "a whole number",
        "number" => "a number",
        _ => "null",
    };
    let wanted = types.iter().map(noun).collect::<Vec<_>>().join(" or ");
    let wants = |name| types.contains(&name);
    let hint = match value {
        Value::Null if wants("array") && schema["minItems"].is_null() => {
            ", but has no value; is the file cut short? For none, write []".to_owned()
        }
        Value::Null => ", but has no value".to_owned(),
        Value::Bool(_) | Value::Number(_) if wants("string") => {
            format!(", but YAML reads this as {value}; put quotes around it")
        }
        Value::String(_) if wants("array") => {
            format!("; write {}", yaml::inline(&vec![value.clone()].into()))
        }
        Value::String(_) if wants("boolean") || wants("integer") => {
            ", with no quotes or unit".to_owned()
        }
        Value::Object(_) if wants("array") => "; start each item with `- `".to_owned(),
        _ => String::new(),
    };
    format!("must be {wanted}{hint}")
}

fn wrong_choice(value: &Value, choices: &Value) -> String {
    let all: Vec<_> = choices.as_array().into_iter().flatten().map(yaml::inline).collect();
    let meant = value.as_str().and_then(|text| nearest(text, texts(choices)));
    let hint = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
    format!("must be {}, not {}{hint}", all.join(" or "), yaml::inline(value))
}
