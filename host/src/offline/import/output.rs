//! What an import gives, and the checks that each webhook in it passes.

use std::path::Path;

use serde_json::{Value, json};
use wadmit_core::{config, selector::Selector, yaml};

use super::{error::PolicyError, state::ImportState};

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

pub(super) const EXEMPTIONS: &str = "they no longer see wadmit's own namespace, updates that only remove \
    finalizers, or, under failurePolicy: Fail, what a cluster needs to start";

const KUBE_SYSTEM: &str = "it may still cover kube-system, as it did; take out \
    `exempt.system: false` to spare that namespace, which is safer";

/// Of a namespace's labels, only its name is known here.
pub(super) fn warn_of_kube_system(
    webhook: &config::Webhook,
    label: &str,
    import: &mut ImportState<'_>,
) {
    let name = "kube-system";
    let is_selected = webhook.namespace_selector.as_ref().is_none_or(|selector| {
        let known = [("kubernetes.io/metadata.name", name)];
        Selector::try_from(selector).is_ok_and(|it| it.matches_known(&known) != Some(false))
    });
    if is_selected
        && webhook.exempt.namespaces.iter().all(|exempt| exempt != name)
        && webhook.rules.iter().any(|rule| rule.scope.as_deref() != Some("Cluster"))
    {
        import.warn(label, KUBE_SYSTEM);
    }
}

/// Kubernetes takes some rules and selectors that wadmit refuses as mistakes.
pub(super) fn loadable(
    webhook: Value,
    import: &ImportState<'_>,
) -> Result<(Value, config::Webhook), PolicyError> {
    let text =
        yaml::to_string(&json!({"sources": import.modules.sources(), "webhooks": [&webhook]}));
    let problems = match config::Source::parse(text.as_bytes(), Path::new("")) {
        Ok(mut source) => return Ok((webhook, source.config.webhooks.remove(0))),
        Err(problems) => problems,
    };
    // The place is in a file that nobody sees.
    let reasons = problems
        .lines()
        .iter()
        .map(|line| line.split_once("webhooks[0].").map_or(line.as_str(), |(_, reason)| reason));
    Err(PolicyError::Unsupported(reasons.collect::<Vec<_>>().join("; ")))
}
