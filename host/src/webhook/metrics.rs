//! Counters for requests and plugins. Each belongs to its webhook or plugin, so that it starts at
//! zero, costs a request no lookup, and goes when its owner does. Clones count together.

use std::sync::Arc;

use prometheus_client::metrics::{counter::Counter, histogram::Histogram};
use wadmit_core::{config::Mode, failure::Cause};

use super::outcome::StepResult;
use crate::throttle::Throttle;

/// How a request can end, in the order of [`PathMetrics::decisions`].
pub(super) const DECISIONS: [&str; 4] = ["allowed", "mutated", "denied", "error"];

/// How a lookup can end, in the order of [`PluginMetrics::lookups`].
pub(super) const LOOKUP_RESULTS: [&str; 5] =
    ["found", "notFound", "notGranted", "unavailable", "tooLarge"];

#[derive(Clone, Default)]
pub(super) struct PathMetrics {
    pub decisions: [Counter; DECISIONS.len()],
    pub outside_ceiling: Counter,
    pub duration: Durations,
}

#[derive(Clone, Default)]
pub(super) struct PluginMetrics {
    modes: [ModeMetrics; Mode::ALL.len()],
    pub undecided_overrides: Counter,
    pub waived_failures: Counter,
    pub lookups: [Counter; LOOKUP_RESULTS.len()],
    pub duration: Durations,
}

/// Counted for each mode, so that alerts can pass over a plugin that is only being tried.
#[derive(Clone, Default)]
pub(super) struct ModeMetrics {
    /// In the order of [`StepResult::NAMES`].
    pub results: [Counter; StepResult::NAMES.len()],
    /// In the order of [`Cause::ALL`].
    pub failures: [Counter; Cause::ALL.len()],
    pub dropped_removals: Counter,
    pub overload_log: Arc<Throttle>,
    /// The limits on decision records, in the order of [`StepResult::NAMES`].
    pub records: Arc<[Throttle; StepResult::NAMES.len()]>,
    pub lost_records: Counter,
}

impl PluginMetrics {
    pub fn in_mode(&self, mode: Mode) -> &ModeMetrics {
        &self.modes[mode as usize]
    }
}

/// In seconds.
#[derive(Clone)]
pub(super) struct Durations(pub Histogram);

impl Default for Durations {
    fn default() -> Self {
        Self(Histogram::new([
            0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0,
        ]))
    }
}
