//! Logs and counts what a plugin did. Object values never get here; a guest's own text may.

use wadmit_core::{config::Mode, limits::LOG_LINE_BYTES, review::Request};
use wadmit_sandbox::{Level, LogLine};

use super::{
    metrics::ModeMetrics,
    outcome::{Step, StepResult},
};

/// Logs with the fields that say which plugin and which request.
macro_rules! event {
    ($level:ident, $at:expr, $step:expr, $($rest:tt)+) => {
        tracing::$level!(
            team = $at.team,
            path = $at.path,
            plugin = $at.name,
            mode = $step.mode.as_str(),
            shadow = ($step.mode == Mode::Shadow).then_some(true),
            uid = brief(&$at.request.uid()),
            operation = $at.request.operation().as_str(),
            kind = brief(&$at.request.kind()[2]),
            namespace = brief(&$at.request.namespace()),
            name = brief(&$at.request.display_name()),
            $($rest)+
        )
    };
}

pub(super) use event;

/// As many as suit one line.
pub(super) const SHOWN_PATHS: usize = 20;

/// A client chooses these fields, and must not be able to fill the log with them.
pub(super) fn brief(text: &str) -> &str {
    &text[..text.floor_char_boundary(256)]
}

/// As many of `paths` as suit one line.
pub(super) fn paths(paths: &[String]) -> String {
    let shown: Vec<_> = paths.iter().take(SHOWN_PATHS).map(|path| brief(path)).collect();
    match paths.len().saturating_sub(SHOWN_PATHS) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Which plugin and which request a report is about.
pub(super) struct Reporter<'a> {
    pub team: Option<&'a str>,
    pub path: &'a str,
    pub name: &'a str,
    pub counters: &'a ModeMetrics,
    pub request: &'a Request,
}

impl Reporter<'_> {
    /// Reports `step`, and returns it without the text that had to be withheld.
    pub fn step(&self, mut step: Step, may_know_secrets: bool) -> Step {
        let quiet = matches!(
            step.result,
            StepResult::Allowed | StepResult::Mutated { .. } | StepResult::Skipped
        ) && step.logs.is_empty();
        step.withheld = !quiet && (may_know_secrets || self.request.is_secret());
        if step.withheld {
            step.logs.clear();
        }
        for LogLine { level, text } in &step.logs {
            let text = &text[..text.floor_char_boundary(LOG_LINE_BYTES)];
            match level {
                Level::Error => event!(error, self, step, text, "plugin log"),
                Level::Warn => event!(warn, self, step, text, "plugin log"),
                Level::Info => event!(info, self, step, text, "plugin log"),
                Level::Debug => event!(debug, self, step, text, "plugin log"),
            }
        }
        if !step.dropped.is_empty() {
            self.counters.dropped_removals.inc_by(step.dropped.len() as u64);
            event!(warn, self, step, paths = paths(&step.dropped), "removals dropped");
        }
        if let Some(left_out) = &step.left_out {
            let (paths, reason) = (paths(&left_out.paths), left_out.reason());
            event!(warn, self, step, paths, reason, "changes left out");
        }
        if let StepResult::Failed(failure) = &mut step.result {
            failure.guest_text.take_if(|_| step.withheld);
            self.counters.failures[failure.cause as usize].inc();
        }
        self.counters.results[step.result.index()].inc();
        step
    }
}
