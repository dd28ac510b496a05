//! Keeping the served webhooks in step with the config file and its modules.
//!
//! Loads run in the background and this loop never waits for one, so it sees every edit at once.

use std::{
    mem,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use tracing::info;
use wadmit_core::config::{self, Source};

use super::{
    context::ReloadContext,
    outcomes::ReloadKind,
    retained::Retained,
    rollout::{Next, Rollout, is_impaired, load_errors},
    trigger::Trigger,
    versions::Versions,
};
use crate::{
    control::{
        replicas::{Route, Want},
        supervisor::Task,
    },
    webhook::{Loads, Problem, Runtime, Webhook, Webhooks},
};

/// A load can fail for a passing reason, such as a busy machine, with no file to change after.
/// The pause doubles, because a module that hangs costs ten seconds of a core each time.
const FIRST_RETRY: Duration = Duration::from_secs(30);
const LONGEST_RETRY: Duration = Duration::from_secs(480);

/// How long the quick parts of a change wait for the slow ones, so that most changes are one swap.
const PATIENCE: Duration = Duration::from_millis(300);

/// How long a reload waits for the caches of new grants, which would answer `unavailable`. At the
/// start it is readiness that waits for them.
const CACHE_WAIT: Duration = Duration::from_secs(10);

pub struct WebhookReloader {
    context: ReloadContext,
    trigger: Trigger,
    runtime: Runtime,
    loads: Loads,
    /// The last valid config, and the one before it.
    wanted: Arc<Source>,
    before: Arc<Source>,
    is_file_broken: bool,
    /// As much of `wanted` as is served, and the paths that are not served as it has them yet.
    own: Next,
    progress: Progress,
    /// Attempts whose outcome is still to be counted.
    attempts: Vec<ReloadKind>,
    /// `None` if the host cannot see what is registered.
    retained: Option<Retained<Arc<Webhook>>>,
    versions: Versions,
    /// The last good config and the routes that were last looked for in it.
    borrowed: Option<(Arc<[u8]>, Vec<Route>)>,
    /// The webhooks that were found there, until they have loaded.
    borrowing: Vec<config::Webhook>,
    retry_at: Option<Instant>,
    retry_pause: Duration,
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    /// Nothing has been served of the changes since this time.
    Changed(Instant),
    /// What is served was put together while this many loads were running.
    Served { running: usize },
}

impl Task for WebhookReloader {
    const NAME: &str = "reload";

    async fn run(&mut self, restarted: bool) {
        self.trigger.rescan(restarted);
        loop {
            self.step().await;
            let written = self.context.cluster.borrow().written.clone();
            let has_changed = written.is_some_and(|written| self.versions.observe(written));
            self.follow_registration().await;
            if has_changed {
                self.serve();
            }
        }
    }
}

impl WebhookReloader {
    /// Serves each path of `config` as it loads, following edits meanwhile, and returns once all
    /// have. A removed path is answered for `grace` once unregistered.
    pub async fn start(
        context: ReloadContext,
        trigger: Trigger,
        runtime: Runtime,
        config: Arc<Source>,
        last_good: impl Future<Output = Option<Arc<Source>>>,
        grace: Option<Duration>,
    ) -> Self {
        let mut this = Self {
            loads: runtime.loads(),
            context,
            trigger,
            runtime,
            wanted: config.clone(),
            before: config,
            is_file_broken: false,
            own: Next { webhooks: Webhooks::default(), loading: Vec::new(), refused: None },
            progress: Progress::Changed(Instant::now()),
            attempts: Vec::new(),
            retained: grace.map(Retained::new),
            versions: Versions::default(),
            borrowed: None,
            borrowing: Vec::new(),
            retry_at: None,
            retry_pause: FIRST_RETRY,
        };
        this.start_loads().await;
        while matches!(this.progress, Progress::Changed(_)) || !this.own.loading.is_empty() {
            this.step().await;
        }
        if this.own.webhooks.iter().any(|webhook| is_impaired(webhook))
            && let Some(last_good) = last_good.await
        {
            this.fall_back(Source::clone(&last_good)).await;
        }
        this.loads.cache_wait = CACHE_WAIT;
        this.context.state.starting.send_replace(false);
        this
    }

    /// Starts where a replica that had been running would now be: a path that would refuse every
    /// request goes on from how the last good config has it.
    async fn fall_back(&mut self, mut last_good: Source) {
        let own = &self.own.webhooks;
        (last_good.config.webhooks)
            .retain(|it| own.get(&it.path).is_some_and(|it| is_impaired(it)));
        let earlier = self.runtime.load(&last_good, None).await;
        let better = |own: &Arc<Webhook>| {
            earlier.get(&own.config.path).filter(|it| !is_impaired(it)).unwrap_or(own).clone()
        };
        self.own.webhooks = own.iter().map(better).collect();
        self.start_loads().await;
        self.advance().await;
        if let Some(error) = &self.own.refused {
            self.context.outcomes.note(ReloadKind::Config, Some(error.clone()));
        }
    }

    /// Waits one poll or until the loads have ended, and acts on what is new.
    async fn step(&mut self) {
        let (loads, is_idle) = (&self.loads, self.progress == Progress::Served { running: 0 });
        let loaded =
            async { if is_idle { std::future::pending().await } else { loads.finished().await } };
        let changed = self.trigger.changes_until(loaded, false).await;
        if !changed.is_empty() {
            (self.retry_at, self.retry_pause) = (None, FIRST_RETRY);
            self.take_up(changed).await;
        } else if self.retry_at.take_if(|at| *at <= Instant::now()).is_some() {
            self.retry_pause = LONGEST_RETRY.min(2 * self.retry_pause);
            self.loads.retry(&self.trigger.with(|watcher| watcher.changing()).await);
            self.attempt_modules();
            self.start_loads().await;
        }
        let running = self.loads.running();
        let is_due = match self.progress {
            Progress::Changed(since) => running == 0 || since.elapsed() >= PATIENCE,
            served => served != Progress::Served { running },
        };
        if is_due {
            self.advance().await;
        }
    }

    async fn take_up(&mut self, changed: Vec<PathBuf>) {
        if changed.contains(&self.wanted.file) {
            self.read_config().await;
        }
        if changed.iter().any(|path| *path != self.wanted.file) {
            self.loads.reread(&changed);
            self.attempt_modules();
        }
        self.start_loads().await;
    }

    async fn read_config(&mut self) {
        let file = self.wanted.file.clone();
        let read = self.trigger.with(move |watcher| {
            Some(crate::source::from_read(watcher.read(&file)?, &file).map(Arc::new))
        });
        let Some(config) = read.await else { return };
        self.is_file_broken = config.is_err();
        match config {
            Ok(config) => {
                self.before = mem::replace(&mut self.wanted, config);
                self.attempts.push(ReloadKind::Config);
            }
            Err(problems) => {
                self.attempts.retain(|kind| *kind != ReloadKind::Config);
                self.context.outcomes.note(ReloadKind::Config, Some(problems.to_string()));
            }
        }
    }

    /// A module may also be what a refused path is waiting for.
    fn attempt_modules(&mut self) {
        self.attempts.push(ReloadKind::Modules);
        if self.own.refused.is_some() && !self.is_file_broken {
            self.attempts.push(ReloadKind::Config);
        }
    }

    async fn start_loads(&mut self) {
        self.runtime.warm(&self.wanted.config);
        self.keep_what_is_needed().await;
        if matches!(self.progress, Progress::Served { .. }) {
            self.progress = Progress::Changed(Instant::now());
        }
    }

    /// Watches the files and runs the loads of all that is served or wanted, and no others.
    async fn keep_what_is_needed(&mut self) {
        let served = self.own.webhooks.iter().map(|webhook| &webhook.config);
        let webhooks = self.wanted.config.webhooks.iter().chain(served).chain(&self.borrowing);
        let plugins = Vec::from_iter(webhooks.flat_map(|webhook| &webhook.plugins));
        let files = plugins.iter().copied().flat_map(crate::modules::files);
        let files = Vec::from_iter(files.chain([&self.wanted.file]).cloned());
        self.trigger.watch(files).await;
        self.loads.want(plugins);
    }

    /// Serves all that has loaded.
    async fn advance(&mut self) {
        let running = self.loads.running();
        self.progress = Progress::Served { running };
        let next = self.next();
        let known = Vec::from_iter(self.own.webhooks.problems());
        next.webhooks.problems().filter(|it| !known.contains(it)).for_each(Problem::log);
        if let Some(retained) = &mut self.retained {
            for webhook in self.own.webhooks.iter() {
                retained.hold(route(webhook), webhook.clone(), Instant::now());
            }
        }
        self.own = next;
        self.take_borrowed();
        if let Some(retained) = &mut self.retained {
            self.own.webhooks.iter().for_each(|webhook| retained.release(&route(webhook)));
        }
        self.serve();
        self.report(running);
        self.keep_what_is_needed().await;
    }

    fn next(&self) -> Next {
        let served = &self.own.webhooks;
        let answered = &served.iter().cloned().chain(self.retained(|_| true)).collect();
        let Self { runtime, loads, wanted, before, .. } = self;
        Rollout { runtime, loads, wanted, before, served, answered }.next()
    }

    fn report(&mut self, running: usize) {
        let (outcomes, errors) = (&self.context.outcomes, load_errors(self.own.webhooks.iter()));
        let mut has_ended = |kind, has_ended: bool| {
            has_ended && self.attempts.extract_if(.., |it| *it == kind).count() > 0
        };
        if has_ended(ReloadKind::Config, self.own.loading.is_empty()) {
            outcomes.note(ReloadKind::Config, self.own.refused.clone());
        }
        if has_ended(ReloadKind::Modules, running == 0) {
            outcomes.note(ReloadKind::Modules, errors.clone());
        } else {
            outcomes.show(ReloadKind::Modules, errors.clone());
        }
        self.context.state.report("loading", self.own.loading.clone().into());
        let is_failing = running == 0 && (errors.is_some() || self.own.refused.is_some());
        self.retry_at = is_failing.then(|| Instant::now() + self.retry_pause);
    }

    /// Drops the paths that are no longer called, and looks in the last good config for those that
    /// are called and missing, or called as another config has them.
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
        let lacking = self.versions.lacking().map(|version| version.route.clone());
        let wanted = last_good.map(|text| (text, Vec::from_iter(missing.chain(lacking))));
        let Some((text, missing)) = wanted.filter(|it| Some(it) != self.borrowed.as_ref()) else {
            return;
        };
        if let Ok(source) = Source::parse(&text, &self.wanted.file) {
            self.borrowing = source.config.webhooks;
            self.borrowing.retain(|it| match served.get(&it.path) {
                None => missing.contains(&Route::new(&it.path, it.kind)),
                Some(served) => self.versions.lacks(it) && !served.config.is_called_like(it),
            });
            self.start_loads().await;
        }
        self.borrowed = Some((text, missing));
    }

    fn take_borrowed(&mut self) {
        let Some(retained) = &mut self.retained else { return };
        let has_loaded = |webhook: &mut config::Webhook| {
            webhook.plugins.iter().all(|plugin| self.loads.is_ready(plugin, None))
        };
        for config in self.borrowing.extract_if(.., has_loaded) {
            info!(path = config.path, "answering a registered path from the last good config");
            let locate = |_: &str| "the last good config".to_owned();
            let own = self.own.webhooks.get(&config.path).map(Arc::as_ref);
            let webhook = self.runtime.assemble(&config, &locate, own, &self.loads);
            webhook.problems.iter().for_each(Problem::log);
            if webhook.plugins.iter().all(|plugin| plugin.load_error.is_none()) {
                self.versions.insert(&webhook);
            }
            retained.hold(route(&webhook), webhook, Instant::now());
        }
    }

    fn retained(&self, keep: fn(&Route) -> bool) -> Vec<Arc<Webhook>> {
        let all = self.retained.iter().flat_map(Retained::iter);
        all.filter(|(route, _)| keep(route)).map(|(_, webhook)| webhook.clone()).collect()
    }

    fn serve(&mut self) {
        let own = &self.own.webhooks;
        // Where a path has changed type, the validating webhook answers for both until the old one
        // is unregistered: a patch in reply to a validating call would fail it.
        let (first, last) = (self.retained(|it| !it.mutating), self.retained(|it| it.mutating));
        let mut served: Webhooks =
            first.into_iter().chain(own.iter().cloned()).chain(last).collect();
        self.versions.set_current(served.iter().chain(own.iter()));
        served.transitions = self.versions.transitions(&served);
        let is_ready =
            |version: &&Want| self.borrowing.iter().all(|it| it.path != version.route.path);
        let versions = self.versions.all().filter(is_ready).cloned().collect();
        let paths = |keep: fn(&Webhook) -> bool| {
            served.iter().filter(|it| keep(it)).map(|it| it.config.path.clone()).collect()
        };
        let (answers, impaired) = (paths(|_| true), paths(is_impaired));
        let mut source = Source::clone(&self.wanted);
        source.config.webhooks = own.iter().map(|webhook| webhook.config.clone()).collect();
        let mut plugins = own.iter().flat_map(|webhook| &webhook.plugins);
        let relies_on_memory = source.config != self.wanted.config
            || plugins.any(|it| it.is_loaded() && it.load_error.is_some());
        self.context.state.serve(served);
        self.context.announce(|served| {
            served.source = Arc::new(source);
            (served.answers, served.impaired) = (answers, impaired);
            served.relies_on_memory = relies_on_memory;
            served.versions = versions;
        });
    }
}

fn route(webhook: &Webhook) -> Route {
    Route::new(&webhook.config.path, webhook.config.kind)
}
