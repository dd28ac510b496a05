//! How reloads went: in the log, in `/status` and in metrics.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use prometheus_client::metrics::{counter::Counter, family::Family, gauge::Gauge};
use serde_json::{Map, Value, json};

use crate::{control::events::Failure, server::ServerState};

type Labels = Vec<(&'static str, String)>;

/// What was reloaded: a kind, or a team's files.
type Subject = (&'static str, Option<String>);

const TEAM: &str = "team";

#[derive(Clone, Copy, PartialEq)]
pub enum ReloadKind {
    Config,
    Modules,
    Tls,
}

impl ReloadKind {
    fn as_str(self) -> &'static str {
        match self {
            Self::Config => "config",
            Self::Modules => "modules",
            Self::Tls => "tls",
        }
    }
}

pub struct Outcomes {
    state: Arc<ServerState>,
    reloads: Family<Labels, Counter>,
    failing: Family<Labels, Gauge>,
    status: Mutex<Map<String, Value>>,
    errors: Mutex<BTreeMap<Subject, Option<String>>>,
}

impl Outcomes {
    pub fn new(state: &Arc<ServerState>) -> Arc<Self> {
        let (reloads, failing, status, errors) = Default::default();
        let outcomes = Self { state: state.clone(), reloads, failing, status, errors };
        let mut registry = state.registry.lock();
        registry.register("reloads", "Attempts to take up changed files", outcomes.reloads.clone());
        let help = "1 while what is on disk is not what is served";
        registry.register("reload_failing", help, outcomes.failing.clone());
        for what in [ReloadKind::Config, ReloadKind::Modules, ReloadKind::Tls] {
            outcomes.show(what, None);
        }
        Arc::new(outcomes)
    }

    /// Records an attempt.
    pub fn note(&self, what: ReloadKind, error: Option<String>) {
        self.count(&(what.as_str(), None), error.as_deref());
        self.show(what, error);
    }

    pub(super) fn note_team(&self, team: &str, error: Option<String>) {
        let subject = (TEAM, Some(team.to_owned()));
        self.count(&subject, error.as_deref());
        self.set(subject, error);
    }

    pub(super) fn forget_teams(&self, is_gone: impl Fn(&str) -> bool) {
        let mut errors = self.errors.lock();
        for (subject, _) in errors.extract_if(.., |it, _| it.1.as_deref().is_some_and(&is_gone)) {
            self.failing.remove(&labels(&subject, None));
            for result in ["ok", "failed"] {
                self.reloads.remove(&labels(&subject, Some(result)));
            }
        }
    }

    /// Records how things stand, with no attempt to count.
    pub(super) fn show(&self, what: ReloadKind, error: Option<String>) {
        self.set((what.as_str(), None), error.clone());
        let mut status = self.status.lock();
        status
            .insert(what.as_str().into(), json!({"time": jiff::Timestamp::now(), "error": error}));
        self.state.report("reload", status.clone().into());
    }

    /// All that does not load at the moment.
    pub fn failures(&self) -> Vec<Failure> {
        let errors = self.errors.lock();
        let failures = errors.iter().filter_map(|((what, team), error)| {
            let subject = team.as_ref().map_or((*what).to_owned(), |team| format!("{what} {team}"));
            let message = format!("{subject}: {}", error.as_ref()?);
            Some(Failure { reason: "LoadFailed", team: team.clone(), message })
        });
        failures.collect()
    }

    fn set(&self, subject: Subject, error: Option<String>) {
        self.failing.get_or_create(&labels(&subject, None)).set(error.is_some().into());
        for result in ["ok", "failed"] {
            self.reloads.get_or_create(&labels(&subject, Some(result))).inc_by(0);
        }
        self.errors.lock().insert(subject, error);
    }

    fn count(&self, subject: &Subject, error: Option<&str>) {
        let (what, team) = (subject.0, subject.1.as_deref());
        match error {
            None => tracing::info!(what, team, "reloaded"),
            Some(error) => {
                tracing::error!(what, team, error, "reload failed; keeping what was last good");
            }
        }
        let result = if error.is_none() { "ok" } else { "failed" };
        self.reloads.get_or_create(&labels(subject, Some(result))).inc();
    }
}

fn labels((what, team): &Subject, result: Option<&str>) -> Labels {
    let all = [("what", Some(*what)), (TEAM, team.as_deref()), ("result", result)];
    all.into_iter().filter_map(|(name, value)| Some((name, value?.to_owned()))).collect()
}
