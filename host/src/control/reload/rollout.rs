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
    /// Those that are not served, because a plugin did not load.
    pub refused: Vec<Arc<Webhook>>,
}

/// A `team` of `None` stands for the config's own webhooks.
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

    /// Those of the config's own paths that are not served as `wanted` has them.
    pub fn held(&self, wanted: &config::Config) -> Vec<String> {
        let differing = self.of(None).filter(|webhook| {
            !wanted.webhooks.contains(&webhook.config)
                || webhook.plugins.iter().any(|it| it.is_loaded() && it.load_error.is_some())
        });
        let absent = wanted.webhooks.iter().filter(|it| it.team.is_none());
        let absent = absent.filter(|it| self.webhooks.get(&it.path).is_none());
        differing.map(|it| &it.config).chain(absent).map(|it| it.path.clone()).collect()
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
            let is_ready = wanted.plugins.iter().all(|plugin| self.is_ready(plugin, served));
            let tried = is_ready.then(|| self.assemble(wanted, &locate));
            loading.extend((!is_ready).then(|| wanted.clone()));
            let held = served
                .filter(|served| tried.as_ref().is_none_or(|tried| has_failed(tried, served)))
                .map(|served| self.hold(served, wanted, tried.as_deref()));
            match held.filter(|held| !is_ready || held != wanted) {
                Some(held) => {
                    webhooks.push(self.assemble(&held, &|_| locate("")));
                    refused.extend(tried);
                }
                None => webhooks.extend(tried),
            }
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

    /// What a path serves while its edit is unfinished: the rules and chain that it has, with the
    /// edits to running plugins that need not wait. `tried` is `wanted`, if its loads have ended.
    fn hold(
        &self,
        served: &Arc<Webhook>,
        wanted: &config::Webhook,
        tried: Option<&Webhook>,
    ) -> config::Webhook {
        if served.config.group.is_some() || wanted.group.is_some() {
            return hold_group(&served.config, wanted, tried);
        }
        let (mut held, due) = (served.config.clone(), self.due(served, wanted));
        for (plugin, running) in held.plugins.iter_mut().zip(&served.plugins) {
            let edited = named(wanted, &plugin.name).filter(|_| running.is_loaded());
            let Some(edited) = edited else { continue };
            let is_due = due.contains(&&*edited.name);
            // Otherwise the edit may have been meant for other requests.
            if served.config.is_called_like(wanted)
                && self.is_ready(edited, Some(served))
                && (is_due || decides_alike(plugin, edited))
            {
                *plugin = edited.clone();
                continue;
            }
            if is_due && !edited.is_heard() {
                (plugin.mode, plugin.overrides) = (edited.mode, edited.overrides.clone());
            }
            // A failure can last, and a revoked grant must not.
            let mut tried = tried.iter().flat_map(|it| &it.plugins);
            if tried.any(|it| it.config.name == edited.name && it.load_error.is_some()) {
                plugin.lookups.clone_from(&edited.lookups);
                plugin.registries.clone_from(&edited.registries);
            }
        }
        held.plugins.retain(|it| named(wanted, &it.name).is_some() || !due.contains(&&*it.name));
        held
    }

    /// The plugins that the last edit changed or removed, if all of that can be served. Otherwise
    /// one may be giving way to another that has not loaded, and neither would be enforced.
    fn due<'a>(&'a self, served: &Arc<Webhook>, wanted: &'a config::Webhook) -> Vec<&'a str> {
        let before = self.before.config.webhooks.iter().find(|it| it.path == wanted.path);
        let Some(before) = before else { return Vec::new() };
        let changed =
            Vec::from_iter(wanted.plugins.iter().filter(|it| !before.plugins.contains(it)));
        let removed = before.plugins.iter().filter(|it| named(wanted, &it.name).is_none());
        let all = Vec::from_iter(changed.iter().copied().chain(removed).map(|it| &*it.name));
        let needs_no_load = |plugin: &&config::Plugin| {
            named(before, &plugin.name).is_some_and(|it| it.runs_like(plugin))
                && named(&served.config, &plugin.name).is_some()
        };
        if all.len() == 1 || changed.iter().all(needs_no_load) { all } else { Vec::new() }
    }

    /// Whatever else waits, a team's ceiling does not.
    fn assemble(&self, config: &config::Webhook, locate: &dyn Fn(&str) -> String) -> Arc<Webhook> {
        let earlier = self.answered.get(&config.path);
        let config = &self.wanted.config.confined(config);
        self.runtime.assemble(config, locate, earlier.map(Arc::as_ref), self.loads)
    }
}

/// An expression and its members only make sense together, so they wait together. A laxer mode
/// does not wait. Once the loads have been `tried`, nor do the grants of a member whose code is the
/// same or has failed. Any other may still need the grants that it has.
fn hold_group(
    served: &config::Webhook,
    wanted: &config::Webhook,
    tried: Option<&Webhook>,
) -> config::Webhook {
    let mut held = served.clone();
    if let Some((group, edited)) = held.group.as_mut().zip(wanted.group.as_ref())
        && edited.as_plugin(None).is_nowhere_stricter_than(&group.as_plugin(None))
    {
        (group.mode, group.overrides) = (edited.mode, edited.overrides.clone());
        held.plugins.iter_mut().for_each(|member| group.govern(member));
    }
    for (tried, edited) in tried.iter().flat_map(|it| it.plugins.iter().zip(&wanted.plugins)) {
        if let Some(plugin) = held.plugins.iter_mut().find(|it| it.name == edited.name)
            && (plugin.runs_like(edited) || tried.load_error.is_some())
        {
            plugin.lookups.clone_from(&edited.lookups);
            plugin.registries.clone_from(&edited.registries);
        }
    }
    held
}

/// Whether `tried` would run a plugin that its config does not ask for, begin to refuse every
/// request, or leave a group without a member, which can fail the whole expression.
fn has_failed(tried: &Webhook, served: &Webhook) -> bool {
    let mut plugins = tried.plugins.iter().zip(&tried.config.plugins);
    plugins.any(|(running, wanted)| !running.config.runs_like(wanted))
        || is_impaired(tried) && !is_impaired(served)
        || lacks_member(tried) && !lacks_member(served)
}

fn lacks_member(webhook: &Webhook) -> bool {
    webhook.config.group.is_some()
        && webhook.plugins.iter().any(|it| !it.is_loaded() && it.config.is_heard())
}

fn decides_alike(a: &config::Plugin, b: &config::Plugin) -> bool {
    a.runs_like(b) && (a.mode, &a.overrides) == (b.mode, &b.overrides)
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

/// Whether a replica that had been running could do better for it, with a module that it had.
pub(super) fn lacks_module(webhook: &Webhook) -> bool {
    is_impaired(webhook)
        || lacks_member(webhook)
        || webhook.plugins.iter().any(|plugin| plugin.is_unpulled())
}

/// The path and name of each plugin whose module is worth a starting replica's wait. A team's is
/// only while its registry is down, since the team could bring about any other failure.
pub(super) fn unpulled(webhook: &Webhook, loads: &Loads) -> Vec<(String, String)> {
    let lacking = webhook.plugins.iter().filter(|it| it.is_unpulled()).map(|it| &it.config);
    let awaited = lacking
        .filter(|it| it.has_mode(Mode::Enforce) && (it.team.is_none() || loads.may_be_pulled(it)));
    awaited.map(|it| (webhook.config.path.clone(), it.name.clone())).collect()
}

pub(super) fn load_errors<'a>(
    webhooks: impl IntoIterator<Item = &'a Arc<Webhook>>,
) -> Option<String> {
    let problems = webhooks.into_iter().flat_map(|webhook| &webhook.problems);
    let errors = problems.filter(|problem| problem.severity == Severity::Error);
    errors.map(Problem::to_string).reduce(|all, next| format!("{all}\n{next}"))
}
