//! One plugin of a chain: the guest's answer, put through the guard.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::Instant;
use wadmit_core::{
    config,
    config::{Mode, OnFailure, OnRemove},
    failure::{Cause, Failure},
    guard,
    guard::{BadPatch, Guarded, PointerSet, Proposal},
    limits::LARGE_BYTES,
    matching::{Basis, Choice, GroupExpression, Modes, essentials::is_essential},
    review::Request,
    verdict::{Patch, Verdict},
    yaml,
};
use wadmit_sandbox::{Engine, Guest, Input};

use super::{
    chain_state::{ChainState, Progress},
    granted::Granted,
    metrics::PluginMetrics,
    outcome::{Step, StepResult},
    record::Record,
    report::{self, Reporter},
    spans,
};

pub struct Plugin {
    /// What is running. After a failed reload, its module and settings are the last that loaded.
    pub config: config::Plugin,
    /// Why the config's module did not load. The last good one may still be [running](Self::is_loaded).
    pub load_error: Option<String>,
    pub(super) role: Role,
    pub(super) path: String,
    pub(super) validating: bool,
    pub(super) loaded: Option<Loaded>,
    pub(super) modes: Modes,
    pub(super) allow_remove: PointerSet,
    pub(super) allow_invalid: PointerSet,
    pub(super) engine: Arc<Engine>,
    pub(super) metrics: PluginMetrics,
    pub(super) last_failure: Arc<Mutex<Option<(jiff::Timestamp, Failure)>>>,
}

pub(super) enum Role {
    /// It runs a module, and decides for itself.
    Single,
    /// It runs a module for a group, which decides.
    Member,
    /// It has no module.
    Group(Group),
}

pub(super) struct Group {
    pub expression: GroupExpression,
    pub message: Option<String>,
    pub members: Vec<Arc<Plugin>>,
}

#[derive(Clone)]
pub(super) struct Loaded {
    pub guest: Arc<Guest>,
    /// For calls in `shadow` mode, which must not take the places of those that a request waits for.
    pub shadow_guest: Arc<Guest>,
    pub lookups: Arc<Granted>,
    pub digest: Option<Arc<str>>,
}

impl Plugin {
    pub fn is_loaded(&self) -> bool {
        self.loaded.is_some()
    }

    pub(super) fn reads_secrets(&self) -> bool {
        self.config.lookups.iter().any(config::LookupGrant::is_secrets)
    }

    /// The digest of the module that is running.
    pub fn sha256(&self) -> Option<&str> {
        self.loaded.as_ref().map(|loaded| loaded.guest.sha256())
    }

    /// The digest that the running module has in its registry, which is that of its manifest.
    fn digest(&self) -> Option<&str> {
        self.loaded.as_ref()?.digest.as_deref()
    }

    /// The texts that its `settingsFiles` had when the running module was given them.
    pub(crate) fn settings_from_files(&self) -> BTreeMap<String, String> {
        let loaded = self.loaded.as_ref().filter(|_| !self.config.settings_files.is_empty());
        let settings = loaded.and_then(|it| it.guest.program().settings().parse::<Value>().ok());
        let text = |key: &String| Some((key.clone(), settings.as_ref()?[key].as_str()?.into()));
        self.config.settings_files.keys().filter_map(text).collect()
    }

    /// Waits, for a bounded time, until the caches behind its lookups have filled.
    pub async fn settled(&self) {
        if let Some(loaded) = &self.loaded {
            loaded.lookups.access.settled().await;
        }
    }

    pub(crate) fn caches(&self) -> impl Iterator<Item = crate::lookup::GrantStatus> {
        self.loaded.iter().flat_map(|loaded| loaded.lookups.access.caches())
    }

    /// For `/status`, which needs no credentials, so it holds no text from the guest's calls.
    pub fn status(&self) -> Value {
        let last_failure = self.last_failure.lock().as_ref().map(|(time, failure)| {
            json!({"time": time, "cause": failure.cause.as_str(), "detail": failure.detail})
        });
        let now = jiff::Timestamp::now();
        let overrides = self.config.overrides.iter().map(|it| {
            json!({"mode": it.mode, "reason": it.reason, "until": it.until, "state": it.state(now)})
        });
        json!({
            "name": self.config.name,
            "module": self.config.module.to_string_lossy(),
            "sha256": self.sha256(),
            "digest": self.digest(),
            "mode": self.config.mode,
            "overrides": Value::from_iter(overrides),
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

    /// Comes to its decision. The step is still to be [reported](Self::report).
    pub(super) async fn judge(self: &Arc<Self>, state: &ChainState) -> (Step, Option<Progress>) {
        let Role::Group(group) = &self.role else { return self.call(state).await };
        let (result, members) = Box::pin(group.judge(state)).await;
        (Step { members, ..self.step(state.choice, result) }, None)
    }

    /// Runs the module and the guard.
    pub(super) async fn call(self: &Arc<Self>, state: &ChainState) -> (Step, Option<Progress>) {
        let started = Instant::now();
        let mut span = state.trace.child(format_args!("plugin {}", self.config.name));
        let within = || Box::new(ChainState { trace: span.as_parent(), ..state.clone() });
        let traced = span.is_recording().then(within);
        let state = traced.as_deref().unwrap_or(state);
        let mut step = self.step(state.choice, StepResult::Allowed);
        let progress = self.decide(state, &mut step).await.unwrap_or_else(|failure| {
            step.result = StepResult::Failed(failure);
            None
        });
        self.metrics.duration.0.observe(started.elapsed().as_secs_f64());
        spans::describe_step(&mut span, &step, self.sha256());
        (step, progress)
    }

    /// Whether `step` is a failure that would refuse a request which the cluster needs to come up.
    pub(super) fn is_waived(&self, step: &Step, request: &Request) -> bool {
        matches!(step.result, StepResult::Failed(_))
            && !matches!(self.role, Role::Member)
            && self.config.on_failure != OnFailure::Allow
            && step.mode == Mode::Enforce
            && (is_essential(request) || self.awaits_registry_in(request))
    }

    /// Whether its module is in a registry, and has not loaded.
    pub fn is_unpulled(&self) -> bool {
        self.config.pull.is_some() && !self.is_loaded()
    }

    /// Whether the registry that must deliver its module may itself be waiting for `request`.
    fn awaits_registry_in(&self, request: &Request) -> bool {
        if let Role::Group(group) = &self.role {
            return group.members.iter().any(|member| member.awaits_registry_in(request));
        }
        let mut namespaces = self.config.pull.iter().flat_map(|pull| &pull.source.runs_in);
        self.is_unpulled() && namespaces.any(|it| *it == request.namespace())
    }

    /// Logs and counts `step`, and returns it without the text that had to be withheld.
    ///
    /// Each plugin that a request reaches comes here exactly once, in every mode, when its result
    /// is final.
    pub(super) fn report(&self, state: &ChainState, mut step: Step) -> Step {
        step.waived = self.is_waived(&step, &state.request);
        if step.waived {
            self.metrics.waived_failures.inc();
        }
        if state.choice.is_undecided() {
            self.metrics.undecided_overrides.inc();
        }
        let (path, name) = (&*self.path, &*self.config.name);
        let counters = self.metrics.in_mode(step.mode);
        let team = self.config.team.as_deref();
        let reporter = Reporter { team, path, name, counters, request: &state.request };
        let may_know_secrets = self.reads_secrets() || state.tainted;
        let mut step = reporter.step(step, may_know_secrets);
        let (sha256, digest) = (self.sha256(), self.digest());
        let (own_mode, trace) = (self.config.mode, &state.trace);
        // A member's denial may be just what its group needs to allow the request.
        if !matches!(self.role, Role::Member) || matches!(step.result, StepResult::Failed(_)) {
            Record { at: &reporter, sha256, digest, own_mode, trace, may_know_secrets }
                .write(&mut step);
        }
        if let StepResult::Failed(failure) = &step.result {
            *self.last_failure.lock() = Some((jiff::Timestamp::now(), failure.clone()));
        }
        step
    }

    pub(super) fn step(&self, Choice { mode, basis }: Choice, result: StepResult) -> Step {
        let reason = match basis {
            Basis::Override(index) => self.config.overrides[index].reason.clone(),
            Basis::Own | Basis::Undecided(_) => None,
        };
        Step {
            plugin: self.config.name.clone(),
            mode,
            basis,
            reason,
            result,
            paths: String::new(),
            waived: false,
            dropped: Vec::new(),
            left_out: None,
            warnings: Vec::new(),
            audit_annotations: Vec::new(),
            logs: Vec::new(),
            withheld: false,
            fuel: None,
            members: Vec::new(),
        }
    }

    async fn decide(
        self: &Arc<Self>,
        state: &ChainState,
        step: &mut Step,
    ) -> Result<Option<Progress>, Failure> {
        let Some(Loaded { guest, shadow_guest, lookups, .. }) = &self.loaded else {
            return Err(Failure::new(
                Cause::NotLoaded,
                self.load_error.clone().unwrap_or_default(),
            ));
        };
        let (request, changed) = (state.request.clone(), state.changed.clone());
        let (lookups, share, deadline) =
            (lookups.under(&state.trace), state.share.clone(), state.deadline);
        let account = state.account.clone();
        let guest = if step.mode == Mode::Shadow { shadow_guest } else { guest };
        let called =
            guest.call(Input { request, changed, lookups, share, account, deadline }).await;
        (step.logs, step.fuel) = (called.logs, called.fuel);
        let answer = called.result?;
        let mut progress = None;
        step.result = match answer.verdict {
            Verdict::Deny { message, code } => StepResult::Denied { message, code },
            Verdict::Allow(None) => StepResult::Allowed,
            Verdict::Allow(Some(patch)) => {
                let (change, dropped, left_out);
                (Guarded { change, dropped, left_out }, progress) =
                    self.guard(state, patch).await?;
                if self.config.on_remove == OnRemove::Fail && !dropped.is_empty() {
                    let failure =
                        Failure::new(Cause::Removal, "onRemove is fail, and it would remove");
                    return Err(Failure { guest_text: Some(report::paths(&dropped)), ..failure });
                }
                (step.dropped, step.left_out) = (dropped, left_out);
                change.map_or(StepResult::Allowed, |change| StepResult::Mutated {
                    patch: change.patch,
                    object: change.object,
                })
            }
        };
        (step.warnings, step.audit_annotations) = (answer.warnings, answer.audit_annotations);
        Ok(progress)
    }

    async fn guard(
        self: &Arc<Self>,
        state: &ChainState,
        patch: Patch,
    ) -> Result<(Guarded, Option<Progress>), Failure> {
        // A byte of patch can cost the guard far more than a byte of object.
        let size =
            state.object().map_or(0, |object| object.raw().len()) + 16 * patch.ops().raw().len();
        // And a few copies can multiply a small object.
        let copies = || patch.ops().items().any(|op| op.text("op").as_deref() == Some("copy"));
        let (plugin, owned) = (self.clone(), state.clone());
        // A shadow plugin is on its own thread already.
        let large = (size > LARGE_BYTES || copies()) && state.choice.mode != Mode::Shadow;
        let no_object = || {
            Failure::new(Cause::BadPatch, "a patch for a request that has no object, as on DELETE")
        };
        let footprint =
            guard::footprint(state.context(), state.object().ok_or_else(no_object)?, patch.ops());
        let joining = if state.needs_object() { footprint.object + state.guard_bytes } else { 0 };
        let work = move || {
            let result = plugin.apply_guard(&owned, &patch, footprint.work);
            let held = result.as_ref().map_or(0, |(guarded, progress)| {
                guarded.bytes() + progress.as_ref().map_or(0, Progress::bytes)
            });
            (result, held)
        };
        state.run_guard(footprint.work + footprint.violations + joining, large, work).await?
    }

    /// The failure for a patch that the guard would not send.
    pub(super) fn refusal(&self, error: &BadPatch) -> Failure {
        let mut failure = match error.is_invalid_result {
            true => Failure::new(Cause::BadPatch, "Kubernetes would refuse its patch"),
            false => Failure::new(Cause::BadPatch, "its patch cannot be applied"),
        };
        if !error.needs_removal.is_empty() {
            let pointers = [&self.config.allow_remove[..], &error.needs_removal].concat();
            failure = Failure::new(
                Cause::Removal,
                "Kubernetes would refuse its patch without its removals",
            );
            failure.advice = Some(format!(
                "its other changes need that removal, so give it allowRemove: {}",
                yaml::inline(&pointers.into())
            ));
        }
        // The plugin wrote the paths that the error names, and may have built them from a Secret.
        Failure { guest_text: Some(error.to_string()), ..failure }
    }

    fn apply_guard(
        &self,
        state: &ChainState,
        patch: &Patch,
        guard_bytes: usize,
    ) -> Result<(Guarded, Option<Progress>), Failure> {
        let guarded = guard::guard(Proposal {
            context: state.context(),
            object: state.object().expect("its footprint was measured"),
            patch: patch.ops(),
            omits_zeros: patch.omits_zeros,
            validating: self.validating,
            allow_remove: &self.allow_remove,
            allow_invalid: &self.allow_invalid,
            may_be_repaired: state.may_be_repaired && state.is_enforced(),
            write_object: state.needs_object(),
        });
        let mut guarded = guarded.map_err(|error| self.refusal(&error))?;
        let counts = guarded.change.as_mut().filter(|_| state.is_enforced());
        let progress = counts.map(|change| state.after(change, guard_bytes));
        Ok((guarded, progress))
    }
}
