//! How reloads went: in the log, in `/status` and in metrics.

use std::sync::Arc;

use parking_lot::Mutex;
use prometheus_client::metrics::{counter::Counter, family::Family, gauge::Gauge};
use serde_json::{Map, Value, json};

use crate::server::ServerState;

type Labels<const N: usize> = [(&'static str, &'static str); N];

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
    reloads: Family<Labels<2>, Counter>,
    failing: Family<Labels<1>, Gauge>,
    status: Mutex<Map<String, Value>>,
}

impl Outcomes {
    pub fn new(state: &Arc<ServerState>) -> Arc<Self> {
        let (reloads, failing, status) = Default::default();
        let outcomes = Self { state: state.clone(), reloads, failing, status };
        let mut registry = state.registry.lock();
        registry.register("reloads", "Attempts to take up changed files", outcomes.reloads.clone());
        let help = "1 while what is on disk is not what is served";
        registry.register("reload_failing", help, outcomes.failing.clone());
        for what in [ReloadKind::Config, ReloadKind::Modules, ReloadKind::Tls] {
            outcomes.count(what, "ok", 0);
            outcomes.count(what, "failed", 0);
            outcomes.show(what, None);
        }
        Arc::new(outcomes)
    }

    /// Records an attempt.
    pub fn note(&self, what: ReloadKind, error: Option<String>) {
        match &error {
            None => tracing::info!(what = what.as_str(), "reloaded"),
            Some(error) => {
                tracing::error!(
                    what = what.as_str(),
                    error,
                    "reload failed; keeping what was last good"
                );
            }
        }
        self.count(what, if error.is_none() { "ok" } else { "failed" }, 1);
        self.show(what, error);
    }

    /// Records how things stand, with no attempt to count.
    pub(super) fn show(&self, what: ReloadKind, error: Option<String>) {
        self.failing.get_or_create(&[("what", what.as_str())]).set(error.is_some().into());
        let mut status = self.status.lock();
        status
            .insert(what.as_str().into(), json!({"time": jiff::Timestamp::now(), "error": error}));
        self.state.report("reload", status.clone().into());
    }

    fn count(&self, what: ReloadKind, result: &'static str, by: u64) {
        self.reloads.get_or_create(&[("what", what.as_str()), ("result", result)]).inc_by(by);
    }
}
