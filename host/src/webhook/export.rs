//! A set's metrics as Prometheus sees them. Every label comes from the config or from a fixed list.

use std::fmt;

use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::{TypedMetric, counter::Counter, gauge::ConstGauge},
};
use wadmit_core::failure::Cause;

use super::{
    metrics::{DECISIONS, LOOKUP_RESULTS},
    outcome::StepResult,
    plugin::Plugin,
    set::Webhooks,
};

type Labels<'a> = Vec<(&'static str, &'a str)>;

impl Collector for Webhooks {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let out = &mut encoder;
        let paths = self.iter().map(|it| (vec![("path", &*it.config.path)], &it.metrics));
        let paths: Vec<_> = paths.collect();
        let rows = paths
            .iter()
            .flat_map(|(at, it)| each(at.clone(), "decision", DECISIONS, &it.decisions));
        family(out, "requests", "Reviews answered, by decision.", rows)?;
        let rows = paths.iter().map(|(at, it)| (at.clone(), it.duration.0.clone()));
        family(out, "request_duration_seconds", "Time to judge a review.", rows)?;

        let plugins = || self.iter().flat_map(|webhook| &webhook.plugins);
        for (shadow, name, label, help) in [
            (false, "decisions", "decision", "Calls of enforcing plugins, by decision."),
            (true, "shadow_verdicts", "verdict", "What shadow plugins would have decided."),
        ] {
            let rows = plugins().filter(|it| it.is_shadow() == shadow);
            let rows = rows
                .flat_map(|it| each(labels(it), label, StepResult::NAMES, &it.counters().results));
            family(out, name, help, rows)?;
        }
        let causes = Cause::ALL.map(Cause::as_str);
        let rows =
            plugins().flat_map(|it| each(with_mode(it), "cause", causes, &it.counters().failures));
        family(out, "failures", "Calls that gave no decision, by cause.", rows)?;
        let rows = plugins().map(|it| (labels(it), it.metrics.waived_failures.clone()));
        family(out, "waived_failures", "Failures skipped for the cluster's sake.", rows)?;
        let rows = plugins().map(|it| (with_mode(it), it.counters().dropped_removals.clone()));
        family(out, "dropped_removals", "Removals that the guard dropped.", rows)?;
        let rows = plugins()
            .flat_map(|it| each(labels(it), "result", LOOKUP_RESULTS, &it.metrics.lookups));
        family(out, "lookups", "Lookups by plugins, by result.", rows)?;
        let rows = plugins().map(|it| (labels(it), it.metrics.duration.0.clone()));
        family(out, "plugin_duration_seconds", "Time in a plugin, its queue and the guard.", rows)?;
        let rows = plugins().map(|it| (labels(it), ConstGauge::new(i64::from(it.is_loaded()))));
        family(out, "plugin_loaded", "1 if the plugin has a module to run.", rows)
    }
}

fn labels(plugin: &Plugin) -> Labels<'_> {
    vec![("path", &plugin.path), ("plugin", &plugin.config.name)]
}

fn with_mode(plugin: &Plugin) -> Labels<'_> {
    [labels(plugin), vec![("mode", plugin.mode())]].concat()
}

/// One series for each value of the label `name`.
fn each<'a, const N: usize>(
    labels: Labels<'a>,
    name: &'static str,
    values: [&'static str; N],
    counters: &[Counter; N],
) -> impl Iterator<Item = (Labels<'a>, Counter)> + use<'a, N> {
    let labels = values.map(|value| [&labels[..], &[(name, value)]].concat());
    labels.into_iter().zip(counters.clone())
}

fn family<'a, M: EncodeMetric + TypedMetric>(
    encoder: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    mut rows: impl Iterator<Item = (Labels<'a>, M)>,
) -> fmt::Result {
    let mut family = encoder.encode_descriptor(name, help, None, M::TYPE)?;
    rows.try_for_each(|(labels, metric)| metric.encode(family.encode_family(&labels)?))
}
