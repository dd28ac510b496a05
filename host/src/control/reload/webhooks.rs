//! Keeping the served webhooks in step with the config file and its modules.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tracing::info;
use wadmit_core::config::{FailurePolicy, OnFailure, Problems, Source};

use super::{context::ReloadContext, outcomes::ReloadKind, retained::Retained, trigger::Trigger};
use crate::{
    control::{replicas::Route, supervisor::Task},
    webhook::{Plugin, Problem, Runtime, Severity, Webhook, Webhooks},
};

/// A load can fail for a passing reason, such as a busy machine, with no file to change after.
const RETRY: Duration = Duration::from_secs(30);

/// How long a load waits for the caches of new grants, which would answer `unavailable`.
const CACHE_WAIT: Duration = Duration::from_secs(10);

pub struct WebhookReloader {
    context: ReloadContext,
    trigger: Trigger,
    runtime: Runtime,
    serving: Arc<Source>,
    /// The webhooks of `serving`.
    own: Webhooks,
    /// A valid config that has not been taken up.
    pending: Option<Arc<Source>>,
    /// `None` if the host cannot see what is registered.
    retained: Option<Retained<Arc<Webhook>>>,
    /// The last good config and the routes that were last looked for in it.
    borrowed: Option<(Arc<[u8]>, Vec<Route>)>,
    retry_at: Option<Instant>,
}

impl Task for WebhookReloader {
    const NAME: &str = "reload";

    async fn run(&mut self, restarted: bool) {
        self.trigger.rescan(restarted);
        loop {
            let changed = self.trigger.changes(false).await;
            let file = &self.serving.file;
            let is_retry = self.retry_at.is_some_and(|at| at <= Instant::now());
            let modules_changed = is_retry || changed.iter().any(|path| path != file);
            let config_changed = changed.contains(file) && self.read_config().await;
            if config_changed || modules_changed {
                self.reload(modules_changed).await;
            }
            self.follow_registration().await;
        }
    }
}

impl WebhookReloader {
    /// Loads `config` and serves it. A removed path is answered for `grace` once unregistered.
    pub async fn start(
        context: ReloadContext,
        trigger: Trigger,
        runtime: Runtime,
        config: Arc<Source>,
        last_good: impl Future<Output = Option<Arc<Source>>>,
        grace: Option<Duration>,
    ) -> Self {
        let (own, retained) = (Webhooks::default(), grace.map(Retained::new));
        let (pending, borrowed, retry_at) = Default::default();
        let mut this = Self {
            context,
            trigger,
            runtime,
            serving: config,
            own,
            pending,
            retained,
            borrowed,
            retry_at,
        };
        this.watch_files().await;
        this.own = this.load_cold(&this.serving).await;
        if this.own.iter().any(|webhook| is_impaired(webhook))
            && let Some(last_good) = last_good.await
        {
            this.fall_back(last_good).await;
        }
        this.context.outcomes.show(ReloadKind::Modules, load_errors(this.own.iter()));
        this.serve();
        this
    }

    /// Starts where a replica that had been running would now be: on the last good config, with
    /// the file's pending.
    async fn fall_back(&mut self, last_good: Arc<Source>) {
        let file = std::mem::replace(&mut self.serving, last_good);
        self.pending = Some(file.clone());
        self.watch_files().await;
        let loaded = self.load_cold(&self.serving).await;
        if let Some(error) = regressions(&loaded, &self.own) {
            self.context.outcomes.note(ReloadKind::Config, Some(error));
            self.own = loaded;
        } else {
            (self.serving, self.pending) = (file, None);
        }
        self.watch_files().await;
    }

    /// Whether there is a new config to try.
    async fn read_config(&mut self) -> bool {
        let file = self.serving.file.clone();
        let read = self.trigger.with(move |watcher| {
            Some(crate::source::from_read(watcher.read(&file)?, &file).map(Arc::new))
        });
        let Some(config) = read.await else { return false };
        let report =
            |why: &Problems| self.context.outcomes.note(ReloadKind::Config, Some(why.to_string()));
        self.pending = config.inspect_err(report).ok();
        self.pending.is_some()
    }

    async fn reload(&mut self, modules_changed: bool) {
        self.watch_files().await;
        let had_pending = self.pending.is_some();
        let mut config_error = None;
        if let Some(pending) = &self.pending {
            let loaded = self.load(pending).await;
            config_error = regressions(&self.own, &loaded);
            if config_error.is_none() {
                self.adopt(loaded);
                self.watch_files().await;
            }
        }
        if modules_changed && (!had_pending || config_error.is_some()) {
            self.own = self.load(&self.serving).await;
        }
        self.serve();

        let (outcomes, errors) = (&self.context.outcomes, load_errors(self.own.iter()));
        if had_pending {
            outcomes.note(ReloadKind::Config, config_error);
        }
        if modules_changed {
            outcomes.note(ReloadKind::Modules, errors);
        } else {
            outcomes.show(ReloadKind::Modules, errors);
        }
    }

    /// Makes the pending config the one that is served.
    fn adopt(&mut self, loaded: Webhooks) {
        if let Some(retained) = &mut self.retained {
            for webhook in self.own.iter() {
                retained.hold(route(webhook), webhook.clone(), Instant::now());
            }
            loaded.iter().for_each(|webhook| retained.release(&route(webhook)));
        }
        self.own = loaded;
        if let Some(pending) = self.pending.take() {
            self.serving = pending;
        }
    }

    /// Drops the paths that are no longer called, and takes from the last good config those that
    /// are called and missing.
    async fn follow_registration(&mut self) {
        let (registered, last_good) = {
            let cluster = self.context.cluster.borrow();
            (cluster.registered.clone(), cluster.last_good.clone())
        };
        let (Some(retained), Some(registered)) = (&mut self.retained, registered) else { return };
        let expired = retained.expire(&registered);
        if !expired.is_empty() {
            self.borrowed = None;
            self.serve();
            expired.iter().for_each(|route| {
                info!(path = route.path, "a removed webhook is no longer answered")
            });
        }

        let served = self.context.state.webhooks.load_full();
        let missing =
            registered.routes.into_iter().filter(|route| served.get(&route.path).is_none());
        let wanted = last_good.map(|text| (text, Vec::from_iter(missing)));
        let Some((text, missing)) = wanted.filter(|it| Some(it) != self.borrowed.as_ref()) else {
            return;
        };
        if let Ok(mut source) = Source::parse(&text, &self.serving.file) {
            source
                .config
                .webhooks
                .retain(|webhook| missing.contains(&Route::new(&webhook.path, webhook.kind)));
            let loaded = self.load(&source).await;
            if let Some(retained) = &mut self.retained {
                for webhook in loaded.iter() {
                    info!(
                        path = webhook.config.path,
                        "answering a registered path from the last good config"
                    );
                    retained.hold(route(webhook), webhook.clone(), Instant::now());
                }
            }
            self.serve();
        }
        self.borrowed = Some((text, missing));
    }

    /// For the start, where readiness does the waiting for caches.
    async fn load_cold(&self, source: &Source) -> Webhooks {
        let previous = self.own.iter().cloned().chain(self.retained(|_| true)).collect();
        let being_written = self.trigger.with(|watcher| watcher.changing()).await;
        let loaded = self.runtime.load_around(source, Some(&previous), &being_written).await;
        loaded.problems().for_each(Problem::log);
        loaded
    }

    async fn load(&self, source: &Source) -> Webhooks {
        let loaded = self.load_cold(source).await;
        let plugins: Vec<_> =
            loaded.iter().flat_map(|webhook| &webhook.plugins).map(|it| it.settled()).collect();
        _ = tokio::time::timeout(CACHE_WAIT, futures_util::future::join_all(plugins)).await;
        loaded
    }

    async fn watch_files(&self) {
        let sources = self.pending.iter().chain([&self.serving]);
        let files = sources.flat_map(|source| crate::modules::files(&source.config));
        let files = Vec::from_iter(files.chain([&self.serving.file]).cloned());
        self.trigger.watch(files).await;
    }

    fn retained(&self, keep: fn(&Route) -> bool) -> Vec<Arc<Webhook>> {
        let all = self.retained.iter().flat_map(Retained::iter);
        all.filter(|(route, _)| keep(route)).map(|(_, webhook)| webhook.clone()).collect()
    }

    fn serve(&mut self) {
        // Where a path has changed type, the validating webhook answers for both until the old one
        // is unregistered: a patch in reply to a validating call would fail it.
        let (first, last) = (self.retained(|it| !it.mutating), self.retained(|it| it.mutating));
        let served: Webhooks =
            first.into_iter().chain(self.own.iter().cloned()).chain(last).collect();
        let paths = |keep: fn(&Webhook) -> bool| {
            served.iter().filter(|it| keep(it)).map(|it| it.config.path.clone()).collect()
        };
        let (answers, impaired) = (paths(|_| true), paths(is_impaired));
        let mut plugins = self.own.iter().flat_map(|webhook| &webhook.plugins);
        let relies_on_memory = plugins.any(|it| it.is_loaded() && it.load_error.is_some());
        self.context.state.webhooks.store(Arc::new(served));
        self.context.announce(|served| {
            served.source = self.serving.clone();
            (served.answers, served.impaired) = (answers, impaired);
            served.relies_on_memory = relies_on_memory;
        });
        let is_failing = self.pending.is_some() || load_errors(self.own.iter()).is_some();
        self.retry_at = is_failing.then(|| Instant::now() + RETRY);
    }
}

fn route(webhook: &Webhook) -> Route {
    Route::new(&webhook.config.path, webhook.config.kind)
}

/// Whether it refuses every request, for want of a fail-closed plugin's module.
fn is_impaired(webhook: &Webhook) -> bool {
    let is_fail_closed = |plugin: &Plugin| match plugin.config.on_failure {
        _ if plugin.is_shadow() => false,
        OnFailure::Allow => false,
        OnFailure::Deny => true,
        OnFailure::Error => webhook.config.failure_policy == FailurePolicy::Fail,
    };
    webhook.plugins.iter().any(|plugin| !plugin.is_loaded() && is_fail_closed(plugin))
}

/// The errors of the paths that work in `current` and would refuse every request in `next`.
fn regressions(current: &Webhooks, next: &Webhooks) -> Option<String> {
    let works = |path| current.get(path).is_some_and(|webhook| !is_impaired(webhook));
    load_errors(next.iter().filter(|webhook| is_impaired(webhook) && works(&webhook.config.path)))
}

fn load_errors<'a>(webhooks: impl Iterator<Item = &'a Arc<Webhook>>) -> Option<String> {
    let problems = webhooks.flat_map(|webhook| &webhook.problems);
    let errors = problems.filter(|problem| problem.severity == Severity::Error);
    errors.map(Problem::to_string).reduce(|all, next| format!("{all}\n{next}"))
}
