//! A webhook's chain of plugins.

use std::{path::Path, time::Duration};

use serde_json::json;

use super::{Folders, grants, names, units};
use crate::{
    config::{
        plugin::{Limits, Mode, OnFailure, OnRemove, Plugin},
        webhook::FailurePolicy,
    },
    json::pointer,
    validate::Field,
};

const DEFAULT_LIMITS: Limits = Limits { timeout: Duration::from_secs(1), memory: 64 << 20 };

pub(super) fn chain(
    field: &Field<'_>,
    policy: FailurePolicy,
    folders: &Folders<'_>,
) -> Vec<Plugin> {
    let fields = field.items();
    let plugins: Vec<_> = fields.iter().map(|field| plugin(field, policy, folders)).collect();
    let named = plugins.iter().map(|plugin| &plugin.name).zip(fields);
    Field::check_unique(named.filter(|(name, _)| !name.is_empty()), |name, line| {
        format!("the plugin on line {line} is already called {name}; give one of them a `name`")
    });
    plugins
}

fn plugin(field: &Field<'_>, policy: FailurePolicy, folders: &Folders<'_>) -> Plugin {
    let text = |key| field.get(key).text();
    let module = field.get("module").parse(module).unwrap_or_default();
    let settings = field.get("settings");
    let limits = field.get("limits");
    Plugin {
        name: field.get("name").parse(name).unwrap_or_else(|| stem(&module).to_owned()),
        module: folders.modules.join(module),
        sha256: field.get("sha256").parse(sha256),
        settings: if settings.is_set() { settings.value.clone() } else { json!({}) },
        lookups: field.get("lookups").items().iter().filter_map(grants::lookup).collect(),
        registries: grants::registries(&field.get("registries"), folders.config),
        allow_remove: field.get("allowRemove").parse_each(removable),
        on_remove: if text("onRemove") == Some("fail") { OnRemove::Fail } else { OnRemove::Drop },
        mode: if text("mode") == Some("shadow") { Mode::Shadow } else { Mode::Enforce },
        on_failure: match (text("onFailure"), policy) {
            (Some("deny"), _) | (None, FailurePolicy::Fail) => OnFailure::Deny,
            (Some("error"), _) => OnFailure::Error,
            _ => OnFailure::Allow,
        },
        limits: Limits {
            timeout: amount(&limits.get("timeout"), units::timeout)
                .unwrap_or(DEFAULT_LIMITS.timeout),
            memory: amount(&limits.get("memory"), units::memory).unwrap_or(DEFAULT_LIMITS.memory),
        },
    }
}

/// Parses text, or a bare number as if it were text.
fn amount<T>(field: &Field<'_>, parse: fn(&str) -> Result<T, String>) -> Option<T> {
    match field.value.as_number() {
        Some(number) => parse(&number.to_string()).map_err(|why| field.problem(why)).ok(),
        None => field.parse(parse),
    }
}

fn module(text: &str) -> Result<String, String> {
    if text.contains("://") {
        return Err("must be a file in the folder of modules; wadmit downloads nothing".to_owned());
    }
    // This also catches most files that were cut short inside their last line.
    if !(text.ends_with(".wasm") || text.ends_with(".wasm.gz")) || name(stem(text)).is_err() {
        return Err(format!("{text:?} must name a .wasm or .wasm.gz file"));
    }
    Ok(text.to_owned())
}

fn stem(module: &str) -> &str {
    let file = Path::new(module).file_name().and_then(|name| name.to_str()).unwrap_or_default();
    file.strip_suffix(".wasm.gz").or(file.strip_suffix(".wasm")).unwrap_or(file)
}

fn name(text: &str) -> Result<String, String> {
    if text.contains(char::is_control) {
        return Err("must be one line of printable text".to_owned());
    }
    names::not_blank(text)
}

fn sha256(text: &str) -> Result<String, String> {
    let digits = text.trim().to_ascii_lowercase();
    let digits = digits.strip_prefix("sha256:").unwrap_or(&digits);
    if digits.len() == 64 && digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(digits.to_owned());
    }
    Err("must be 64 hex digits; `wadmit inspect MODULE` prints them".to_owned())
}

fn removable(text: &str) -> Result<String, String> {
    if pointer::segments(text).is_some() {
        return Ok(text.to_owned());
    }
    Err(format!(
        "{text:?} is not a JSON pointer, such as /spec/containers/*/env; \
         within a key, write ~1 for / and ~0 for ~"
    ))
}
