//! What a config does to one object, and to the pods that the object would make.

use anyhow::Result;
use serde_json::{Value, json};
use wadmit_core::{config::Mode, review::Decision};

use crate::{
    cli::terminal::with_mode,
    lookup::Owners,
    offline::{AdmissionTrace, Registration, SimulatedRequest, admit_descendants, diff},
    webhook::{Step, StepResult, Webhooks},
};

/// The webhooks of one config that requests are put to.
pub struct Chosen {
    registrations: Vec<Registration>,
    /// Whether `--path` chose, so that rules and selectors play no part for the object itself.
    is_direct: bool,
}

pub struct Evaluation {
    pub own: AdmissionTrace,
    /// Of the ReplicaSet or Job that it would make, and of the pods.
    pub descendants: Vec<AdmissionTrace>,
}

impl Chosen {
    pub fn new(webhooks: &Webhooks, path: Option<&str>) -> Self {
        let chosen = webhooks.iter().filter(|it| path.is_none_or(|path| it.config.path == path));
        Self { registrations: chosen.map(Registration::new).collect(), is_direct: path.is_some() }
    }

    pub async fn evaluate(&self, request: SimulatedRequest, owners: &Owners) -> Result<Evaluation> {
        let own = match self.registrations.first().filter(|_| self.is_direct) {
            Some(only) => AdmissionTrace::direct(&only.webhook, request).await?,
            None => AdmissionTrace::routed(self.registrations.iter(), request).await?,
        };
        let mut descendants = Vec::new();
        if !own.is_refused() {
            descendants =
                admit_descendants(self.registrations.iter(), &own.request, owners).await?;
        }
        Ok(Evaluation { own, descendants })
    }
}

impl Evaluation {
    pub fn traces(&self) -> impl Iterator<Item = &AdmissionTrace> {
        [&self.own].into_iter().chain(&self.descendants)
    }

    fn steps(&self) -> impl Iterator<Item = &Step> {
        self.traces().flat_map(AdmissionTrace::calls).flat_map(|call| &call.outcome.steps)
    }

    /// Whether a reply about the object itself is a denial or an HTTP 500.
    pub fn has_bad_reply(&self) -> bool {
        self.own.calls().any(|call| !matches!(call.outcome.reply.decision, Decision::Allow(_)))
    }

    pub fn has_refused_pods(&self) -> bool {
        self.descendants.iter().any(AdmissionTrace::is_refused)
    }

    pub fn failures(&self) -> usize {
        let calls = self.steps().flat_map(Step::calls);
        calls.filter(|step| matches!(step.result, StepResult::Failed(_))).count()
    }

    pub fn is_warned_of(&self) -> bool {
        self.steps().any(|step| {
            step.mode == Mode::Warn
                && matches!(step.result, StepResult::Denied { .. } | StepResult::Mutated { .. })
        })
    }

    /// A diff from the baseline's results to these, which is empty if they are the same.
    pub fn difference(&self, baseline: &Self) -> String {
        let (mut before, mut after) = (json!({}), json!({}));
        for (level, (old, new)) in baseline.traces().zip(self.traces()).enumerate() {
            if level > 0 && old.calls().chain(new.calls()).next().is_none() {
                continue;
            }
            let is_admitted = !old.is_refused() && !new.is_refused();
            let result = |trace: &AdmissionTrace| json!({"verdicts": verdicts(trace), "object": is_admitted.then(|| trace.request.object())});
            let kind = new.request.text("/kind/kind");
            (before[kind], after[kind]) = (result(old), result(new));
        }
        if before == after { String::new() } else { diff::unified(&before, &after) }
    }
}

/// All that comes of a request beside its object. Which webhook it came from is no difference.
fn verdicts(trace: &AdmissionTrace) -> Value {
    let mut verdicts = Vec::new();
    for call in trace.calls() {
        match &call.outcome.reply.decision {
            Decision::Allow(_) => {}
            Decision::Deny { message, .. } => verdicts.push(format!("denied: {message}")),
            Decision::Error(_) if call.refuses() => verdicts.push("refused for an HTTP 500".into()),
            Decision::Error(_) => {}
        }
        for step in &call.outcome.steps {
            let mut add = |what: &str, text: &str| {
                verdicts.push(format!("{}: {text}", with_mode(what, step.mode)))
            };
            match &step.result {
                StepResult::Failed(failure) => add("failed", failure.cause.as_str()),
                _ if step.mode == Mode::Enforce => {}
                StepResult::Denied { message, .. } => {
                    add("would deny", message.as_deref().unwrap_or_default())
                }
                StepResult::Mutated { patch, .. } => add("would patch", patch),
                StepResult::Allowed | StepResult::Skipped => {}
            }
            step.warnings.iter().for_each(|warning| add("warning", warning));
            step.dropped.iter().for_each(|path| add("removal dropped", path));
        }
    }
    verdicts.sort();
    verdicts.dedup();
    if verdicts.is_empty() { json!(["allowed"]) } else { verdicts.into() }
}
