//! What to serve next, on the way from what is served to what the config asks for. No I/O.
//!
//! Each path moves on its own, once its plugins have loaded. The result is always a whole config,
//! so a replica asks to register exactly the paths and rules that it serves.

use std::sync::Arc;

use wadmit_core::config::{self, FailurePolicy, Mode, OnFailure, Source};

use crate::webhook::{Loads, Plugin, Problem, Runtime, Severity, Webhook, Webhooks};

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

pub(super) struct Next {
    pub webhooks: Webhooks,
    /// The paths whose change waits for a load.
    pub loading: Vec<String>,
    /// The errors of the paths that stay as they are, because they would refuse every request.
    pub refused: Option<String>,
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
                loading.push(wanted.path.clone());
            }
            let held = served.map(|served| self.hold(served, wanted));
            webhooks.extend(held.map(|held| self.assemble(&held, &|_| locate(""))));
        }
        // A path may have been renamed, and nothing would then be enforced in between.
        if loading.iter().any(|path| self.served.get(path).is_none() && !has(self.before, path)) {
            let locate = |_: &str| self.wanted.locate("/webhooks");
            for (index, served) in self.served.iter().enumerate() {
                if !has(self.wanted, &served.config.path) {
                    let kept = self.assemble(&served.config, &locate);
                    webhooks.insert(index.min(webhooks.len()), kept);
                }
            }
        }
        let webhooks = webhooks.into_iter().collect();
        Next { webhooks, loading, refused: load_errors(refused.iter()) }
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

    fn assemble(&self, config: &config::Webhook, locate: &dyn Fn(&str) -> String) -> Arc<Webhook> {
        let earlier = self.answered.get(&config.path);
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

pub(super) fn load_errors<'a>(webhooks: impl Iterator<Item = &'a Arc<Webhook>>) -> Option<String> {
    let problems = webhooks.flat_map(|webhook| &webhook.problems);
    let errors = problems.filter(|problem| problem.severity == Severity::Error);
    errors.map(Problem::to_string).reduce(|all, next| format!("{all}\n{next}"))
}
