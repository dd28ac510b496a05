//! What happened to each object, for a person to read.

use anstyle::Style;
use serde_json::json;
use wadmit_core::{config::Mode, matching::Basis, review::Decision, yaml};

use super::evaluation::Evaluation;
use crate::{
    cli::terminal::{BAD, CAUTION, DIM, GOOD, HEADING, paint, with_diff_colours, with_mode},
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

/// What to show of an object's changes.
pub enum Changes<'a> {
    None,
    FromOriginal,
    /// With the diff.
    FromBaseline(&'a str),
}

/// All that happened to one object, and beneath it to what it would make.
pub fn evaluation(origin: &str, evaluation: &Evaluation, changes: &Changes) -> String {
    let request = &evaluation.own.request;
    let mut lines = Lines::default();
    lines.add(
        0,
        HEADING,
        &format!("{} {} ({origin})", request.text("/operation"), request.title()),
    );
    lines.0 += &trace(&evaluation.own, changes);
    for made in evaluation.descendants.iter().filter(|it| it.matches_a_rule()) {
        let title = made.request.title();
        lines.add(1, HEADING, &format!("its controller would CREATE {title}"));
        lines.0.extend(trace(made, changes).lines().flat_map(|line| ["  ", line, "\n"]));
    }
    if let Changes::FromBaseline(diff) = changes {
        lines.add(1, HEADING, "compared with the baseline");
        lines.0 += &with_diff_colours(diff);
    }
    lines.0 + "\n"
}

fn trace(trace: &AdmissionTrace, changes: &Changes) -> String {
    let mut lines = Lines::default();
    for event in &trace.events {
        match event {
            Event::Skipped { path, why, .. } => {
                lines.add(1, DIM, &format!("{path}: not called: {why}"))
            }
            Event::Called { call, assumed } => webhook(&mut lines, call, assumed),
        }
    }
    if matches!(changes, Changes::FromOriginal) && !trace.is_refused() {
        lines.0 += &with_diff_colours(&diff::unified(&trace.original, trace.request.object()));
    }
    lines.0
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
    logs(step).for_each(|line| say(DIM, &line));
    for member in &step.members {
        let result = match &member.result {
            StepResult::Denied { message: Some(message), .. } => format!("denied: {message}"),
            StepResult::Failed(it) => format!("failed ({}): {it}", it.cause.as_str()),
            result => result.as_str().into(),
        };
        for line in logs(member).chain([result]) {
            say(DIM, &format!("member {}: {line}", member.plugin));
        }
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

fn logs(step: &Step) -> impl Iterator<Item = String> {
    let lines = step.logs.iter();
    let lines =
        lines.map(|it| format!("log {}: {}", format!("{:?}", it.level).to_lowercase(), it.text));
    lines.chain(
        step.withheld.then(|| "its own text is withheld, since it might hold a Secret".into()),
    )
}
