//! Cutting a team's webhook down to its ceiling.
//!
//! Files are refused if anything has to be cut. Those that were accepted under a wider ceiling are
//! cut and served, so that tightening a ceiling neither waits for the team nor drops its policies.

mod grants;
mod rules;

use std::sync::Arc;

use wadmit_sdk::Quantity;

use super::{
    failure_policy::FailurePolicy,
    plugin::Plugin,
    team::Team,
    webhook::{Config, Webhook},
};

/// Takes the pointer, from the webhook, to something that was cut, and the reason.
type Breach<'a> = &'a mut dyn FnMut(String, String);

impl Config {
    /// `webhook` under this config's ceiling for its team. With no such team, it runs no plugin.
    pub fn confined(&self, webhook: &Webhook) -> Webhook {
        let mut webhook = webhook.clone();
        match (&webhook.team, self.team_of(&webhook.path)) {
            (None, _) => {}
            (Some(earlier), Some(team)) if **earlier == *team => {}
            (Some(_), Some(team)) => confine(&mut webhook, team, &mut |_, _| ()),
            (Some(_), None) => (webhook.group, webhook.plugins) = (None, Vec::new()),
        }
        webhook
    }
}

pub(super) fn confine(webhook: &mut Webhook, team: &Team, breach: Breach<'_>) {
    if (webhook.failure_policy, team.failure_policy) == (FailurePolicy::Fail, FailurePolicy::Ignore)
    {
        breach("failurePolicy".into(), above(team, "failurePolicy", "Ignore"));
        webhook.failure_policy = FailurePolicy::Ignore;
    }
    for (index, rule) in std::mem::take(&mut webhook.rules).into_iter().enumerate() {
        let mut breach = |key, why| breach(format!("rules/{index}/{key}"), why);
        webhook.rules.extend(rules::confine(rule, team, &mut breach));
    }
    for (index, plugin) in webhook.plugins.iter_mut().enumerate() {
        let mut breach = |key, why| breach(format!("plugins/{index}/{key}"), why);
        plugin.team = Some(team.name.clone());
        confine_limits(plugin, team, &mut breach);
        plugin.lookups = grants::lookups(&plugin.lookups, team, &mut breach);
        plugin.registries = grants::registries(&plugin.registries, team, &mut breach);
    }
    webhook.team = Some(Arc::new(team.clone()));
}

fn confine_limits(Plugin { limits, .. }: &mut Plugin, team: &Team, breach: Breach<'_>) {
    let most = team.limits;
    if limits.timeout > most.timeout {
        breach("limits/timeout".into(), above(team, "timeout", format!("{:?}", most.timeout)));
        limits.timeout = most.timeout;
    }
    if limits.memory > most.memory {
        breach("limits/memory".into(), above(team, "memory", Quantity::from(most.memory as i64)));
        limits.memory = most.memory;
    }
}

fn above(team: &Team, key: &str, most: impl std::fmt::Display) -> String {
    format!("is above the ceiling of team {}, which is `{key}: {most}`", team.name)
}
