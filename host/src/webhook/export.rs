//! A set's metrics as Prometheus sees them. Every label comes from the config or from a fixed list.

use std::fmt;

use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeLabelSet, EncodeMetric},
    metrics::{TypedMetric, counter::Counter, gauge::ConstGauge},
};
use wadmit_core::{config::Mode, failure::Cause};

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
        let rows = self.iter().filter_map(|it| {
            let labels = vec![("team", it.config.team_name()?), ("path", &*it.config.path)];
            Some((labels, it.metrics.outside_ceiling.clone()))
        });
        family(out, "requests_outside_ceiling", "Reviews allowed unseen by a team.", rows)?;

        let plugins = || self.iter().flat_map(|webhook| &webhook.plugins);
        // A group counts its decisions, and its members count their calls.
        let deciding = || self.iter().flat_map(|webhook| webhook.chain());
        let skipped = StepResult::Skipped.index();
        let in_mode = |mode| deciding().filter(move |it| it.config.has_mode(mode));
        for (mode, name, label, help) in [
            (Mode::Enforce, "decisions", "decision", "Calls of enforcing plugins, by decision."),
            (Mode::Warn, "warn_verdicts", "verdict", "What warning plugins would have decided."),
            (Mode::Shadow, "shadow_verdicts", "verdict", "What shadow plugins would have decided."),
        ] {
            let rows = in_mode(mode).flat_map(|it| {
                let results = &it.metrics.in_mode(mode).results;
                each(labels(it), label, StepResult::NAMES, results).take(skipped)
            });
            family(out, name, help, rows)?;
        }
        let rows = in_mode(Mode::Skip)
            .map(|it| (labels(it), it.metrics.in_mode(Mode::Skip).results[skipped].clone()));
        family(out, "skipped", "Requests for which a plugin was in skip mode.", rows)?;
        let rows = deciding().filter(|it| it.config.selects_namespaces());
        let rows = rows.map(|it| (labels(it), it.metrics.undecided_overrides.clone()));
        family(out, "undecided_overrides", "Requests whose namespace could not be read.", rows)?;
        let rows = deciding().flat_map(|it| expiries(it));
        family(out, "exception_expiry_timestamp_seconds", "When an override ends.", rows)?;

        let running = || {
            let modes = [Mode::Enforce, Mode::Warn, Mode::Shadow].into_iter();
            modes.flat_map(|mode| {
                let plugins = plugins().filter(move |it| it.config.has_mode(mode));
                plugins.map(move |it| (with_mode(it, mode), it.metrics.in_mode(mode)))
            })
        };
        let causes = Cause::ALL.map(Cause::as_str);
        let rows = running().flat_map(|(at, it)| each(at, "cause", causes, &it.failures));
        family(out, "failures", "Calls that gave no decision, by cause.", rows)?;
        let rows = deciding().map(|it| (labels(it), it.metrics.waived_failures.clone()));
        family(out, "waived_failures", "Failures skipped for the cluster's sake.", rows)?;
        let rows = running().map(|(at, it)| (at, it.dropped_removals.clone()));
        family(out, "dropped_removals", "Removals that the guard dropped.", rows)?;
        let rows = Mode::ALL.into_iter().flat_map(|mode| {
            in_mode(mode)
                .map(move |it| (with_mode(it, mode), it.metrics.in_mode(mode).lost_records.clone()))
        });
        family(out, "lost_decision_records", "Records that were over the rate limit.", rows)?;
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

fn with_mode(plugin: &Plugin, mode: Mode) -> Labels<'_> {
    [labels(plugin), vec![("mode", mode.as_str())]].concat()
}

/// One series for each override that has an `until`, by its index.
fn expiries(plugin: &Plugin) -> impl Iterator<Item = (Vec<(&str, String)>, ConstGauge)> {
    plugin.config.overrides.iter().enumerate().filter_map(|(index, it)| {
        let labels = with_mode(plugin, it.mode).into_iter().map(|(key, text)| (key, text.into()));
        let labels = labels.chain([("override", index.to_string())]).collect();
        Some((labels, ConstGauge::new(it.until?.as_second())))
    })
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

fn family<M: EncodeMetric + TypedMetric>(
    encoder: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    mut rows: impl Iterator<Item = (impl EncodeLabelSet, M)>,
) -> fmt::Result {
    let mut family = encoder.encode_descriptor(name, help, None, M::TYPE)?;
    rows.try_for_each(|(labels, metric)| metric.encode(family.encode_family(&labels)?))
}
