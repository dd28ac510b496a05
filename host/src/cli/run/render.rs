//! What happened to each object, for a person to read.

use std::fmt;

use anstyle::Style;
use serde_json::{Value, json};
use wadmit_core::{config::Mode, matching::Basis, review::Decision, yaml};

use crate::{
    cli::terminal::{BAD, CAUTION, DIM, GOOD, HEADING, count, paint, with_diff_colours, with_mode},
    offline::{AdmissionTrace, Call, Event, diff},
    webhook::{Step, StepResult},
};

#[derive(Default)]
struct Lines(String);

impl Lines {
    fn add(&mut self, level: usize, style: Style, text: &str) {
        self.0.extend([&"  ".repeat(level), &paint(style, text), "\n"]);
    }
}

/// All that happened to one request, with a diff if the object that it began with is given.
pub fn trace(origin: &str, trace: &AdmissionTrace, diff_from: Option<&Value>) -> String {
    let request = &trace.request;
    let mut lines = Lines::default();
    lines.add(
        0,
        HEADING,
        &format!("{} {} ({origin})", request.text("/operation"), request.title()),
    );
    for event in &trace.events {
        match event {
            Event::Skipped { path, why } => {
                lines.add(1, DIM, &format!("{path}: not called: {why}"))
            }
            Event::Called { call, assumed } => webhook(&mut lines, call, assumed),
        }
    }
    if let Some(before) = diff_from.filter(|_| !trace.is_refused()) {
        lines.0 += &with_diff_colours(&diff::unified(before, request.object()));
    }
    lines.0 + "\n"
}

fn webhook(lines: &mut Lines, call: &Call, assumed: &[String]) {
    let (style, verdict) = match &call.outcome.reply.decision {
        Decision::Allow(None) => (GOOD, "allowed".into()),
        Decision::Allow(Some(_)) => (GOOD, "allowed, with changes".into()),
        Decision::Deny { code, message } => (BAD, format!("denied ({code}): {message}")),
        Decision::Error(cause) => {
            let then = if call.refuses() { "Fail refuses" } else { "Ignore admits" };
            (BAD, format!("HTTP 500, which failurePolicy: {then}: {cause}"))
        }
    };
    lines.add(1, style, &format!("{}: {verdict}", call.webhook.config.path));
    for what in assumed {
        lines.add(2, CAUTION, &format!("not evaluated, and taken to match: {what}"));
    }
    if call.outcome.steps.is_empty() && !call.webhook.plugins.is_empty() {
        lines.add(
            2,
            DIM,
            "no plugin ran: the update only takes finalizers off an object being deleted",
        );
    }
    call.outcome.steps.iter().for_each(|step| plugin(lines, call, step));
}

fn plugin(lines: &mut Lines, call: &Call, step: &Step) {
    let is_enforced = step.mode == Mode::Enforce;
    let name = with_mode(&step.plugin, step.mode);
    let mut say = |style, text: &str| lines.add(2, style, &format!("{name}: {text}"));
    match step.basis {
        Basis::Own => {}
        Basis::Override(index) => {
            let reason = step.reason.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
            say(DIM, &format!("overrides[{index}] sets the mode {}{reason}", step.mode.as_str()));
        }
        Basis::Undecided(index) => say(
            CAUTION,
            &format!(
                "keeps its own mode, as overrides[{index}] needs the labels of the namespace {}; \
                 give its Namespace with --objects",
                call.request.namespace()
            ),
        ),
    }
    for line in &step.logs {
        say(DIM, &format!("log {}: {}", format!("{:?}", line.level).to_lowercase(), line.text));
    }
    if step.withheld {
        say(DIM, "its own text is withheld, since it might hold a Secret");
    }
    match &step.result {
        StepResult::Failed(failure) => {
            say(BAD, &format!("failed ({}): {failure}", failure.cause.as_str()))
        }
        StepResult::Denied { message, .. } if !is_enforced => {
            say(
                CAUTION,
                &format!("would deny: {}", message.as_deref().unwrap_or("no reason given")),
            );
        }
        StepResult::Mutated { patch, .. } if !is_enforced => {
            say(CAUTION, &format!("would patch: {patch}"))
        }
        // With one plugin, the webhook's line has said it.
        _ if is_enforced && call.outcome.steps.len() == 1 => {}
        result => say(DIM, result.as_str()),
    }
    if step.waived {
        say(CAUTION, "skipped despite onFailure, because the cluster needs this request");
    }
    step.warnings.iter().for_each(|warning| say(CAUTION, &format!("warning: {warning}")));
    for (key, value) in &step.audit_annotations {
        say(DIM, &format!("audit annotation {key}: {value}"));
    }
    if let Some(left_out) = &step.left_out {
        let (paths, reason) = (left_out.paths.join(", "), left_out.reason());
        say(CAUTION, &format!("the guard left out the change to {paths}: {reason}"));
    }
    if !step.dropped.is_empty() {
        say(CAUTION, &format!("the guard dropped the removal of {}", step.dropped.join(", ")));
        let configs =
            call.webhook.config.plugins.iter().filter(|plugin| plugin.name == step.plugin);
        let all: Vec<_> =
            configs.flat_map(|plugin| &plugin.allow_remove).chain(&step.dropped).collect();
        let line = format!("allowRemove: {}", yaml::inline(&json!(all)));
        lines.add(3, Style::new(), &format!("to permit that, give the plugin  {line}"));
    }
}

#[derive(Default)]
pub struct Totals {
    changed: usize,
    unchanged: usize,
    refused: usize,
    unmatched: usize,
    failures: usize,
    warned: usize,
}

impl Totals {
    pub fn add(&mut self, trace: &AdmissionTrace, before: &Value) {
        let steps = trace.calls().flat_map(|call| &call.outcome.steps);
        self.failures += steps.filter(|step| matches!(step.result, StepResult::Failed(_))).count();
        let warns = |step: &Step| {
            step.mode == Mode::Warn
                && matches!(step.result, StepResult::Denied { .. } | StepResult::Mutated { .. })
        };
        self.warned += usize::from(trace.calls().flat_map(|call| &call.outcome.steps).any(warns));
        *match trace.calls().next() {
            None => &mut self.unmatched,
            _ if trace.is_refused() => &mut self.refused,
            _ if trace.request.object() != before => &mut self.changed,
            _ => &mut self.unchanged,
        } += 1;
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            (self.changed, "changed"),
            (self.unchanged, "unchanged"),
            (self.refused, "denied"),
            (self.unmatched, "matched no webhook"),
        ];
        let all = count(parts.iter().map(|(n, _)| n).sum(), "object");
        let parts = parts.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!("{n} {what}"));
        write!(f, "{all}: {}", Vec::from_iter(parts).join(", "))?;
        if self.warned > 0 {
            write!(f, "; {} warned of", self.warned)?;
        }
        if self.failures > 0 {
            write!(f, "; {}", count(self.failures, "plugin failure"))?;
        }
        Ok(())
    }
}
