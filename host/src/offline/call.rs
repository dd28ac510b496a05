//! One request put to one webhook.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use wadmit_core::{
    config::{FailurePolicy, Source},
    review::{Decision, Request},
    validate,
};

use super::{patch, request::SimulatedRequest};
use crate::webhook::{Outcome, Runtime, Severity, Webhook, Webhooks};

/// Loads the config and lets its lookups fill. Unlike a server, it will not go on without a plugin.
pub async fn load(runtime: &Runtime, source: &Source) -> Result<Webhooks> {
    let webhooks = runtime.load(source, None).await;
    let errors = webhooks.problems().filter(|problem| problem.severity == Severity::Error);
    let errors: Vec<_> = errors.map(ToString::to_string).collect();
    if !errors.is_empty() {
        let mut plugins = source.config.webhooks.iter().flat_map(|webhook| &webhook.plugins);
        let unbuilt = plugins.any(|plugin| !plugin.module.exists());
        let hint =
            if unbuilt { "\nIf the module is your own, `wadmit build` makes it." } else { "" };
        bail!("{}{hint}", errors.join("\n"));
    }
    for plugin in webhooks.iter().flat_map(|webhook| &webhook.plugins) {
        plugin.settled().await;
    }
    Ok(webhooks)
}

/// The index of the config's webhook on `path`.
pub fn find(source: &Source, path: &str) -> Result<usize> {
    let paths = || source.config.webhooks.iter().map(|webhook| &*webhook.path);
    if let Some(index) = paths().position(|known| known.trim_matches('/') == path.trim_matches('/'))
    {
        return Ok(index);
    }
    let file = source.file.display();
    match validate::nearest(path, paths()) {
        Some(near) => bail!("{file} has no webhook on {path}; did you mean {near}?"),
        None => bail!(
            "{file} has no webhook on {path}; its paths are [{}]",
            Vec::from_iter(paths()).join(", ")
        ),
    }
}

pub struct Call {
    pub webhook: Arc<Webhook>,
    pub request: Arc<Request>,
    pub outcome: Outcome,
    /// The object with the reply's patch applied, if there is one.
    pub changed: Option<Value>,
}

impl Call {
    pub async fn make(webhook: &Arc<Webhook>, simulated: &SimulatedRequest) -> Result<Self> {
        let request = Arc::new(simulated.parse()?);
        let (labels, deadline) = (&simulated.namespace_labels, webhook.deadline(None));
        let outcome = webhook.explain_in(request.clone(), labels, deadline).await;
        let changed = match &outcome.reply.decision {
            Decision::Allow(Some(patch)) => {
                let guarded = outcome.object.as_ref().context("a patch came without its result")?;
                Some(patch::apply(simulated.object(), patch, &guarded.root().decode()?)?)
            }
            _ => None,
        };
        Ok(Self { webhook: webhook.clone(), request, outcome, changed })
    }

    /// Whether the API server would refuse the request for this reply.
    pub fn refuses(&self) -> bool {
        match self.outcome.reply.decision {
            Decision::Allow(_) => false,
            Decision::Deny { .. } => true,
            Decision::Error(_) => self.webhook.config.failure_policy == FailurePolicy::Fail,
        }
    }
}
