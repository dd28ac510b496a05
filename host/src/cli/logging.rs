//! The host's log, on standard error, and its traces.

use anyhow::Context;
use clap::ValueEnum;
use prometheus_client::{
    encoding::{EncodeMetric, MetricEncoder},
    metrics::{MetricType, counter::ConstCounter},
    registry::Registry,
};
use reqwest::Url;
use tracing::{Level, level_filters::LevelFilter};
use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::{
    Layer, filter::Targets, fmt, layer::SubscriberExt, util::SubscriberInitExt,
};

use crate::{
    traces,
    webhook::{DEFAULT_RECORDS_A_SECOND, limit_records},
};

/// Lines that may wait for a slow reader. Past that they are dropped: a request never waits.
const BUFFERED_LINES: usize = 4096;

#[derive(clap::Args)]
#[group(id = "logging")]
#[command(next_help_heading = "Logs and traces (see docs/why.md)")]
pub struct Args {
    /// How to write the log, which goes to standard error
    #[arg(long, value_enum, default_value = "text", value_name = "FORMAT")]
    log_format: Format,
    /// error, warn, info or debug
    #[arg(long, default_value = "info", value_name = "LEVEL")]
    log_level: Level,
    /// The most decision records a second, for each plugin, mode and decision
    #[arg(long, default_value_t = DEFAULT_RECORDS_A_SECOND, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    max_decision_records: u32,
    /// Send traces to this OpenTelemetry collector, by OTLP over HTTP; OTEL_* variables work too
    #[arg(long, value_name = "URL", value_parser = endpoint)]
    otlp_endpoint: Option<Url>,
}

fn endpoint(text: &str) -> anyhow::Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.context("expected a URL such as http://collector:4318")
}

/// The count of lines that the log had no room for.
#[derive(Debug)]
struct LostLines(ErrorCounter);

impl EncodeMetric for LostLines {
    fn encode(&self, encoder: MetricEncoder) -> std::fmt::Result {
        ConstCounter::new(self.0.dropped_lines() as u64).encode(encoder)
    }

    fn metric_type(&self) -> MetricType {
        MetricType::Counter
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

/// For the other commands: only the warnings of pulls and of the cache, which are in no result.
pub fn warn_of_modules() {
    let targets = ["wadmit::modules", "wadmit::registry", "wadmit_sandbox::cache"];
    let layer = fmt::layer().with_writer(std::io::stderr).without_time();
    tracing_subscriber::registry()
        .with(layer.with_target(false).with_ansi(false))
        .with(Targets::new().with_targets(targets.map(|target| (target, Level::WARN))))
        .init();
}

impl Args {
    /// Starts the log and the traces. Dropping the result writes out what is still buffered.
    pub fn start(&self, registry: &mut Registry) -> (Option<traces::Exporting>, WorkerGuard) {
        limit_records(self.max_decision_records);
        let builder = NonBlockingBuilder::default().buffered_lines_limit(BUFFERED_LINES);
        let (writer, guard) = builder.thread_name("wadmit-log").finish(std::io::stderr());
        let lost = LostLines(writer.error_counter());
        registry.register(
            "lost_log_lines",
            "Lines dropped because the log was read too slowly",
            lost,
        );
        // Dependencies log response bodies, which may be Secrets; the host reports their errors.
        let ours =
            Targets::new().with_target("wadmit", self.log_level).with_default(LevelFilter::OFF);
        let layer = fmt::layer().with_writer(writer).with_target(false).with_ansi(false);
        let layer = match self.log_format {
            Format::Text => layer.boxed(),
            Format::Json => layer.json().flatten_event(true).boxed(),
        };
        tracing_subscriber::registry().with(layer).with(ours).init();
        // A panic's message can quote the text that was being read, which may be a Secret.
        std::panic::set_hook(Box::new(|panic| {
            tracing::error!(at = panic.location().map(ToString::to_string), "the host panicked");
        }));
        traces::register_metrics(registry);
        (traces::start(self.otlp_endpoint.as_ref()), guard)
    }
}
