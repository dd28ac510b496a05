//! What an audit found. It holds the paths of changes and never their values, which may be Secrets.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use wadmit_core::{config::Mode, json::Document, matching::Basis};

use crate::{
    offline::{
        call::Call,
        changes,
        registration::Registration,
        request::SimulatedRequest,
        trace::{AdmissionTrace, Event},
    },
    webhook::StepResult,
};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AuditReport {
    /// How many objects reached at least one webhook.
    pub objects: usize,
    pub findings: Vec<Finding>,
    /// The calls that were not made, as the plugin's mode was `skip`.
    pub skipped: Vec<Finding>,
    /// The plugins with an override whose `namespaceSelector` could not be evaluated.
    pub undecided: BTreeSet<String>,
    /// By webhook, what could not be evaluated in choosing its objects, and was taken to hold.
    pub not_evaluated: BTreeMap<String, BTreeSet<String>>,
    /// The webhooks that no object reached.
    pub idle: Vec<String>,
    /// What could not be read. If there is any, the audit is incomplete.
    pub unread: Vec<String>,
    #[serde(skip)]
    called: BTreeSet<String>,
}

#[derive(Serialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub kind: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    pub name: String,
    pub operation: String,
    pub webhook: String,
    pub plugin: String,
    /// The plugin's mode for this object.
    pub mode: Mode,
    pub shadow: bool,
    /// That of the override which set the mode.
    pub reason: Option<String>,
    /// `denied`, `changed`, `dropped`, `failed` or `skipped`.
    pub result: &'static str,
    /// Of a denial or a failure.
    pub message: Option<String>,
    /// JSON pointers to what changed, or to the removals that the guard dropped.
    pub paths: Vec<String>,
}

impl AuditReport {
    /// Takes in all that happened to one object.
    pub(super) fn add(&mut self, traces: &[AdmissionTrace]) -> Result<()> {
        self.objects += usize::from(traces.iter().any(|trace| trace.calls().next().is_some()));
        for trace in traces {
            for event in &trace.events {
                let Event::Called { call, assumed } = event else { continue };
                let path = &call.webhook.config.path;
                self.called.insert(path.clone());
                for what in assumed {
                    self.not_evaluated.entry(path.clone()).or_default().insert(what.clone());
                }
                self.add_call(call, &trace.request)?;
            }
        }
        Ok(())
    }

    fn add_call(&mut self, call: &Call, request: &SimulatedRequest) -> Result<()> {
        let Some(object) = call.request.object() else { return Ok(()) };
        let mut before = object.raw();
        for step in &call.outcome.steps {
            if let Basis::Undecided(_) = step.basis {
                let path = &call.webhook.config.path;
                self.undecided.insert(format!("plugin {} on {path}", step.plugin));
            }
            let list = if step.mode == Mode::Skip { &mut self.skipped } else { &mut self.findings };
            let mut found = |result, message, paths| {
                let namespace =
                    if request.is_namespaced() { request.text("/namespace") } else { "" };
                list.push(Finding {
                    kind: request.text("/kind/kind").into(),
                    namespace: namespace.into(),
                    name: request.name().into(),
                    operation: request.text("/operation").into(),
                    webhook: call.webhook.config.path.clone(),
                    plugin: step.plugin.clone(),
                    mode: step.mode,
                    shadow: step.mode == Mode::Shadow,
                    reason: step.reason.clone(),
                    result,
                    message,
                    paths,
                });
            };
            match &step.result {
                StepResult::Allowed => {}
                StepResult::Skipped => found("skipped", None, vec![]),
                StepResult::Mutated { object, .. } => {
                    let changed = changes::between(&decode(before)?, &decode(object)?);
                    found("changed", None, changed.into_iter().map(|(path, _)| path).collect());
                    before = if step.mode == Mode::Enforce { object } else { before };
                }
                StepResult::Denied { .. } if step.withheld => {
                    found("denied", Some("(withheld: it might hold a Secret)".into()), vec![]);
                }
                StepResult::Denied { message, .. } => found("denied", message.clone(), vec![]),
                StepResult::Failed(failure) => {
                    found("failed", Some(format!("{}: {failure}", failure.cause.as_str())), vec![]);
                }
            }
            if !step.dropped.is_empty() {
                found("dropped", None, step.dropped.clone());
            }
        }
        Ok(())
    }

    pub(super) fn finish(&mut self, registrations: &[Registration]) {
        let paths = registrations.iter().map(|it| &it.webhook.config.path);
        self.idle = paths.filter(|path| !self.called.contains(*path)).cloned().collect();
    }
}

fn decode(object: &str) -> Result<Value> {
    Ok(Document::parse(object)?.root().decode()?)
}
