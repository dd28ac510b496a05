//! Reading a manifest's fields.

use anyhow::{Result, bail};
use serde_json::Value;
use wadmit_core::{
    kinds::{group_of, is_built_in},
    names::is_subdomain,
};

/// The text at a pointer, or an empty one.
pub(super) fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

/// Refuses mistakes that kubectl refuses, and that would here silently change which webhooks match.
pub(super) fn check(object: &Value) -> Result<()> {
    let (api_version, kind) = (text(object, "/apiVersion"), text(object, "/kind"));
    if !api_version.splitn(2, '/').all(is_subdomain) {
        bail!("{api_version:?} is not an apiVersion, such as v1 or apps/v1");
    }
    let is_capitalised =
        kind.starts_with(|c: char| c.is_uppercase()) && kind.contains(char::is_lowercase);
    let is_word = is_subdomain(&kind.to_ascii_lowercase());
    if !is_word || is_built_in(group_of(api_version)) && !is_capitalised {
        bail!("{kind:?} is not a kind, such as Pod or ConfigMap; case matters");
    }
    let metadata = &object["metadata"];
    let is_text = |value: &Value| value.is_string() || value.is_null();
    if let Some(key) = ["name", "namespace"].into_iter().find(|key| !is_text(&metadata[key])) {
        bail!("metadata.{key} must be text; put quotes around it");
    }
    for map in ["labels", "annotations"] {
        let mut entries = metadata[map].as_object().into_iter().flatten();
        if let Some((key, _)) = entries.find(|(_, value)| !is_text(value)) {
            bail!("{key} in metadata.{map} must be text; put quotes around its value");
        }
    }
    Ok(())
}
