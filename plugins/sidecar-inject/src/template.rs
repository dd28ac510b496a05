//! Text that refers to the pod: `${pod.namespace}`, `${pod.labels.KEY}`, `${pod.annotations.KEY}`
//! and `${owner.name}`, each with an optional `:-default`.

use serde::Deserialize;
use wadmit_sdk::{Field, Owner, Value};

/// What references are looked up in.
pub struct Scope<'r> {
    pub namespace: Option<&'r str>,
    pub pod: Field<'r>,
    pub owner: Option<Owner<'r>>,
}

enum Reference<'t> {
    Namespace,
    Label(&'t str),
    Annotation(&'t str),
    Owner,
}

/// A string whose references are known to be well formed.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Text(String);

impl TryFrom<String> for Text {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        substitute(&text, None).map(|_| Self(text))
    }
}

impl Text {
    pub fn expand(&self, scope: &Scope) -> Result<String, String> {
        substitute(&self.0, Some(scope))
    }
}

/// Substitutes in every string of a value. Without a scope it only checks them.
pub fn substitute_all(value: &mut Value, scope: Option<&Scope>) -> Result<(), String> {
    match value {
        Value::String(text) if text.contains("${") => {
            substitute(text, scope).map(|done| *text = done)
        }
        Value::Array(items) => items.iter_mut().try_for_each(|item| substitute_all(item, scope)),
        Value::Object(map) => map.values_mut().try_for_each(|item| substitute_all(item, scope)),
        _ => Ok(()),
    }
}

/// One pass, so that what a tenant wrote in a label is never read as a reference.
fn substitute(mut text: &str, scope: Option<&Scope>) -> Result<String, String> {
    let mut out = String::with_capacity(text.len());
    while let Some((before, after)) = text.split_once("${") {
        out.push_str(before);
        text = after;
        // Anything else, such as a shell's `${HOME}`, is not ours.
        if !after.starts_with("pod.") && !after.starts_with("owner.") {
            out.push_str("${");
        } else if before.ends_with('$') {
            out.push('{');
        } else {
            let (inside, rest) = after
                .split_once('}')
                .ok_or_else(|| format!("`${{{after}` lacks its closing brace"))?;
            let (name, default) = inside
                .split_once(":-")
                .map_or((inside, None), |(name, default)| (name, Some(default)));
            let value = resolve(parse(name)?, scope).or(default);
            out.push_str(value.ok_or_else(|| {
                format!("the pod has no ${{{name}}}; give a default, as in ${{{name}:-none}}")
            })?);
            text = rest;
        }
    }
    Ok(out + text)
}

fn parse(name: &str) -> Result<Reference<'_>, String> {
    let key = |prefix| name.strip_prefix(prefix).filter(|key| !key.is_empty());
    match (name, key("pod.labels."), key("pod.annotations.")) {
        ("pod.namespace", ..) => Ok(Reference::Namespace),
        ("owner.name", ..) => Ok(Reference::Owner),
        (_, Some(key), _) => Ok(Reference::Label(key)),
        (_, _, Some(key)) => Ok(Reference::Annotation(key)),
        _ => Err(format!(
            "`${{{name}}}` is not one of pod.namespace, pod.labels.KEY, pod.annotations.KEY and owner.name"
        )),
    }
}

fn resolve<'r>(reference: Reference, scope: Option<&Scope<'r>>) -> Option<&'r str> {
    let Some(scope) = scope else { return Some("") };
    match reference {
        Reference::Namespace => scope.namespace,
        Reference::Label(key) => scope.pod.label(key),
        Reference::Annotation(key) => scope.pod.annotation(key),
        Reference::Owner => scope.owner.map(|owner| owner.name),
    }
}
