//! What an audit found. It holds the paths of changes and never their values, which may be Secrets.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wadmit_core::{config::Mode, digest::sha256, json::Document, matching::Basis};

use crate::{
    offline::{
        call::Call,
        changes,
        manifest::text,
        registration::Registration,
        trace::{AdmissionTrace, Event},
        workload::Workload,
    },
    webhook::StepResult,
};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AuditReport {
    /// How many objects reached at least one webhook.
    pub objects: usize,
    pub findings: Vec<Finding>,
    /// With a baseline, what only that finds. `findings` then has what only this config finds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolved: Option<Vec<Finding>>,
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
    /// The workloads that could not be read, where only their pods were wanted.
    pub unread_workloads: Vec<String>,
    #[serde(skip)]
    called: BTreeSet<String>,
    /// The controllers of the workloads that have one, by the workload's uid.
    #[serde(skip)]
    controllers: HashMap<String, Reference>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    api_version: String,
    pub kind: String,
    pub name: String,
    uid: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    #[serde(flatten)]
    pub object: Reference,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    /// The topmost controller, such as a pod's Deployment.
    pub owner: Option<Reference>,
    /// The kind that the finding is about, if that is not the object but what it would make.
    pub would_make: Option<String>,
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
    /// Of the changed values, so that a baseline which sets others differs.
    #[serde(skip)]
    digest: String,
}

impl Finding {
    pub fn is_bad(&self) -> bool {
        matches!(self.result, "denied" | "failed")
    }

    pub fn detail(&self) -> String {
        self.message.clone().unwrap_or_else(|| self.paths.join(", "))
    }

    /// All that a baseline must have found for this to be nothing new.
    fn identity(&self) -> String {
        let Self { object, would_make, mode, result, digest, .. } = self;
        json!([object, self.namespace, would_make, mode, result, self.detail(), digest]).to_string()
    }
}

/// The owner reference with `controller: true`.
pub(super) fn controller_of(object: &Value) -> Option<&Value> {
    object["metadata"]["ownerReferences"].as_array()?.iter().find(|it| it["controller"] == true)
}

fn reference(to: &Value) -> Option<Reference> {
    Reference::deserialize(to).ok()
}

impl AuditReport {
    /// Takes in all that happened to one object, and to what it would make.
    pub(super) fn add(
        &mut self,
        object: &Value,
        own: &[AdmissionTrace],
        made: &[AdmissionTrace],
    ) -> Result<()> {
        self.objects +=
            usize::from(own.iter().chain(made).any(|trace| trace.calls().next().is_some()));
        if let Some(controller) =
            Workload::of(object).and(controller_of(object)).and_then(reference)
        {
            self.controllers.insert(text(object, "/metadata/uid").into(), controller);
        }
        let made = made.iter().map(|trace| (trace, Some(trace.request.text("/kind/kind"))));
        for (trace, would_make) in own.iter().map(|trace| (trace, None)).chain(made) {
            for event in &trace.events {
                let Event::Called { call, assumed } = event else { continue };
                let path = &call.webhook.config.path;
                self.called.insert(path.clone());
                for what in assumed {
                    self.not_evaluated.entry(path.clone()).or_default().insert(what.clone());
                }
                self.add_call(call, object, would_make)?;
            }
        }
        Ok(())
    }

    fn add_call(&mut self, call: &Call, stored: &Value, would_make: Option<&str>) -> Result<()> {
        let Some(object) = call.request.object() else { return Ok(()) };
        let [api_version, kind, name, uid, namespace] =
            ["/apiVersion", "/kind", "/metadata/name", "/metadata/uid", "/metadata/namespace"]
                .map(|at| text(stored, at).to_owned());
        let subject = Reference { api_version, kind, name, uid };
        let mut before = object.raw();
        for step in &call.outcome.steps {
            if let Basis::Undecided(_) = step.basis {
                let path = &call.webhook.config.path;
                self.undecided.insert(format!("plugin {} on {path}", step.plugin));
            }
            let list = if step.mode == Mode::Skip { &mut self.skipped } else { &mut self.findings };
            let mut found = |result, message, paths, digest| {
                list.push(Finding {
                    object: subject.clone(),
                    namespace: namespace.clone(),
                    owner: controller_of(stored).and_then(reference),
                    would_make: would_make.map(Into::into),
                    operation: call.request.operation().as_str().into(),
                    webhook: call.webhook.config.path.clone(),
                    plugin: step.plugin.clone(),
                    mode: step.mode,
                    shadow: step.mode == Mode::Shadow,
                    reason: step.reason.clone(),
                    result,
                    message,
                    paths,
                    digest,
                });
            };
            match &step.result {
                StepResult::Allowed => {}
                StepResult::Skipped => found("skipped", None, vec![], String::new()),
                StepResult::Mutated { object, .. } => {
                    let changed = changes::between(&decode(before)?, &decode(object)?);
                    let digest = sha256(json!(changed).to_string().as_bytes());
                    found(
                        "changed",
                        None,
                        changed.into_iter().map(|(path, _)| path).collect(),
                        digest,
                    );
                    before = if step.mode == Mode::Enforce { object } else { before };
                }
                StepResult::Denied { .. } if step.withheld => {
                    found(
                        "denied",
                        Some("(withheld: it might hold a Secret)".into()),
                        vec![],
                        String::new(),
                    );
                }
                StepResult::Denied { message, .. } => {
                    found("denied", message.clone(), vec![], String::new())
                }
                StepResult::Failed(failure) => {
                    found(
                        "failed",
                        Some(format!("{}: {failure}", failure.cause.as_str())),
                        vec![],
                        String::new(),
                    );
                }
            }
            if !step.dropped.is_empty() {
                found("dropped", None, step.dropped.clone(), String::new());
            }
        }
        Ok(())
    }

    pub(super) fn finish(&mut self, registrations: &[Registration]) {
        let paths = registrations.iter().map(|it| &it.webhook.config.path);
        self.idle = paths.filter(|path| !self.called.contains(*path)).cloned().collect();
        for owner in self.findings.iter_mut().filter_map(|finding| finding.owner.as_mut()) {
            // Owner references can form a cycle.
            for _ in 0..10 {
                let Some(next) = self.controllers.get(&owner.uid) else { break };
                *owner = next.clone();
            }
        }
    }

    /// Keeps only what differs from the same objects' findings under a baseline.
    pub(super) fn subtract(&mut self, mut baseline: Self) {
        let [old, new] = [&baseline, &*self]
            .map(|it| HashSet::<_>::from_iter(it.findings.iter().map(Finding::identity)));
        self.findings.retain(|finding| !old.contains(&finding.identity()));
        baseline.findings.retain(|finding| !new.contains(&finding.identity()));
        self.resolved = Some(baseline.findings);
    }
}

fn decode(object: &str) -> Result<Value> {
    Ok(Document::parse(object)?.root().decode()?)
}
