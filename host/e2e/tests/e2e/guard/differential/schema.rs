//! A kind's fields, from the API server's OpenAPI document and with none of the guard's code.

use serde_json::Value;

pub struct Field {
    /// Of a list's items and a map's values, that of the list or map.
    pub name: String,
    /// Such as `Container.ports[]`: the same wherever that type is used.
    pub id: String,
    pub form: Form,
    pub is_required: bool,
    pub choices: Vec<Value>,
    /// Its minimum and maximum, of value or length.
    pub bounds: Vec<i64>,
}

pub enum Form {
    /// With the name of its type.
    Struct(String, Vec<Field>),
    Map(Box<Field>),
    List(Box<Field>),
    Bool,
    /// With the key of its `edges` in `values.yaml`.
    Plain(&'static str),
}

impl Field {
    /// `None` if the document does not have the object's kind.
    pub fn of(document: &Value, object: &Value) -> Option<Self> {
        let components = &document["components"]["schemas"];
        let kind = object["kind"].as_str().unwrap();
        let version = object["apiVersion"].as_str().unwrap().rsplit('/').next().unwrap();
        let (_, schema) = components.as_object()?.iter().find(|(_, schema)| {
            let gvk = &schema["x-kubernetes-group-version-kind"][0];
            gvk["kind"] == kind && gvk["version"] == version
        })?;
        Some(Self::read(components, schema, "", kind.into()))
    }

    fn read(components: &Value, schema: &Value, name: &str, id: String) -> Self {
        let reference = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str());
        let component = reference.and_then(|it| it.rsplit('/').next());
        let schema = component.map_or(schema, |name| &components[name]);
        let type_name = component.and_then(|it| it.rsplit('.').next()).unwrap_or(&id);
        let inner = |key: &str, suffix| {
            Box::new(Self::read(components, &schema[key], name, format!("{id}{suffix}")))
        };
        let [declared, format] = ["type", "format"].map(|key| schema[key].as_str().unwrap_or(""));
        let form = match (declared, format, schema["properties"].as_object()) {
            (.., Some(properties)) => {
                let required = schema["required"].as_array().cloned().unwrap_or_default();
                let fields = properties.iter().map(|(name, schema)| Self {
                    is_required: required.iter().any(|it| it == name),
                    ..Self::read(components, schema, name, format!("{type_name}.{name}"))
                });
                Form::Struct(type_name.into(), fields.collect())
            }
            _ if type_name == "Quantity" => Form::Plain("quantity"),
            _ if format == "int-or-string" || schema["x-kubernetes-int-or-string"] == true => {
                Form::Plain("intOrString")
            }
            ("object", ..) => Form::Map(inner("additionalProperties", "{}")),
            ("array", ..) => Form::List(inner("items", "[]")),
            ("boolean", ..) => Form::Bool,
            ("integer", ..) => Form::Plain("integer"),
            ("number", ..) => Form::Plain("number"),
            ("string", "date-time", _) => Form::Plain("time"),
            ("string", "byte", _) => Form::Plain("bytes"),
            ("string", ..) => Form::Plain("text"),
            _ => Form::Plain("any"),
        };
        let bounds = ["minimum", "maximum", "minLength", "maxLength", "maxItems", "maxProperties"];
        Self {
            name: name.into(),
            choices: schema["enum"].as_array().cloned().unwrap_or_default(),
            bounds: bounds.iter().filter_map(|key| schema[key].as_i64()).collect(),
            is_required: false,
            form,
            id,
        }
    }

    /// Whether `value` and all in it have the types that the schema gives. A field may be null.
    pub fn has_types(&self, value: &Value) -> bool {
        let is_time = |text: &str| text.contains('T') && text.parse::<jiff::Timestamp>().is_ok();
        match (&self.form, value) {
            (_, Value::Null) | (Form::Bool, Value::Bool(_)) | (Form::Plain("any"), _) => true,
            (Form::Struct(_, fields), Value::Object(_)) => {
                fields.iter().all(|field| field.has_types(&value[&field.name]))
            }
            (Form::Map(rest), Value::Object(map)) => map.values().all(|it| rest.has_types(it)),
            (Form::List(item), Value::Array(items)) => {
                items.iter().all(|it| !it.is_null() && item.has_types(it))
            }
            (Form::Plain("time"), Value::String(text)) => is_time(text),
            (Form::Plain("text" | "bytes" | "quantity" | "intOrString"), Value::String(_)) => true,
            (Form::Plain("integer" | "intOrString"), Value::Number(number)) => number.is_i64(),
            (Form::Plain("number" | "quantity"), Value::Number(_)) => true,
            _ => false,
        }
    }

    /// Fields with the same answer can hold each other's values.
    pub fn family(&self) -> &str {
        if let Form::Struct(name, _) = &self.form { name } else { &self.id }
    }
}
