//! One team's task: it follows the team's files, and keeps the last that loaded.

use std::{
    future::pending,
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::sync::{Notify, watch};
use tracing::warn;
use wadmit_core::config::{Excess, Problems, Source, Team, TeamFiles, TeamSource};
use wadmit_sandbox::Job;

use super::trial::{self, Trial};
use crate::{
    control::{
        last_good::LastGood,
        registration::DryRun,
        reload::{
            rollout::{FIRST_RETRY, LONGEST_RETRY},
            trigger::Trigger,
        },
        supervisor::Task,
    },
    kube::api,
    source,
    webhook::Runtime,
};

/// A file can have a problem in every other byte, and its error goes into the log and `/status`.
const ERROR_BYTES: usize = 8 << 10;

#[derive(Clone)]
pub(super) struct TeamState {
    /// What `files` were read under.
    pub config: Arc<Source>,
    /// What to serve.
    pub files: Option<Arc<TeamSource>>,
    /// Why that is not what is on disk.
    pub error: Option<String>,
    /// How many attempts have ended.
    pub attempts: u64,
}

pub(super) struct TeamLoader {
    team: Team,
    configs: watch::Receiver<Arc<Source>>,
    runtime: Arc<Runtime>,
    kept: Option<LastGood>,
    dry_run: Option<Arc<DryRun>>,
    trigger: Trigger,
    /// The files as they last came to rest.
    on_disk: Result<TeamFiles, Problems>,
    /// Some have changed since, and are read once a new one beside them has come to rest too.
    is_stale: bool,
    trial: Option<Job<Arc<Trial>>>,
    /// Kept until the reloader has surely loaded the same, or until the next attempt if it failed.
    last_trial: Option<Arc<Trial>>,
    retry_at: Option<Instant>,
    retry_pause: Duration,
    state: watch::Sender<TeamState>,
    news: Arc<Notify>,
}

impl Task for TeamLoader {
    const NAME: &str = "team";

    async fn run(&mut self, _: bool) {
        self.read().await;
        self.attempt().await;
        loop {
            self.step().await;
        }
    }
}

impl TeamLoader {
    pub fn new(
        team: &Team,
        configs: watch::Receiver<Arc<Source>>,
        runtime: Arc<Runtime>,
        kept: Option<LastGood>,
        dry_run: Option<Arc<DryRun>>,
        news: Arc<Notify>,
    ) -> Self {
        let config = configs.borrow().clone();
        Self {
            team: team.clone(),
            state: watch::Sender::new(TeamState { config, files: None, error: None, attempts: 0 }),
            trigger: Trigger::listen().expect("the config's own trigger has set up SIGHUP"),
            on_disk: Ok(TeamFiles::new()),
            is_stale: false,
            trial: None,
            last_trial: None,
            retry_at: None,
            retry_pause: FIRST_RETRY,
            configs,
            runtime,
            kept,
            dry_run,
            news,
        }
    }

    pub fn subscribe(&self) -> watch::Receiver<TeamState> {
        self.state.subscribe()
    }

    /// Waits one poll or until the trial has ended, and acts on what is new.
    async fn step(&mut self) {
        let (trial, mut configs) = (self.trial.clone(), self.configs.clone());
        let tried = async {
            let Some(trial) = trial else { return pending().await };
            _ = trial.wait().await;
        };
        let wake = async {
            tokio::select! { () = tried => {}, _ = configs.changed() => {} }
        };
        self.is_stale |= !self.trigger.changes_until(wake, true).await.is_empty();
        let team = self.team.clone();
        let is_at_rest = self.trigger.with(move |watcher| {
            watcher.discover(source::list_team(&team).unwrap_or_default());
            watcher.changing().is_empty()
        });
        let is_at_rest = is_at_rest.await;
        let has_changed = is_at_rest && std::mem::take(&mut self.is_stale);
        let is_due = is_at_rest && self.retry_at.take_if(|at| *at <= Instant::now()).is_some();
        let is_retry = is_due && self.state.borrow().error.is_some();
        if is_due && !is_retry {
            self.last_trial = None;
        }

        let is_reconfigured = self.follow_config().await;
        if has_changed || is_retry {
            self.retry_pause =
                if is_retry { LONGEST_RETRY.min(2 * self.retry_pause) } else { FIRST_RETRY };
            self.read().await;
        }
        if has_changed || is_retry || is_reconfigured {
            self.attempt().await;
        } else if let Some(result) = self.trial.as_ref().and_then(Job::result) {
            self.last_trial = result.clone().ok();
            match result {
                Ok(trial) => self.conclude(Some(trial.files.clone()), trial.error.clone()).await,
                Err(error) => self.conclude(None, Some(error.to_string())).await,
            }
        }
    }

    /// If the config has changed, reads what is served under it, whatever is on disk.
    async fn follow_config(&mut self) -> bool {
        let config = self.configs.borrow_and_update().clone();
        let is_new = !Arc::ptr_eq(&config, &self.state.borrow().config);
        let mut teams = config.config.include.iter().filter(|_| is_new);
        let Some(team) = teams.find(|it| it.name == self.team.name) else { return false };
        if std::mem::replace(&mut self.team, team.clone()).files != team.files {
            self.read().await;
        }
        let files = match self.accepted() {
            Some(accepted) => self.parse(&config, accepted.files.clone(), Excess::Cut).await.ok(),
            None => None,
        };
        self.publish(|state| (state.config, state.files) = (config, files));
        true
    }

    async fn read(&mut self) {
        let team = self.team.clone();
        let read = self.trigger.with(move |watcher| {
            watcher.watch(source::list_team(&team).unwrap_or_default());
            source::read_team(&team)
        });
        self.on_disk = read.await;
    }

    /// Starts to try the files on disk, in place of any that are being tried.
    async fn attempt(&mut self) {
        (self.trial, self.retry_at) = (None, None);
        let (config, accepted) = (self.state.borrow().config.clone(), self.accepted());
        let parsed = match self.on_disk.clone() {
            // More often a volume that has gone than a team that wants no policy.
            Ok(files) if files.is_empty() => Err(Problems::one(source::no_files(&self.team))),
            Ok(files) => self.parse(&config, files, Excess::Refuse).await,
            Err(problems) => Err(problems),
        };
        let files = match parsed {
            Ok(files) => files,
            Err(problems) => return self.conclude(None, Some(problems.to_string())).await,
        };
        let new = trial::new_plugins(&files, accepted.as_deref());
        let modules = Vec::from_iter(new.iter().flat_map(|it| crate::modules::files(it.2)));
        self.trigger.with(|watcher| watcher.add(modules)).await;
        let entries = trial::new_entries(&config.config, &files, accepted.as_deref());
        let dry_run = self.dry_run.clone().map(|dry_run| (dry_run, entries));
        let trial = trial::run(self.runtime.clone(), dry_run, files, accepted);
        self.trial = Some(Job::spawn(async { Ok(Arc::new(trial.await)) }));
    }

    /// Ends an attempt. Files with a broken module are served only for want of any others.
    async fn conclude(&mut self, mut tried: Option<Arc<TeamSource>>, error: Option<String>) {
        let earlier = match self.accepted() {
            _ if error.is_none() => None,
            None => self.kept_files().await.unwrap_or_else(|error| {
                // Once these files were served, the next attempt would not look for better ones.
                tried = None;
                self.warn_of_kept(&error);
                None
            }),
            accepted => accepted,
        };
        // The errors of a module that is served are the reloader's to report, and to try again.
        let is_served =
            tried.is_some() && earlier.as_ref().is_none_or(|it| Some(it) == tried.as_ref());
        self.publish(|state| {
            let error = error.map(shortened);
            (state.files, state.error) = if is_served { (tried, None) } else { (earlier, error) };
            state.attempts += 1;
        });
        (self.trial, self.retry_at) = (None, Some(Instant::now() + self.retry_pause));
    }

    /// An error means that it is not known whether there are any.
    async fn kept_files(&self) -> Result<Option<Arc<TeamSource>>, api::Error> {
        let Some(kept) = &self.kept else { return Ok(None) };
        let Some(files) = kept.read_team().await? else { return Ok(None) };
        let config = self.state.borrow().config.clone();
        let parsed = self.parse(&config, files, Excess::Cut).await;
        Ok(parsed.inspect_err(|problems| self.warn_of_kept(problems)).ok())
    }

    fn warn_of_kept(&self, error: &dyn std::fmt::Display) {
        warn!(team = self.team.name, %error, "cannot use the team's last good files");
    }

    async fn parse(
        &self,
        config: &Arc<Source>,
        files: TeamFiles,
        excess: Excess,
    ) -> Result<Arc<TeamSource>, Problems> {
        let (team, config) = (self.team.clone(), config.clone());
        let parse = move || TeamSource::parse(files, &team, &config.config, excess).map(Arc::new);
        tokio::task::spawn_blocking(parse).await.unwrap_or_else(|_| {
            Err(Problems::one(format!("{}: the host panicked", self.team.files.display())))
        })
    }

    fn accepted(&self) -> Option<Arc<TeamSource>> {
        self.state.borrow().files.clone()
    }

    fn publish(&self, change: impl FnOnce(&mut TeamState)) {
        self.state.send_modify(change);
        self.news.notify_one();
    }
}

pub(super) fn shortened(error: String) -> String {
    if error.len() <= ERROR_BYTES {
        return error;
    }
    let rest = "…\n`wadmit check` lists the rest";
    error[..error.floor_char_boundary(ERROR_BYTES - rest.len())].to_owned() + rest
}
