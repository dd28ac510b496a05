//! Turns Kubewarden's policies into a config. `docs/kubewarden.md` has the mapping.

mod error;
mod fields;
mod grants;
mod modules;
mod policy;
mod read;
mod state;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use read::Source;
use serde_json::{Value, json};
use wadmit_core::{config, yaml};

use self::{
    error::{ImportError, PolicyError},
    read::Entry,
    state::ImportState,
};

pub struct Imported {
    /// YAML that [`config::Source::parse`] accepts.
    pub config: String,
    /// The policies that are not in it, each with the reason.
    pub left_out: Vec<String>,
    /// What was not carried over, and what now behaves otherwise.
    pub warnings: Vec<String>,
    /// Shell commands that fetch the modules which are in no registry.
    pub downloads: Vec<String>,
}

pub fn kubewarden(sources: &[Source], kubewarden_namespace: &str) -> Result<Imported, ImportError> {
    let mut import = ImportState { kubewarden_namespace, ..ImportState::default() };
    let (mut entries, mut invalid) = (Vec::new(), Vec::new());
    for source in sources {
        match read::entries(source, &mut import) {
            Ok(found) => entries.extend(found),
            Err(problem) => invalid.push(problem.to_string()),
        }
    }
    if entries.is_empty() && invalid.is_empty() {
        return Err(ImportError::NoPolicies);
    }
    // Kubernetes calls mutating webhooks by the names of their configurations, which these were.
    entries.sort_by(|a, b| a.id.cmp(&b.id));

    let (mut webhooks, mut left_out) = (Vec::new(), Vec::new());
    for entry in &entries {
        // A policy that is left out must leave no warnings or downloads behind.
        let mut draft = import.clone();
        match policy::webhook(entry, &mut draft).and_then(|webhook| loadable(webhook, &draft)) {
            Ok(webhook) => {
                webhooks.push(webhook);
                import = draft;
            }
            Err(PolicyError::Unsupported(why)) => {
                left_out.push(format!("{}: {why}", entry.describe()))
            }
            Err(PolicyError::Invalid(why)) => invalid.push(format!("{}: {why}", entry.describe())),
        }
    }
    if !invalid.is_empty() {
        return Err(ImportError::Invalid(invalid));
    }

    let mut config = json!({"version": 1});
    if entries.iter().any(Entry::is_manifest) {
        config["exempt"] = json!({"system": false});
        import.warn("all policies", EXEMPTIONS);
    }
    let sources = import.modules.sources();
    if !sources.is_empty() {
        config["sources"] = sources.into();
        import.warn("all policies", SOURCES);
    }
    config["webhooks"] = webhooks.into();
    let warnings = import.warnings.iter();
    Ok(Imported {
        config: yaml::to_string(&config),
        left_out,
        warnings: warnings.map(|(text, labels)| format!("{}: {text}", labels.join(", "))).collect(),
        downloads: import.modules.downloads(),
    })
}

const SOURCES: &str =
    "`sources` has no login, CA or `verify`; add those that the policy server had";

const EXEMPTIONS: &str = "they still cover kube-system, as in Kubewarden; take out `exempt.system: \
    false` to spare it, which is safer. They no longer see wadmit's own namespace, updates that only \
    remove finalizers, or, under failurePolicy: Fail, what a cluster needs to start";

/// Kubernetes takes some rules and selectors that wadmit refuses as mistakes.
fn loadable(webhook: Value, import: &ImportState<'_>) -> Result<Value, PolicyError> {
    let text =
        yaml::to_string(&json!({"sources": import.modules.sources(), "webhooks": [&webhook]}));
    let Err(problems) = config::Source::parse(text.as_bytes(), Path::new("")) else {
        return Ok(webhook);
    };
    // The place is in a file that nobody sees.
    let reasons = problems
        .lines()
        .iter()
        .map(|line| line.split_once("webhooks[0].").map_or(line.as_str(), |(_, reason)| reason));
    Err(PolicyError::Unsupported(reasons.collect::<Vec<_>>().join("; ")))
}
