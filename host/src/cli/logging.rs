//! The host's log, on standard error.

use clap::ValueEnum;
use tracing::{Level, level_filters::LevelFilter};
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::{
    Layer, filter::Targets, fmt, layer::SubscriberExt, util::SubscriberInitExt,
};

/// Lines that may wait for a slow reader. Past that they are dropped: a request never waits.
const BUFFERED_LINES: usize = 4096;

#[derive(clap::Args)]
#[group(id = "logging")]
#[command(next_help_heading = "Logging")]
pub struct Args {
    /// How to write the log, which goes to standard error
    #[arg(long, value_enum, default_value = "text", value_name = "FORMAT")]
    log_format: Format,
    /// error, warn, info or debug
    #[arg(long, default_value = "info", value_name = "LEVEL")]
    log_level: Level,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Args {
    /// Starts logging. Dropping the guard writes out what is still buffered.
    pub fn start(&self) -> WorkerGuard {
        let builder = NonBlockingBuilder::default().buffered_lines_limit(BUFFERED_LINES);
        let (writer, guard) = builder.thread_name("wadmit-log").finish(std::io::stderr());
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
        guard
    }
}
