//! Logs and counts what a plugin did. Object values never get here; a guest's own text may.

use wadmit_core::limits::LOG_LINE_BYTES;
use wadmit_sandbox::{Level, LogLine};

use super::{
    case::Case,
    outcome::{Step, StepResult},
    plugin::Plugin,
};

/// Logs with the fields that say which plugin and which request.
macro_rules! event {
    ($level:ident, $plugin:expr, $request:expr, $($rest:tt)+) => {
        tracing::$level!(
            path = $plugin.path,
            plugin = $plugin.config.name,
            shadow = $plugin.is_shadow().then_some(true),
            uid = brief(&$request.uid()),
            operation = $request.operation().as_str(),
            kind = brief(&$request.kind()[2]),
            namespace = brief(&$request.namespace()),
            name = brief(&$request.display_name()),
            $($rest)+
        )
    };
}

/// A client chooses these fields, and must not be able to fill the log with them.
fn brief(text: &str) -> &str {
    &text[..text.floor_char_boundary(256)]
}

/// As many of `paths` as suit one line.
pub(super) fn paths(paths: &[String]) -> String {
    const SHOWN: usize = 20;
    let shown: Vec<_> = paths.iter().take(SHOWN).map(|path| brief(path)).collect();
    match paths.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Reports `step`, and returns it without the text that had to be withheld.
pub(super) fn step(plugin: &Plugin, case: &Case, mut step: Step) -> Step {
    let request = &case.request;
    let quiet = matches!(step.result, StepResult::Allowed | StepResult::Mutated { .. })
        && step.logs.is_empty();
    step.withheld = !quiet && (plugin.reads_secrets() || case.tainted || request.is_secret());
    if step.withheld {
        step.logs.clear();
    }
    for LogLine { level, text } in &step.logs {
        let text = &text[..text.floor_char_boundary(LOG_LINE_BYTES)];
        match level {
            Level::Error => event!(error, plugin, request, text, "plugin log"),
            Level::Warn => event!(warn, plugin, request, text, "plugin log"),
            Level::Info => event!(info, plugin, request, text, "plugin log"),
            Level::Debug => event!(debug, plugin, request, text, "plugin log"),
        }
    }
    if !step.dropped.is_empty() {
        plugin.metrics.dropped_removals.inc_by(step.dropped.len() as u64);
        event!(warn, plugin, request, paths = paths(&step.dropped), "removals dropped");
    }
    let withheld = step.withheld.then_some(true);
    let decision = step.result.as_str();
    match &mut step.result {
        StepResult::Failed(failure) => {
            failure.guest_text.take_if(|_| step.withheld);
            plugin.metrics.failures[failure.cause as usize].inc();
            let (cause, detail) = (failure.cause.as_str(), failure.to_string());
            event!(error, plugin, request, cause, detail, withheld, "plugin failed");
            *plugin.last_failure.lock() = Some((jiff::Timestamp::now(), failure.clone()));
        }
        // A denial's message is for the client, and often quotes the object. A shadow plugin's
        // reaches nobody else.
        StepResult::Denied { message, .. } => {
            let text = message.as_deref().filter(|_| step.shadow && !step.withheld).map(brief);
            event!(info, plugin, request, decision, text, "plugin denied");
        }
        StepResult::Mutated { .. } if step.shadow => {
            event!(info, plugin, request, decision, "plugin would mutate")
        }
        _ => event!(debug, plugin, request, decision, "plugin allowed"),
    }
    plugin.metrics.results[step.result.index()].inc();
    step
}
