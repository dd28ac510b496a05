//! What to serve next, on the way from what is served to what the config asks for. No I/O.
//!
//! Each path moves on its own, once its plugins have loaded. The result is always a whole config,
//! so a replica asks to register exactly the paths and rules that it serves.

use std::{sync::Arc, time::Duration};

use wadmit_core::config::{self, FailurePolicy, Mode, OnFailure, Source};

use crate::webhook::{Loads, Plugin, Problem, Runtime, Severity, Webhook, Webhooks};

/// A load can fail for a passing reason, such as a busy machine, with no file to change after.
/// The pause doubles, because a module that hangs costs ten seconds of a core each time.
pub(super) const FIRST_RETRY: Duration = Duration::from_secs(30);
pub(super) const LONGEST_RETRY: Duration = Duration::from_secs(480);

/// How long a reload waits for the caches of new grants, which would answer `unavailable`. At the
/// start it is readiness that waits for them.
pub(super) const CACHE_WAIT: Duration = Duration::from_secs(10);

pub(super) struct Rollout<'a> {
    pub runtime: &'a Runtime,
    pub loads: &'a Loads,
    pub wanted: &'a Source,
    /// The config that `wanted` replaced.
    pub before: &'a Source,
    pub served: &'a Webhooks,
    /// `served`, and the paths that are answered on their way out.
    pub answered: &'a Webhooks,
}

#[derive(Default)]
pub(super) struct Next {
    pub webhooks: Webhooks,
    /// The webhooks whose change waits for a load.
    pub loading: Vec<config::Webhook>,
    /// Those that are not served, because they would refuse every request. Their paths stay as they are.
    pub refused: Vec<Arc<Webhook>>,
}

/// Each takes a team's name, or `None` for the config's own webhooks.
impl Next {
    pub fn of(&self, team: Option<&str>) -> impl Iterator<Item = &Arc<Webhook>> {
        self.webhooks.iter().filter(move |it| it.config.team_name() == team)
    }

    pub fn is_loading(&self, team: Option<&str>) -> bool {
        self.loading.iter().any(|it| it.team_name() == team)
    }

    pub fn load_errors(&self, team: Option<&str>) -> Option<String> {
        load_errors(self.of(team))
    }

    pub fn refusal(&self, team: Option<&str>) -> Option<String> {
        load_errors(self.refused.iter().filter(|it| it.config.team_name() == team))
    }
}

impl Rollout<'_> {
    pub fn next(&self) -> Next {
        let (mut webhooks, mut loading, mut refused) = (Vec::new(), Vec::new(), Vec::new());
        for (index, wanted) in self.wanted.config.webhooks.iter().enumerate() {
            let locate = |key: &str| self.wanted.locate(&format!("/webhooks/{index}{key}"));
            let served = self.served.get(&wanted.path);
            if wanted.plugins.iter().all(|plugin| self.is_ready(plugin, served)) {
                let next = self.assemble(wanted, &locate);
                if !is_impaired(&next) || served.is_none_or(|served| is_impaired(served)) {
                    webhooks.push(next);
                    continue;
                }
                refused.push(next);
            } else {
                loading.push(wanted.clone());
            }
            let held = served.map(|served| self.hold(served, wanted));
            webhooks.extend(held.map(|held| self.assemble(&held, &|_| locate(""))));
        }
        // A path may have been renamed, and nothing would then be enforced in between.
        let is_new = |path| self.served.get(path).is_none() && !has(self.before, path);
        let renaming = Vec::from_iter(loading.iter().filter(|it| is_new(&it.path)));
        let locate = |_: &str| self.wanted.locate("/webhooks");
        for (index, served) in self.served.iter().map(|it| &it.config).enumerate() {
            let may_be_renamed = renaming.iter().any(|it| it.team_name() == served.team_name());
            if may_be_renamed && !has(self.wanted, &served.path) {
                webhooks.insert(index.min(webhooks.len()), self.assemble(served, &locate));
            }
        }
        let webhooks = webhooks.into_iter().collect();
        Next { webhooks, loading, refused }
    }

    fn is_ready(&self, plugin: &config::Plugin, served: Option<&Arc<Webhook>>) -> bool {
        let served = served.and_then(|served| named(&served.config, &plugin.name));
        self.loads.is_ready(plugin, served)
    }

    /// The path with the rules and chain that it has, but with the edits that need not wait: those
    /// to plugins that are running. Those wait too if they were meant for other requests.
    fn hold(&self, served: &Arc<Webhook>, wanted: &config::Webhook) -> config::Webhook {
        let mut held = served.config.clone();
        for (plugin, running) in held.plugins.iter_mut().zip(&served.plugins) {
            if let Some(edited) = named(wanted, &plugin.name)
                && served.config.is_called_like(wanted)
                && running.is_loaded()
                && self.is_ready(edited, Some(served))
                && (decides_alike(plugin, edited) || self.is_edited_alone(edited, wanted))
            {
                *plugin = edited.clone();
            }
        }
        held
    }

    /// Whether the last edit changed `plugin`, and no other plugin of its path. Otherwise it may be
    /// giving way to one that has not loaded, and neither would be enforced.
    fn is_edited_alone(&self, plugin: &config::Plugin, wanted: &config::Webhook) -> bool {
        let before = self.before.config.webhooks.iter().find(|it| it.path == wanted.path);
        let is_new =
            |it: &&config::Plugin| before.is_none_or(|before| !before.plugins.contains(it));
        wanted.plugins.iter().filter(is_new).eq([plugin])
    }

    /// Whatever else waits, a team's ceiling does not.
    fn assemble(&self, config: &config::Webhook, locate: &dyn Fn(&str) -> String) -> Arc<Webhook> {
        let earlier = self.answered.get(&config.path);
        let config = &self.wanted.config.confined(config);
        self.runtime.assemble(config, locate, earlier.map(Arc::as_ref), self.loads)
    }
}

fn decides_alike(a: &config::Plugin, b: &config::Plugin) -> bool {
    (&a.module, &a.sha256, &a.settings, a.mode, &a.overrides)
        == (&b.module, &b.sha256, &b.settings, b.mode, &b.overrides)
}

fn has(source: &Source, path: &str) -> bool {
    source.config.webhooks.iter().any(|webhook| webhook.path == path)
}

fn named<'a>(webhook: &'a config::Webhook, name: &str) -> Option<&'a config::Plugin> {
    webhook.plugins.iter().find(|plugin| plugin.name == name)
}

/// Whether it refuses every request, for want of a fail-closed plugin's module.
pub(super) fn is_impaired(webhook: &Webhook) -> bool {
    let is_fail_closed = |plugin: &Plugin| match plugin.config.on_failure {
        _ if !plugin.config.has_mode(Mode::Enforce) => false,
        OnFailure::Allow => false,
        OnFailure::Deny => true,
        OnFailure::Error => webhook.config.failure_policy == FailurePolicy::Fail,
    };
    webhook.plugins.iter().any(|plugin| !plugin.is_loaded() && is_fail_closed(plugin))
}

pub(super) fn load_errors<'a>(
    webhooks: impl IntoIterator<Item = &'a Arc<Webhook>>,
) -> Option<String> {
    let problems = webhooks.into_iter().flat_map(|webhook| &webhook.problems);
    let errors = problems.filter(|problem| problem.severity == Severity::Error);
    errors.map(Problem::to_string).reduce(|all, next| format!("{all}\n{next}"))
}
