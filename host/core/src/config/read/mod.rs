//! From the file's values to the model, with the checks that the schema cannot make.
//!
//! What is returned for a field with a problem is never used, so any stand-in will do.

mod grants;
mod matching;
pub(super) mod names;
mod plugin;
pub(super) mod units;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use super::webhook::{Exempt, FailurePolicy, Webhook, WebhookType};
use crate::validate::Field;

/// What Kubernetes waits when a registration does not say.
const DEFAULT_TIMEOUT_SECONDS: u64 = 10;

struct Folders<'a> {
    config: &'a Path,
    modules: &'a Path,
}

/// The folder of modules, and the webhooks.
pub(super) fn config(root: &Field<'_>, file: &Path) -> (PathBuf, Vec<Webhook>) {
    let folder = file.parent().unwrap_or(file);
    let modules = match root.get("modules").text() {
        Some(modules) if !modules.is_empty() => folder.join(modules),
        _ if folder.as_os_str().is_empty() => ".".into(),
        _ => folder.to_owned(),
    };
    let folders = Folders { config: folder, modules: &modules };
    let everywhere = exempt(&root.get("exempt"), Exempt::default());
    let fields = root.get("webhooks").items();
    let webhooks: Vec<_> =
        fields.iter().map(|field| webhook(field, &everywhere, &folders)).collect();
    let paths = webhooks.iter().zip(&fields).map(|(hook, field)| (&hook.path, field.get("path")));
    Field::check_unique(paths.filter(|(path, _)| !path.is_empty()), |path, line| {
        format!("{path} is already served by the webhook on line {line}; give each its own path")
    });
    (modules, webhooks)
}

fn webhook(field: &Field<'_>, everywhere: &Exempt, folders: &Folders<'_>) -> Webhook {
    let text = |key| field.get(key).text();
    let kind = match text("type") {
        Some("validating") => WebhookType::Validating,
        _ => WebhookType::Mutating,
    };
    let failure_policy = match text("failurePolicy") {
        Some("Fail") => FailurePolicy::Fail,
        _ => FailurePolicy::Ignore,
    };
    if kind == WebhookType::Validating && text("reinvocationPolicy").is_some() {
        field
            .get("reinvocationPolicy")
            .problem("only a mutating webhook is reinvoked; take this out");
    }
    let seconds = field.value["timeoutSeconds"].as_u64().unwrap_or(DEFAULT_TIMEOUT_SECONDS);
    Webhook {
        path: field.get("path").parse(path).unwrap_or_default(),
        kind,
        rules: field.get("rules").items().iter().map(matching::rule).collect(),
        namespace_selector: matching::selector(&field.get("namespaceSelector")),
        object_selector: matching::selector(&field.get("objectSelector")),
        match_conditions: matching::conditions(&field.get("matchConditions")),
        match_policy: text("matchPolicy").map(str::to_owned),
        reinvocation_policy: text("reinvocationPolicy").map(str::to_owned),
        timeout: Duration::from_secs(seconds),
        failure_policy,
        check_finalizer_removal: field.value["checkFinalizerRemoval"] == true,
        exempt: exempt(&field.get("exempt"), everywhere.clone()),
        plugins: plugin::chain(&field.get("plugins"), failure_policy, folders),
    }
}

/// A path that a Service reference accepts, as the API server will call it.
fn path(text: &str) -> Result<String, String> {
    let Some(segments) = text.strip_prefix('/') else {
        return Err(format!("must start with a slash: /{text}"));
    };
    if segments.is_empty() {
        return Ok(text.to_owned());
    }
    let segments = segments.strip_suffix('/').unwrap_or(segments);
    if segments.split('/').all(names::is_subdomain) {
        return Ok(format!("/{segments}"));
    }
    Err("Kubernetes takes only lower-case letters, digits, `-` and `.` between the slashes, \
         as in /mutate-pods"
        .to_owned())
}

/// `inherited` with this field's exemptions added.
fn exempt(field: &Field<'_>, mut inherited: Exempt) -> Exempt {
    let add = |to: &mut Vec<String>, more: Vec<String>| {
        for name in more {
            if !to.contains(&name) {
                to.push(name);
            }
        }
    };
    add(&mut inherited.namespaces, field.get("namespaces").parse_each(names::namespace));
    add(&mut inherited.users, field.get("users").parse_each(names::not_blank));
    add(&mut inherited.groups, field.get("groups").parse_each(names::not_blank));
    inherited.system = field.value["system"].as_bool().unwrap_or(inherited.system);
    inherited.label = field.get("label").parse(names::qualified).or(inherited.label);
    inherited
}
