//! The parts of a ConstraintTemplate that become a module.

use serde::Deserialize;
use serde_json::Value;

use crate::offline::{import::error::PolicyError, manifest::text};

pub(super) struct Template {
    /// The module's file name.
    pub module: String,
    pub package: String,
    /// Its Rego, and then its libraries.
    pub sources: Vec<String>,
    pub is_v1: bool,
    /// The JSON of the kinds that it says must be synced.
    pub requires: String,
    schema: Value,
}

#[derive(Deserialize)]
struct Rego {
    rego: String,
    libs: Option<Vec<String>>,
    version: Option<String>,
}

impl Template {
    pub fn read(template: &Value) -> Result<Self, PolicyError> {
        let kind = text(template, "/spec/crd/spec/names/kind");
        if !kind.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(PolicyError::Invalid(format!("{kind:?} cannot name a kind")));
        }
        let target = &template["spec"]["targets"][0];
        let engines = target["code"].as_array().into_iter().flatten();
        let code = engines.filter(|it| it["engine"] == "Rego").map(|it| &it["source"]);
        let Some(source) = code.chain([target]).find(|source| !text(source, "/rego").is_empty())
        else {
            let why = "its template has no Rego. CEL runs in Kubernetes' ValidatingAdmissionPolicy";
            return Err(PolicyError::Unsupported(why.into()));
        };
        let invalid =
            |why: &dyn std::fmt::Display| PolicyError::Invalid(format!("its template: {why}"));
        let Rego { rego, libs, version } = Rego::deserialize(source).map_err(|it| invalid(&it))?;
        let package = rego.lines().find_map(|line| {
            let mut words = line.split(|it: char| it.is_whitespace() || it == '#');
            words
                .find(|it| !it.is_empty())
                .filter(|it| *it == "package" && !line.trim().starts_with('#'))?;
            words.find(|it| !it.is_empty()).map(String::from)
        });
        let requires = "/metadata/annotations/metadata.gatekeeper.sh~1requires-sync-data";
        Ok(Self {
            module: format!("{}.wasm", kind.to_ascii_lowercase()),
            package: package.ok_or_else(|| invalid(&"the Rego has no `package`"))?,
            sources: [rego].into_iter().chain(libs.into_iter().flatten()).collect(),
            is_v1: version.as_deref() == Some("v1"),
            requires: text(template, requires).trim().trim_matches('"').into(),
            schema: template["spec"]["crd"]["spec"]["validation"]["openAPIV3Schema"].clone(),
        })
    }

    /// Fills in what the API server would have, from the template's schema.
    pub fn with_defaults(&self, parameters: Option<Value>) -> Option<Value> {
        let mut parameters = parameters.or_else(|| self.schema.get("default").cloned())?;
        add_defaults(&self.schema, &mut parameters);
        Some(parameters)
    }

    /// Pointers to the parameters that the template's schema has no place for.
    pub fn undeclared(&self, parameters: &Value) -> Vec<String> {
        undeclared(&self.schema, parameters)
    }
}

fn add_defaults(schema: &Value, value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| add_defaults(&schema["items"], it)),
        Value::Object(members) => {
            for (key, property) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) = property.get("default") {
                    members.entry(key).or_insert_with(|| default.clone());
                }
            }
            for (key, member) in members {
                let own = schema["properties"].get(key);
                add_defaults(own.unwrap_or(&schema["additionalProperties"]), member);
            }
        }
        _ => {}
    }
}

fn undeclared(schema: &Value, value: &Value) -> Vec<String> {
    let beneath = |key: &dyn std::fmt::Display, schema, value| {
        Vec::from_iter(undeclared(schema, value).iter().map(|rest| format!("/{key}{rest}")))
    };
    let is_closed = schema["properties"].is_object()
        && schema["additionalProperties"].is_null()
        && schema["x-kubernetes-preserve-unknown-fields"] != true;
    let items = value.as_array().into_iter().flatten().enumerate();
    let in_items = items.flat_map(|(index, item)| beneath(&index, &schema["items"], item));
    let in_members =
        value.as_object().into_iter().flatten().flat_map(
            |(key, member)| match schema["properties"].get(key) {
                None if is_closed => vec![format!("/{key}")],
                own => beneath(key, own.unwrap_or(&schema["additionalProperties"]), member),
            },
        );
    in_items.chain(in_members).collect()
}
