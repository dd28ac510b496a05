//! One path: its plugins in order, and the reply that they add up to.

use std::{sync::Arc, time::Duration};

use tokio::{sync::Semaphore, time::Instant};
use wadmit_core::{
    config,
    config::OnFailure,
    failure::{Cause, Failure},
    guard,
    limits::LARGE_BYTES,
    review::{Decision, Notes, Operation, Reply, Request},
};
use wadmit_sandbox::Share;

use super::{
    blocking::BlockingPool,
    chain_state::ChainState,
    deadline,
    metrics::PathMetrics,
    outcome::{Outcome, Step, StepResult},
    plugin::Plugin,
    problem::Problem,
    report,
};
use crate::kube::Schemas;

pub struct Webhook {
    pub config: config::Webhook,
    pub plugins: Vec<Arc<Plugin>>,
    pub problems: Vec<Problem>,
    /// `None` without a cluster, and for a webhook that cannot patch.
    pub(super) schemas: Option<Schemas>,
    pub(super) share: Share,
    pub(super) metrics: PathMetrics,
    pub(super) blocking: BlockingPool,
    /// Bytes of answered requests that shadow plugins may still hold, shared by all paths.
    pub(super) shadow_bytes: Arc<Semaphore>,
}

impl Webhook {
    /// When a request that arrives now must be answered, given the `?timeout=` that came with it.
    pub fn deadline(&self, timeout: Option<Duration>) -> Instant {
        Instant::now() + deadline::budget(timeout.unwrap_or(self.config.timeout))
    }

    /// Judges `request`. Dropping the future stops the plugin that is running.
    pub async fn admit(&self, request: Arc<Request>, deadline: Instant) -> Reply {
        self.judge(request, deadline, false).await.reply
    }

    /// As [`admit`](Self::admit), but waits for shadow plugins too and tells what each plugin did.
    pub async fn explain(&self, request: Arc<Request>, deadline: Instant) -> Outcome {
        self.judge(request, deadline, true).await
    }

    async fn judge(&self, request: Arc<Request>, deadline: Instant, explain: bool) -> Outcome {
        let started = Instant::now();
        let schema = self.schemas.as_ref().and_then(|schemas| {
            let [group, version, kind] = request.kind();
            schemas.get(&group, &version, &kind)
        });
        let mut state = ChainState {
            request,
            changed: None,
            tainted: false,
            is_read_later: true,
            blocking: self.blocking.clone(),
            share: self.share.clone(),
            schema,
            deadline,
        };
        let (mut notes, mut steps) = (Notes::default(), Vec::new());
        let (mut ended, mut patch) = (None, None);
        let plugins = if self.lets_deletion_finish(&state).await { &[] } else { &self.plugins[..] };
        for (index, plugin) in plugins.iter().enumerate() {
            if plugin.is_shadow() {
                let shadow = self.shadow(plugin, &state);
                if explain {
                    steps.extend(shadow.await);
                } else {
                    tokio::spawn(shadow);
                }
                continue;
            }
            state.is_read_later = explain || index + 1 < plugins.len();
            let (step, progress) = plugin.judge(&state).await;
            ended = apply_to_reply(plugin, &step, &mut notes);
            if let Some(progress) = progress {
                (patch, state.changed) = (progress.patch, progress.object);
                state.tainted |= plugin.reads_secrets();
            }
            steps.extend(explain.then_some(step));
            if ended.is_some() {
                break;
            }
        }
        let decision = ended.unwrap_or(Decision::Allow(patch));
        let index = match &decision {
            Decision::Allow(patch) => usize::from(patch.is_some()),
            Decision::Deny { .. } => 2,
            Decision::Error(_) => 3,
        };
        self.metrics.decisions[index].inc();
        self.metrics.duration.0.observe(started.elapsed().as_secs_f64());
        let object = state.changed.filter(|_| matches!(decision, Decision::Allow(Some(_))));
        Outcome { reply: Reply { decision, notes }, object, steps }
    }

    /// Whether the request only takes finalizers off, and so is no plugin's business.
    async fn lets_deletion_finish(&self, state: &ChainState) -> bool {
        if self.config.check_finalizer_removal || state.request.operation() != Operation::Update {
            return false;
        }
        let request = state.request.clone();
        let large = request.json().raw().len() > LARGE_BYTES;
        self.blocking
            .run(large, state.deadline, move || guard::only_removes_finalizers(&request))
            .await
            .unwrap_or(false)
    }

    /// A shadow plugin's call, which shares no thread, instance or buffer with enforcing ones.
    fn shadow(
        &self,
        plugin: &Arc<Plugin>,
        state: &ChainState,
    ) -> impl Future<Output = Option<Step>> + use<> {
        let bytes = state.request.json().raw().len() + state.request.index_bytes();
        let room = self.shadow_bytes.clone().try_acquire_many_owned(bytes as u32);
        let (plugin, state) = (plugin.clone(), state.clone());
        async move {
            let Ok(_room) = room else {
                let failure = Failure::new(
                    Cause::Overload,
                    "too many requests are waiting for shadow plugins",
                );
                return Some(plugin.report(&state, plugin.step(StepResult::Failed(failure))));
            };
            plugin
                .engine
                .clone()
                .spawn_on_lane(true, async move { plugin.judge(&state).await.0 })
                .await
        }
    }
}

/// Adds an enforcing plugin's step to the reply's notes, and gives the decision if it ends the chain.
fn apply_to_reply(plugin: &Plugin, step: &Step, notes: &mut Notes) -> Option<Decision> {
    let name = &plugin.config.name;
    step.warnings.iter().for_each(|warning| notes.warn(warning));
    step.audit_annotations.iter().for_each(|(key, value)| notes.annotate(key, value));
    if !step.dropped.is_empty() {
        let paths = report::paths(&step.dropped);
        let warning = format!("wadmit: dropped removals by plugin {name}: {paths}");
        notes.report("dropped-removals", name, &warning, &paths);
    }
    match &step.result {
        StepResult::Allowed | StepResult::Mutated { .. } => None,
        StepResult::Denied { message, code } => Some(Decision::deny(
            *code,
            message.clone().unwrap_or_else(|| format!("denied by plugin {name}")),
        )),
        StepResult::Failed(Failure { cause, .. }) => {
            let text = format!(
                "wadmit: plugin {name} failed ({}): it {}",
                cause.as_str(),
                cause.describe()
            );
            match plugin.config.on_failure {
                OnFailure::Allow => {
                    notes.report(
                        "failure",
                        name,
                        &format!("{text}; it was skipped"),
                        cause.as_str(),
                    );
                    None
                }
                OnFailure::Deny => Some(Decision::deny(Some(500), text)),
                OnFailure::Error => Some(Decision::Error(text)),
            }
        }
    }
}
