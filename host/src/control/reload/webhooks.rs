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
    borrowing::Borrowing,
    context::ReloadContext,
    outcomes::ReloadKind,
    retained::Retained,
    rollout::{
        CACHE_WAIT, FIRST_RETRY, LONGEST_RETRY, Next, Rollout, is_impaired, lacks_module,
        load_errors, unpulled,
    },
    teams::Teams,
    trigger::Trigger,
    versions::Versions,
};
use crate::{
    control::{
        kept_settings::KeptSettings,
        replicas::{Route, Want},
        state::ClusterState,
        supervisor::Task,
        warmup::TEAM_WAIT,
    },
    webhook::{Loads, Problem, Runtime, Webhook, Webhooks},
};

/// How long the quick parts of a change wait for the slow ones, so that most changes are one swap.
const PATIENCE: Duration = Duration::from_millis(300);

pub struct WebhookReloader {
    context: ReloadContext,
    trigger: Trigger,
    runtime: Arc<Runtime>,
    loads: Loads,
    teams: Teams,
    /// The last valid config, and the one before it, each with its teams' last good files.
    wanted: Arc<Source>,
    before: Arc<Source>,
    is_file_broken: bool,
    has_started: bool,
    /// As much of `wanted` as is served, and the paths that are not served as it has them yet.
    own: Next,
    progress: Progress,
    /// Attempts whose outcome is still to be counted.
    attempts: Vec<ReloadKind>,
    /// `None` if the host cannot see what is registered.
    retained: Option<Retained<Arc<Webhook>>>,
    versions: Versions,
    borrowing: Borrowing,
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
            let cluster = self.context.cluster.borrow().clone();
            let has_changed = cluster.written.clone().is_some_and(|it| self.versions.observe(it));
            self.follow_registration(&cluster).await;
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
        runtime: Arc<Runtime>,
        teams: Teams,
        last_good: impl Future<Output = Option<Arc<Source>>>,
        grace: Option<Duration>,
    ) -> Self {
        let config = Arc::new(teams.included());
        let mut this = Self {
            teams,
            loads: runtime.loads(),
            context,
            trigger,
            runtime,
            wanted: config.clone(),
            before: config,
            is_file_broken: false,
            has_started: false,
            own: Next::default(),
            progress: Progress::Changed(Instant::now()),
            attempts: Vec::new(),
            retained: grace.map(Retained::new),
            versions: Versions::default(),
            borrowing: Borrowing::default(),
            retry_at: None,
            retry_pause: FIRST_RETRY,
        };
        this.start_loads().await;
        while matches!(this.progress, Progress::Changed(_)) || this.own.is_loading(None) {
            this.step().await;
        }
        if this.own.of(None).any(|webhook| lacks_module(webhook))
            && let Some(last_good) = last_good.await
        {
            this.fall_back(Source::clone(&last_good)).await;
        }
        let waited = Instant::now();
        while !this.teams.starting().is_empty() && waited.elapsed() < TEAM_WAIT {
            this.step().await;
        }
        this.loads.cache_wait = CACHE_WAIT;
        this.has_started = true;
        this.end_start();
        this
    }

    /// From here on, a call to a path that is not served does not wait for it.
    fn end_start(&self) {
        if self.has_started && self.teams.starting().is_empty() {
            self.context.state.starting.send_replace(false);
        }
    }

    /// Starts where a replica that had been running would now be: a path that would refuse every
    /// request, or whose module cannot be pulled, goes on from how the last good config has it.
    async fn fall_back(&mut self, mut last_good: Source) {
        let own = &self.own.webhooks;
        (last_good.config.webhooks)
            .retain(|it| own.get(&it.path).is_some_and(|it| lacks_module(it)));
        let earlier = self.runtime.load(&last_good, None).await;
        let better = |own: &Arc<Webhook>| {
            earlier.get(&own.config.path).filter(|it| !lacks_module(it)).unwrap_or(own).clone()
        };
        self.own.webhooks = own.iter().map(better).collect();
        self.start_loads().await;
        self.advance().await;
        if let Some(error) = self.own.refusal(None) {
            self.context.outcomes.note(ReloadKind::Config, Some(error));
        }
    }

    /// Waits one poll or until the loads have ended, and acts on what is new.
    async fn step(&mut self) {
        let (loads, is_idle) = (&self.loads, self.progress == Progress::Served { running: 0 });
        let loaded =
            async { if is_idle { std::future::pending().await } else { loads.finished().await } };
        let news = self.teams.news();
        let wake = async {
            tokio::select! { () = loaded => {}, () = news => {} }
        };
        let changed = self.trigger.changes_until(wake, false).await;
        if self.teams.take_news() {
            self.wanted = Arc::new(self.teams.included());
            self.start_loads().await;
        }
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
        } else if self.progress == (Progress::Served { running }) && self.loads.retry_pulls() {
            self.attempt_modules();
            self.start_loads().await;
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
                self.teams.follow(config, PATIENCE).await;
                self.before = mem::replace(&mut self.wanted, Arc::new(self.teams.included()));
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
        if self.own.refusal(None).is_some() && !self.is_file_broken {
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
        let webhooks =
            self.wanted.config.webhooks.iter().chain(served).chain(&self.borrowing.found);
        let plugins = Vec::from_iter(webhooks.flat_map(|webhook| &webhook.plugins));
        let files = plugins.iter().copied().flat_map(crate::modules::files);
        let files = Vec::from_iter(files.chain([self.wanted.file.clone()]));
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
        self.confine_outgoing();
        self.serve();
        self.report(running);
        self.keep_what_is_needed().await;
    }

    /// A team's webhook that is on its way out is held to the present ceiling too.
    fn confine_outgoing(&mut self) {
        let retained = self.retained.iter_mut().flat_map(Retained::webhooks_mut);
        for webhook in retained.chain(self.versions.webhooks_mut()) {
            let config = self.wanted.config.confined(&webhook.config);
            if config != webhook.config {
                let locate = |_: &str| self.wanted.locate("/include");
                *webhook = self.runtime.assemble(&config, &locate, Some(webhook), &self.loads);
            }
        }
    }

    fn next(&self) -> Next {
        let served = &self.own.webhooks;
        let answered = &served.iter().cloned().chain(self.retained(|_| true)).collect();
        let Self { runtime, loads, wanted, before, .. } = self;
        Rollout { runtime, loads, wanted, before, served, answered }.next()
    }

    fn report(&mut self, running: usize) {
        let (outcomes, errors) = (&self.context.outcomes, self.own.load_errors(None));
        let mut has_ended = |kind, has_ended: bool| {
            has_ended && self.attempts.extract_if(.., |it| *it == kind).count() > 0
        };
        if has_ended(ReloadKind::Config, !self.own.is_loading(None)) {
            outcomes.note(ReloadKind::Config, self.own.refusal(None));
        }
        if has_ended(ReloadKind::Modules, running == 0) {
            outcomes.note(ReloadKind::Modules, errors);
        } else {
            outcomes.show(ReloadKind::Modules, errors);
        }
        self.context.state.report("teams", self.teams.report(&self.own, outcomes));
        self.context.state.report("loading", self.own.loading.iter().map(|it| &*it.path).collect());
        self.context.announce(|served| served.starting_teams.clone_from(self.teams.starting()));
        self.end_start();
        let all = self.own.webhooks.iter().chain(&self.own.refused);
        // Whatever else is loading, which may be a pull that never gets through.
        let is_failing = load_errors(all).is_some();
        // One that is due stays so, however often a team's files change.
        let next_retry = self.retry_at.unwrap_or(Instant::now() + self.retry_pause);
        self.retry_at = is_failing.then_some(next_retry);
    }

    /// Drops the paths that are no longer called, and looks in the last good config for those that
    /// are called and missing, or called as another config has them.
    async fn follow_registration(&mut self, cluster: &ClusterState) {
        let (Some(retained), Some(registered)) = (&mut self.retained, &cluster.registered) else {
            return;
        };
        let expired = retained.expire(registered);
        if !expired.is_empty() {
            self.borrowing.forget_search();
            self.serve();
            expired.iter().for_each(|route| {
                info!(path = route.path, "a removed webhook is no longer answered")
            });
        }

        let served = self.context.state.webhooks.load_full();
        if self.borrowing.search(cluster, &self.wanted, &served, &self.versions) {
            self.start_loads().await;
        }
    }

    fn take_borrowed(&mut self) {
        let Some(retained) = &mut self.retained else { return };
        let has_loaded = |webhook: &mut config::Webhook| {
            webhook.plugins.iter().all(|plugin| self.loads.is_ready(plugin, None))
        };
        for config in self.borrowing.found.extract_if(.., has_loaded) {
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
            |version: &&Want| self.borrowing.found.iter().all(|it| it.path != version.route.path);
        let versions = self.versions.all().filter(is_ready).cloned().collect();
        let paths = |keep: fn(&Webhook) -> bool| {
            served.iter().filter(|it| keep(it)).map(|it| it.config.path.clone()).collect()
        };
        let (answers, impaired) = (paths(|_| true), paths(is_impaired));
        let unpulled = served.iter().flat_map(|it| unpulled(it, &self.loads)).collect();
        let mut source = Source::clone(&self.wanted);
        source.config.webhooks = own.iter().map(|webhook| webhook.config.clone()).collect();
        self.context.state.serve(served);
        self.context.announce(|served| {
            served.source = Arc::new(source);
            (served.answers, served.impaired) = (answers, impaired);
            served.unpulled = unpulled;
            served.held = self.own.held(&self.wanted.config);
            served.versions = versions;
            served.settings_files = KeptSettings::of(self.own.of(None));
            served.team_files = self.teams.good_files(&self.own);
        });
    }
}

fn route(webhook: &Webhook) -> Route {
    Route::new(&webhook.config.path, webhook.config.kind)
}
