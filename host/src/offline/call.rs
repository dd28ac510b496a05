//! One request put to one webhook.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use wadmit_core::{
    config::{FailurePolicy, Source, Team},
    review::{Decision, Request},
    validate,
};

use super::{patch, request::SimulatedRequest, sent::unfill};
use crate::{
    modules::advice_if_missing,
    source::{absent_teams, team_problems},
    webhook::{Outcome, Runtime, Severity, Webhook, Webhooks},
};

/// Loads the config and lets its lookups fill. Unlike a server, it will not go on without a plugin,
/// unless that is a team's which `is_needed` for nothing.
pub async fn load(
    runtime: &Runtime,
    source: &Source,
    is_needed: impl Fn(&Team) -> bool,
) -> Result<Webhooks> {
    let webhooks = runtime.load(source, None).await;
    let errors = errors(source, &webhooks).filter(|(team, _)| team.is_none_or(&is_needed));
    let mut errors: Vec<_> = errors.map(|(_, error)| error).collect();
    if !errors.is_empty() {
        let plugins = source.config.webhooks.iter().flat_map(|webhook| &webhook.plugins);
        let mut files = plugins.filter(|plugin| plugin.pull.is_none());
        errors.extend(files.find_map(|it| advice_if_missing(&it.module)).map(String::from));
        bail!("{}", errors.join("\n"));
    }
    for plugin in webhooks.iter().flat_map(|webhook| &webhook.plugins) {
        plugin.settled().await;
    }
    Ok(webhooks)
}

/// What does not load, each with its team.
pub fn errors<'a>(
    source: &'a Source,
    webhooks: &'a Webhooks,
) -> impl Iterator<Item = (Option<&'a Team>, String)> {
    let of_plugins = webhooks.iter().flat_map(|webhook| {
        let errors = webhook.problems.iter().filter(|it| it.severity == Severity::Error);
        errors.map(|error| (webhook.config.team.as_deref(), error.to_string()))
    });
    team_problems(source).map(|(team, found)| (Some(team), found.to_string())).chain(of_plugins)
}

/// All that [`load`] went on in spite of.
pub fn warnings(source: &Source, webhooks: &Webhooks) -> Vec<String> {
    let left_out =
        team_problems(source).map(|(it, why)| format!("team {} is left out: {why}", it.name));
    left_out
        .chain(absent_teams(source))
        .chain(webhooks.problems().map(ToString::to_string))
        .collect()
}

/// Whether no request could choose a webhook. The files of a team that do not load may have rules.
pub fn has_no_rules(source: &Source) -> bool {
    source.config.webhooks.iter().all(|it| it.rules.is_empty())
        && team_problems(source).count() == 0
}

/// The index of the config's webhook on `path`.
pub fn find(source: &Source, path: &str) -> Result<usize> {
    let rooted = format!("/{}", path.trim_matches('/'));
    if let Some((_, problems)) = team_problems(source).find(|(team, _)| team.has_path(&rooted)) {
        bail!("{problems}");
    }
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
        let sent = simulated.as_sent(webhook.config.kind);
        let request = Arc::new(sent.parse()?);
        let (labels, deadline) = (&simulated.namespace_labels, webhook.deadline(None));
        let outcome = webhook.explain_in(request.clone(), labels, deadline).await;
        let changed = match &outcome.reply.decision {
            Decision::Allow(Some(patch)) => {
                let guarded = outcome.object.as_ref().context("a patch came without its result")?;
                let mut result = patch::apply(sent.object(), patch, &guarded.root().decode()?)?;
                unfill(&mut result, sent.object(), simulated.object());
                Some(result)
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
