//! A type's JSON Schema.

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::Value;

/// All that `check` enforces, and the notes for editors.
const KEYWORDS: &str = "type enum format minimum maximum items minItems maxItems properties \
    required additionalProperties propertyNames $schema title description default";

/// In draft 7, which editors know best, and with no references.
///
/// A type's `title` is its name in the message for a key that is indented under the wrong one.
/// Describe an enum's variants on the field: a doc comment on one makes the schema a `oneOf`.
pub fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07()
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(RecursiveTransform(tidy));
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// Takes out what says more about Rust than about the file, such as an `Option`'s null.
fn tidy(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    let is_integer = schema.get("type").is_some_and(|names| texts(names).contains(&"integer"));
    schema.retain(|keyword, value| {
        assert!(KEYWORDS.split(' ').any(|known| known == keyword), "`{keyword}` is not enforced");
        match (keyword.as_str(), &mut *value) {
            ("default", Value::Null) => return false,
            ("default", Value::Array(items)) => return !items.is_empty(),
            ("format", _) => return !is_integer,
            ("enum", Value::Array(choices)) => choices.retain(|choice| !choice.is_null()),
            ("type", Value::Array(names)) => {
                names.retain(|name| name != "null");
                if let [only] = &names[..] {
                    *value = only.clone();
                }
            }
            _ => {}
        }
        true
    });
}

/// A keyword's string, or the strings of its list.
pub(super) fn texts(value: &Value) -> Vec<&str> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str).collect()
}
