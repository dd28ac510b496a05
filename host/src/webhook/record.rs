//! Decision records: one line of the log for each step that somebody may later ask about.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use tracing::Level;
use wadmit_core::{config::Mode, failure::Cause, json::Node, matching::Basis};

use super::{
    outcome::{Step, StepResult},
    report::{Reporter, SHOWN_PATHS, brief, event},
};
use crate::traces::Parent;

pub const DEFAULT_RECORDS_A_SECOND: u32 = 100;

/// A quiet plugin may use this many seconds' records at once, as when a Deployment scales up.
const BURST_SECONDS: u32 = 5;

const TEXT_BYTES: usize = 1024;

static RECORDS_A_SECOND: AtomicU32 = AtomicU32::new(DEFAULT_RECORDS_A_SECOND);

/// Sets the rate for each plugin, mode and decision, so that a flood of one hides no other.
pub fn limit_records(a_second: u32) {
    RECORDS_A_SECOND.store(a_second, Relaxed);
}

/// What a record says beside the step and its request.
pub(super) struct Record<'a> {
    pub at: &'a Reporter<'a>,
    pub sha256: Option<&'a str>,
    /// Of a pulled module's manifest.
    pub digest: Option<&'a str>,
    /// The plugin's mode where no override matches.
    pub own_mode: Mode,
    pub trace: &'a Parent,
    /// Whether the plugin may have read a Secret that is not in the request.
    pub may_know_secrets: bool,
}

impl Record<'_> {
    /// Logs `step`, and fills in its [`paths`](Step::paths).
    pub fn write(&self, step: &mut Step) {
        let Self { at, sha256, digest, .. } = self;
        let is_mutation = matches!(step.result, StepResult::Mutated { .. });
        let withheld = step.withheld
            || (is_mutation || !step.warnings.is_empty())
                && (self.may_know_secrets || at.request.is_secret());
        if is_mutation {
            step.paths = self.paths(&step.result, withheld);
        }
        let step = &*step;
        let r#override = if let Basis::Override(index) = step.basis { Some(index) } else { None };
        let (message, denial, failure) = match &step.result {
            StepResult::Failed(failure) => ("plugin failed", None, Some(failure)),
            StepResult::Denied { message, .. } => ("plugin denied", message.as_deref(), None),
            StepResult::Mutated { .. } if step.mode == Mode::Enforce => {
                ("plugin mutated", None, None)
            }
            StepResult::Mutated { .. } => ("plugin would mutate", None, None),
            StepResult::Allowed if !step.warnings.is_empty() => ("plugin warned", None, None),
            StepResult::Allowed | StepResult::Skipped => {
                let is_skipped = matches!(step.result, StepResult::Skipped);
                let message = if is_skipped { "plugin skipped" } else { "plugin allowed" };
                if !step.mode.is_laxer_than(self.own_mode) && (!is_skipped || r#override.is_none())
                {
                    return event!(debug, at, step, decision = step.result.as_str(), "{message}");
                }
                (message, None, None)
            }
        };
        if failure.is_none() && !tracing::enabled!(Level::INFO) {
            return;
        }
        let Some(skipped) = self.pass(&step.result) else { return };

        let warnings = (!step.warnings.is_empty() && !withheld).then(|| step.warnings.join("; "));
        let members =
            step.members.iter().map(|it| format!("{}: {}", it.plugin, it.result.as_str()));
        let members = members.reduce(|all, next| format!("{all}, {next}"));
        macro_rules! record {
            ($level:ident) => {
                event!(
                    $level,
                    at,
                    step,
                    subresource =
                        Some(brief(&at.request.subresource())).filter(|it| !it.is_empty()),
                    dry_run =
                        at.request.json().get("dryRun").and_then(Node::as_bool).filter(|it| *it),
                    user = brief(&at.request.username()),
                    sha256,
                    digest,
                    decision = step.result.as_str(),
                    paths = is_mutation.then_some(&*step.paths),
                    text = denial.filter(|_| !withheld).map(cut),
                    warnings = warnings.as_deref().map(cut),
                    members = members.as_deref().map(cut),
                    cause = failure.map(|it| it.cause.as_str()),
                    detail = failure.map(ToString::to_string),
                    waived = step.waived.then_some(true),
                    "override" = r#override,
                    reason = step.reason.as_deref().map(cut),
                    withheld = withheld.then_some(true),
                    trace_id = self.trace.trace_id().map(tracing::field::display),
                    skipped,
                    "{message}"
                )
            };
        }
        if failure.is_some() { record!(error) } else { record!(info) }
    }

    /// `None` if the record is over the limit. Otherwise, how many were since the last, if any.
    fn pass(&self, result: &StepResult) -> Option<Option<u64>> {
        let (counters, rate) = (self.at.counters, RECORDS_A_SECOND.load(Relaxed));
        let passed = match result {
            StepResult::Failed(it) if it.cause == Cause::Overload => counters.overload_log.pass(),
            _ => counters.records[result.index()].pass_at(rate, rate.saturating_mul(BURST_SECONDS)),
        };
        if passed.is_none() {
            counters.lost_records.inc();
        }
        passed
    }

    /// The first paths that `result` changes, on one line.
    fn paths(&self, result: &StepResult, withheld: bool) -> String {
        let mut line = String::with_capacity(64);
        for (index, path) in result.changed_paths().enumerate() {
            if index == SHOWN_PATHS {
                return line + " and more";
            }
            let shown = if withheld { self.known_part(brief(&path)) } else { brief(&path) };
            let (comma, rest) = (if index > 0 { ", " } else { "" }, &path[shown.len()..]);
            line.extend([comma, shown, if rest.is_empty() { "" } else { "/…" }]);
        }
        line
    }

    /// As much of `path` as the plugin did not make up. It could have made a key from a Secret.
    fn known_part<'p>(&self, path: &'p str) -> &'p str {
        let is_known = |prefix: &&str| {
            matches!(*prefix, "/metadata/labels" | "/metadata/annotations")
                || self.at.request.object().is_some_and(|object| object.pointer(prefix).is_some())
        };
        let prefixes = path.match_indices('/').skip(1).map(|(end, _)| &path[..end]);
        prefixes.chain([path]).take_while(is_known).last().unwrap_or_default()
    }
}

fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(TEXT_BYTES)]
}
