//! Messages that say what to write instead.

use serde_json::Value;

use super::schema::texts;
use crate::yaml;

pub(super) fn unknown_key(key: &str, meant: Option<&str>, known: &[&str], root: &Value) -> String {
    if key.contains('\u{a0}') {
        return "has a no-break space, as web pages do: retype the line's spaces".into();
    }
    let keys = known.join(", ");
    match (meant, home(key, root)) {
        (Some(meant), None) => format!("unknown key; did you mean `{meant}`?"),
        (Some(meant), Some(home)) => {
            format!("unknown key here, though `{home}` has it; did you mean `{meant}`?")
        }
        (None, Some(home)) => {
            format!(
                "unknown key here, though `{home}` has it: check the indentation. The keys here are {keys}"
            )
        }
        (None, None) => format!("unknown key; the keys here are {keys}"),
    }
}

/// The title of the first map beneath `schema` that has this key.
fn home<'a>(key: &str, schema: &'a Value) -> Option<&'a str> {
    schema.as_object()?.values().find_map(|inner| {
        inner["properties"].get(key).and(inner["title"].as_str()).or_else(|| home(key, inner))
    })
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

pub(super) fn wrong_type(value: &Value, types: &[&str], schema: &Value) -> String {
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

pub(super) fn wrong_choice(value: &Value, choices: &Value) -> String {
    let all: Vec<_> = choices.as_array().into_iter().flatten().map(yaml::inline).collect();
    let meant = value.as_str().and_then(|text| nearest(text, texts(choices)));
    let hint = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
    format!("must be {}, not {}{hint}", all.join(" or "), yaml::inline(value))
}
