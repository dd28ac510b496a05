//! Counters for requests and plugins. Every label comes from the config or from a fixed list.
//!
//! Series are made when a config loads, so each starts at zero and a request looks none up.

use prometheus_client::{
    metrics::{counter::Counter, family::Family, histogram::Histogram},
    registry::Registry,
};
use wadmit_core::failure::Cause;

use super::outcome::StepResult;

type Labels = Vec<(&'static str, String)>;
type Counters = Family<Labels, Counter>;
type Durations = Family<Labels, Histogram, fn() -> Histogram>;

/// How a request can end, in the order of [`PathMetrics::decisions`].
pub(super) const DECISIONS: [&str; 4] = ["allowed", "mutated", "denied", "error"];

/// How a lookup can end, in the order of [`PluginMetrics::lookups`].
pub(super) const LOOKUP_RESULTS: [&str; 5] =
    ["found", "notFound", "notGranted", "unavailable", "tooLarge"];

pub(super) struct Metrics {
    requests: Counters,
    request_durations: Durations,
    decisions: Counters,
    shadow_verdicts: Counters,
    failures: Counters,
    dropped_removals: Counters,
    lookups: Counters,
    plugin_durations: Durations,
}

pub(super) struct PathMetrics {
    pub decisions: [Counter; 4],
    pub duration: Histogram,
}

pub(super) struct PluginMetrics {
    /// In the order of [`StepResult::NAMES`].
    pub results: [Counter; 4],
    /// In the order of [`Cause::ALL`].
    pub failures: [Counter; Cause::ALL.len()],
    pub lookups: [Counter; 5],
    pub dropped_removals: Counter,
    pub duration: Histogram,
}

fn durations() -> Durations {
    Family::new_with_constructor(|| {
        Histogram::new([0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0])
    })
}

/// One counter for each value of the label `name`.
fn each<const N: usize>(
    family: &Counters,
    labels: &Labels,
    name: &'static str,
    values: [&str; N],
) -> [Counter; N] {
    values.map(|value| {
        family.get_or_create_owned(&[&labels[..], &[(name, value.to_owned())]].concat())
    })
}

impl Metrics {
    pub fn new() -> Self {
        Self {
            requests: Family::default(),
            request_durations: durations(),
            decisions: Family::default(),
            shadow_verdicts: Family::default(),
            failures: Family::default(),
            dropped_removals: Family::default(),
            lookups: Family::default(),
            plugin_durations: durations(),
        }
    }

    pub fn register(&self, registry: &mut Registry) {
        for (name, help, family) in [
            ("requests", "Reviews answered, by decision", &self.requests),
            ("decisions", "Calls of enforcing plugins, by decision", &self.decisions),
            ("shadow_verdicts", "What shadow plugins would have decided", &self.shadow_verdicts),
            ("failures", "Calls that gave no decision, by cause", &self.failures),
            ("dropped_removals", "Removals that the guard dropped", &self.dropped_removals),
            ("lookups", "Lookups by plugins, by result", &self.lookups),
        ] {
            registry.register(name, help, family.clone());
        }
        for (name, help, family) in [
            ("request_duration_seconds", "Time to judge a review", &self.request_durations),
            (
                "plugin_duration_seconds",
                "Time in a plugin, its queue and the guard",
                &self.plugin_durations,
            ),
        ] {
            registry.register(name, help, family.clone());
        }
    }

    pub fn path(&self, path: &str) -> PathMetrics {
        let labels = vec![("path", path.to_owned())];
        PathMetrics {
            decisions: each(&self.requests, &labels, "decision", DECISIONS),
            duration: self.request_durations.get_or_create_owned(&labels),
        }
    }

    pub fn plugin(&self, path: &str, plugin: &str, shadow: bool) -> PluginMetrics {
        let labels = vec![("path", path.to_owned()), ("plugin", plugin.to_owned())];
        let (results, name) =
            if shadow { (&self.shadow_verdicts, "verdict") } else { (&self.decisions, "decision") };
        // Alerts tell a shadow plugin's failures, which harm nobody, from the rest.
        let mode = if shadow { "shadow" } else { "enforce" };
        let with_mode = [&labels[..], &[("mode", mode.to_owned())]].concat();
        PluginMetrics {
            results: each(results, &labels, name, StepResult::NAMES),
            failures: each(&self.failures, &with_mode, "cause", Cause::ALL.map(Cause::as_str)),
            lookups: each(&self.lookups, &labels, "result", LOOKUP_RESULTS),
            dropped_removals: self.dropped_removals.get_or_create_owned(&with_mode),
            duration: self.plugin_durations.get_or_create_owned(&labels),
        }
    }
}
