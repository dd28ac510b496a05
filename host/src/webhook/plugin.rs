//! One link of a chain: the guest's answer, put through the guard.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::{
    Step, StepResult,
    metrics::{LOOKUP_RESULTS, PluginMetrics},
    report,
};
use crate::{
    config::{self, Mode, OnRemove},
    guard::{self, AllowRemove, BadPatch, Guarded, Proposal},
    json::{Document, Node},
    limits::LARGE_BYTES,
    lookup::{Access, Answer},
    review::Request,
    sandbox::{self, Cause, Engine, Failure, Guest, Input, Patch, Verdict},
    schema::Schema,
};

pub struct Plugin {
    /// What is running, which after a failed reload is the last config that loaded.
    pub config: config::Plugin,
    /// Why the config's module did not load. The last good one may still be [running](Self::is_loaded).
    pub load_error: Option<String>,
    pub(super) path: String,
    pub(super) validating: bool,
    pub(super) loaded: Option<Loaded>,
    pub(super) allow_remove: AllowRemove,
    pub(super) engine: Arc<Engine>,
    pub(super) metrics: PluginMetrics,
    pub(super) last_failure: Arc<Mutex<Option<(jiff::Timestamp, Failure)>>>,
}

#[derive(Clone)]
pub(super) struct Loaded {
    pub guest: Arc<Guest>,
    pub lookups: Arc<Granted>,
}

/// A request as it reaches one plugin.
#[derive(Clone)]
pub(super) struct Case {
    pub request: Arc<Request>,
    pub changed: Option<Arc<Document>>,
    pub schema: Option<Arc<Schema>>,
    pub deadline: Instant,
}

impl Plugin {
    pub fn is_loaded(&self) -> bool {
        self.loaded.is_some()
    }

    pub fn is_shadow(&self) -> bool {
        self.config.mode == Mode::Shadow
    }

    /// The digest of the module that is running.
    pub fn sha256(&self) -> Option<&str> {
        self.loaded.as_ref().map(|loaded| loaded.guest.sha256())
    }

    /// Waits, for a bounded time, until the caches behind its lookups have filled.
    pub async fn settled(&self) {
        if let Some(loaded) = &self.loaded {
            loaded.lookups.access.settled().await;
        }
    }

    /// For `/status`, which needs no credentials, so it holds no text of the guest's.
    pub fn status(&self) -> Value {
        let last_failure = self.last_failure.lock().as_ref().map(|(time, failure)| {
            json!({"time": time, "cause": failure.cause.as_str(), "detail": failure.detail})
        });
        json!({
            "name": self.config.name,
            "module": self.config.module.to_string_lossy(),
            "sha256": self.sha256(),
            "mode": if self.is_shadow() { "shadow" } else { "enforce" },
            "state": match (self.is_loaded(), &self.load_error) {
                (true, None) => "loaded",
                (true, Some(_)) => "lastGood",
                (false, _) => "failed",
            },
            "loadError": self.load_error,
            "lastFailure": last_failure,
            "grants": self.loaded.as_ref().map(|loaded| loaded.lookups.access.status()),
        })
    }

    /// Runs the plugin and the guard, and logs and counts what came of it.
    pub(super) async fn judge(self: &Arc<Self>, case: &Case) -> Step {
        let started = Instant::now();
        let mut step = self.step(StepResult::Allowed);
        step.result = self.decide(case, &mut step).await.unwrap_or_else(StepResult::Failed);
        self.metrics.duration.observe(started.elapsed().as_secs_f64());
        report::step(self, &case.request, step)
    }

    pub(super) fn step(&self, result: StepResult) -> Step {
        Step {
            plugin: self.config.name.clone(),
            shadow: self.is_shadow(),
            result,
            dropped: Vec::new(),
            warnings: Vec::new(),
            audit_annotations: Vec::new(),
            logs: Vec::new(),
            withheld: false,
            fuel: None,
        }
    }

    async fn decide(self: &Arc<Self>, case: &Case, step: &mut Step) -> Result<StepResult, Failure> {
        let Some(Loaded { guest, lookups }) = &self.loaded else {
            return Err(Failure::new(
                Cause::NotLoaded,
                self.load_error.clone().unwrap_or_default(),
            ));
        };
        let (request, changed) = (case.request.clone(), case.changed.clone());
        let called = guest
            .call(Input { request, changed, lookups: lookups.clone(), deadline: case.deadline })
            .await;
        (step.logs, step.fuel) = (called.logs, called.fuel);
        let answer = called.result?;
        let result = match answer.verdict {
            Verdict::Deny { message, code } => StepResult::Denied { message, code },
            Verdict::Allow(None) => StepResult::Allowed,
            Verdict::Allow(Some(patch)) => {
                let Guarded { change, dropped } = self.guard(case, patch).await?;
                if self.config.on_remove == OnRemove::Fail && !dropped.is_empty() {
                    let detail = format!(
                        "onRemove is fail, and it would remove {}",
                        report::paths(&dropped)
                    );
                    return Err(Failure::new(Cause::Removal, detail));
                }
                step.dropped = dropped;
                change.map_or(StepResult::Allowed, |change| StepResult::Mutated {
                    patch: change.patch,
                    object: change.object,
                })
            }
        };
        (step.warnings, step.audit_annotations) = (answer.warnings, answer.audit_annotations);
        Ok(result)
    }

    async fn guard(self: &Arc<Self>, case: &Case, patch: Patch) -> Result<Guarded, Failure> {
        // The plugin wrote the paths that the error names, and may have built them from a Secret.
        let bad = |error: BadPatch| Failure {
            guest_text: Some(error.to_string()),
            ..Failure::new(Cause::BadPatch, "Kubernetes would refuse its patch")
        };
        let Some(object) = case.object() else {
            return Err(Failure::new(
                Cause::BadPatch,
                "a patch for a request that has no object, as on DELETE",
            ));
        };
        // A byte of patch can cost the guard far more than a byte of object.
        if self.is_shadow() || object.raw().len() + 16 * patch.ops().raw().len() <= LARGE_BYTES {
            return self.apply_guard(case, object, &patch).map_err(bad);
        }
        let (plugin, owned) = (self.clone(), case.clone());
        let work =
            async move { owned.object().map(|object| plugin.apply_guard(&owned, object, &patch)) };
        match timeout_at(case.deadline, self.engine.aside(false, work)).await.map(Option::flatten) {
            Ok(Some(guarded)) => guarded.map_err(bad),
            Ok(None) => {
                Err(Failure::new(Cause::BadPatch, "the host panicked while guarding the patch"))
            }
            Err(_) => Err(Failure::new(
                Cause::Timeout,
                "its patch was still being guarded at the deadline",
            )),
        }
    }

    fn apply_guard(
        &self,
        case: &Case,
        object: Node<'_>,
        patch: &Patch,
    ) -> Result<Guarded, BadPatch> {
        guard::guard(Proposal {
            request: &case.request,
            object,
            patch: patch.ops(),
            validating: self.validating,
            allow_remove: &self.allow_remove,
            schema: case.schema.as_deref(),
        })
    }
}

impl Case {
    fn object(&self) -> Option<Node<'_>> {
        self.changed.as_deref().map(Document::root).or(self.request.object())
    }
}

/// A plugin's lookups, counted.
pub(super) struct Granted {
    pub access: Access,
    pub results: [Counter; LOOKUP_RESULTS.len()],
}

impl sandbox::Lookups for Granted {
    fn answer<'a>(&'a self, query: &'a [u8], give_up: Instant) -> BoxFuture<'a, String> {
        Box::pin(async move {
            let answer = self.access.answer_by(query, give_up.into_std()).await;
            let result = match &answer {
                Answer::Error(miss, _) => {
                    LOOKUP_RESULTS.iter().position(|name| *name == miss.as_str())
                }
                _ => None,
            };
            self.results[result.unwrap_or(0)].inc();
            answer.to_json()
        })
    }
}
