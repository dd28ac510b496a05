//! The teams of a config's `include`.
//!
//! Each has a task of its own, which watches, reads and tries its files. The webhooks' reloader only
//! ever gets files that have loaded, so nothing that a team writes can make it wait.

mod loader;
mod report;
mod trial;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use loader::{TeamLoader, TeamState};
use tokio::{
    sync::{Notify, watch},
    task::JoinSet,
};
use wadmit_core::config::Source;

use crate::{
    control::{last_good::LastGood, registration::DryRun, supervisor::Supervisor},
    webhook::Runtime,
};

pub struct Teams {
    runtime: Arc<Runtime>,
    supervisor: Supervisor,
    kept: Option<LastGood>,
    dry_run: Option<Arc<DryRun>>,
    /// Without its teams' webhooks.
    config: watch::Sender<Arc<Source>>,
    news: Arc<Notify>,
    running: BTreeMap<String, Running>,
    /// Those of the first config that have not been served yet, for better or worse.
    starting: BTreeSet<String>,
}

struct Running {
    /// Dropping it ends the task.
    _task: JoinSet<()>,
    updates: watch::Receiver<TeamState>,
    /// As last taken from `updates`.
    state: TeamState,
    /// The attempts and the error that were last reported.
    reported: (u64, Option<String>),
}

impl Teams {
    /// Starts to load the teams of `config`. One whose files do not load starts on what is `kept`.
    pub fn start(
        runtime: Arc<Runtime>,
        config: Arc<Source>,
        kept: Option<LastGood>,
        dry_run: Option<Arc<DryRun>>,
        supervisor: Supervisor,
    ) -> Self {
        let starting = config.config.include.iter().map(|team| team.name.clone()).collect();
        let (config, news, running) = (watch::Sender::new(config), Arc::default(), BTreeMap::new());
        let mut this = Self { runtime, supervisor, kept, dry_run, config, news, running, starting };
        this.start_and_stop_tasks();
        this
    }

    /// Gives the teams up to `patience` to read their files under `config`, so that they change with it.
    pub(super) async fn follow(&mut self, config: Arc<Source>, patience: Duration) {
        self.config.send_replace(config.clone());
        self.start_and_stop_tasks();
        let all_have_read = async {
            for team in self.running.values() {
                _ = team.updates.clone().wait_for(|it| Arc::ptr_eq(&it.config, &config)).await;
            }
        };
        _ = tokio::time::timeout(patience, all_have_read).await;
        self.take_news();
    }

    fn start_and_stop_tasks(&mut self) {
        let config = self.config.borrow().clone();
        let teams = &config.config.include;
        self.running.retain(|name, _| teams.iter().any(|team| team.name == *name));
        self.starting.retain(|name| teams.iter().any(|team| team.name == *name));
        for team in teams {
            self.running.entry(team.name.clone()).or_insert_with(|| {
                let kept = self.kept.as_ref().map(|kept| kept.of_team(&team.name));
                let (runtime, news) = (self.runtime.clone(), self.news.clone());
                let mut loader = TeamLoader::new(
                    team,
                    self.config.subscribe(),
                    runtime,
                    kept,
                    self.dry_run.clone(),
                    news,
                );
                let (updates, supervisor) = (loader.subscribe(), self.supervisor.clone());
                let mut _task = JoinSet::new();
                _task.spawn(async move { supervisor.run(&mut loader).await });
                let state = updates.borrow().clone();
                Running { _task, updates, state, reported: (0, None) }
            });
        }
    }

    /// Ends when there may be something to [take](Self::take_news).
    pub(super) async fn news(&self) {
        self.news.notified().await;
    }

    /// Whether any team's state has changed.
    pub(super) fn take_news(&mut self) -> bool {
        let changed =
            self.running.values_mut().filter(|it| it.updates.has_changed().is_ok_and(|it| it));
        changed.map(|team| team.state = team.updates.borrow_and_update().clone()).count() > 0
    }

    /// The config with each team's last good files.
    pub(super) fn included(&self) -> Source {
        let config = self.config.borrow().clone();
        let mut source = Source::clone(&config);
        for team in &config.config.include {
            if let Some(files) = &self.running[&team.name].state.files {
                source.include(&team.name, Ok(files.clone()));
            }
        }
        source
    }

    pub(super) fn starting(&self) -> &BTreeSet<String> {
        &self.starting
    }
}
