//! One path: its plugins in order, and the reply that they add up to.

use std::{sync::Arc, time::Duration};

use tokio::{sync::Semaphore, time::Instant};
use wadmit_core::{
    config::{self, Mode},
    failure::{Cause, Failure},
    guard,
    limits::LARGE_BYTES,
    matching::{Choice, Labels},
    review::{Decision, Notes, Operation, Reply, Request},
};
use wadmit_memory::{Account, PathShare};
use wadmit_sandbox::Share;

use super::{
    blocking::BlockingPool,
    chain_state::ChainState,
    deadline,
    metrics::PathMetrics,
    modes::Choices,
    outcome::{Outcome, Step, StepResult},
    plugin::Plugin,
    problem::Problem,
    repair::{self, Held},
    reply,
};
use crate::{kube::Schemas, lookup::Namespaces, traces::Parent};

/// For each key or value of two objects whose maps are compared in any order.
const COMPARED_BYTES: usize = 64;

pub struct Webhook {
    pub config: config::Webhook,
    pub plugins: Vec<Arc<Plugin>>,
    /// If there is one, the plugins are its members.
    pub(super) group: Option<Arc<Plugin>>,
    pub problems: Vec<Problem>,
    /// Watched only if an override needs their labels.
    pub namespaces: Namespaces,
    /// `None` for a webhook that cannot patch.
    pub(super) schemas: Option<Schemas>,
    pub(super) share: Share,
    pub(super) metrics: PathMetrics,
    pub(crate) blocking: BlockingPool,
    pub memory: PathShare,
    /// Bytes of answered requests that shadow plugins may still hold, shared by all paths.
    pub(super) shadow_bytes: Arc<Semaphore>,
}

/// What the steps so far add up to.
#[derive(Default)]
struct Tally {
    notes: Notes,
    /// `None` unless they are to be explained.
    steps: Option<Vec<Step>>,
    ended: Option<Decision>,
    /// The plugins in `warn` mode, each with what it is to see and its place among the steps. They
    /// run last, so that they take no time from those that are enforced.
    warning: Vec<(Arc<Plugin>, ChainState, usize)>,
}

impl Webhook {
    /// What decides, in order: the group, or else the plugins.
    pub(super) fn chain(&self) -> &[Arc<Plugin>] {
        self.group.as_ref().map_or(&self.plugins, std::slice::from_ref)
    }

    /// When a request that arrives now must be answered, given the `?timeout=` that came with it.
    pub fn deadline(&self, timeout: Option<Duration>) -> Instant {
        Instant::now() + deadline::budget(timeout.unwrap_or(self.config.timeout))
    }

    /// Judges `request` at the expense of `account`. Dropping the future stops the running plugin.
    pub async fn admit(
        &self,
        request: Arc<Request>,
        account: &Account,
        deadline: Instant,
    ) -> Reply {
        self.admit_under(Parent::default(), request, account, deadline).await
    }

    /// The same, with its spans under `trace`.
    pub async fn admit_under(
        &self,
        trace: Parent,
        request: Arc<Request>,
        account: &Account,
        deadline: Instant,
    ) -> Reply {
        self.judge(request, None, account.clone(), deadline, trace).await.reply
    }

    /// As [`admit`](Self::admit), but waits for shadow plugins too and tells what each plugin did.
    pub async fn explain(&self, request: Arc<Request>, deadline: Instant) -> Outcome {
        self.explain_in(request, &Labels::Unknown, deadline).await
    }

    /// The same for a request whose namespace has these `labels`.
    pub async fn explain_in(
        &self,
        request: Arc<Request>,
        labels: &Labels,
        deadline: Instant,
    ) -> Outcome {
        self.judge(request, Some(labels), self.memory.account(), deadline, Parent::default()).await
    }

    /// A request that is only to be explained comes with its namespace's labels.
    async fn judge(
        &self,
        request: Arc<Request>,
        explain_in: Option<&Labels>,
        account: Account,
        deadline: Instant,
        trace: Parent,
    ) -> Outcome {
        let (started, explain) = (Instant::now(), explain_in.is_some());
        let schema = self.schemas.as_ref().and_then(|schemas| {
            let [group, version, kind] = request.kind();
            schemas.get(&group, &version, &kind)
        });
        let mut state = ChainState {
            request,
            changed: None,
            tainted: false,
            choice: Choice::own(Mode::Enforce),
            is_read_later: true,
            may_be_repaired: false,
            minor: self.schemas.as_ref().and_then(Schemas::minor),
            blocking: self.blocking.clone(),
            share: self.share.clone(),
            account,
            guard_bytes: 0,
            schema,
            trace,
            deadline,
        };
        let is_unseen =
            self.is_outside_ceiling(&state.request) || self.lets_deletion_finish(&state).await;
        let plugins = if is_unseen { &[] } else { self.chain() };
        let choices = match explain_in {
            Some(labels) => Choices::given(plugins, &state.request, labels),
            None => Choices::find(plugins, &state.request, &self.namespaces, deadline).await,
        };
        let mut tally = Tally { steps: explain.then(Vec::new), ..Tally::default() };
        let (mut patch, mut held, mut index) = (None, Vec::new(), 0);
        let mut timed_out = Vec::new();
        let last_enforcing =
            (0..plugins.len()).rfind(|&at| choices.of(at, &plugins[at]).mode == Mode::Enforce);
        while let Some(plugin) = plugins.get(index) {
            state.choice = choices.of(index, plugin);
            state.is_read_later = explain || index + 1 < plugins.len();
            state.may_be_repaired = Some(index) < last_enforcing;
            let (mut step, mut progress) = (None, None);
            if let Some(at) = timed_out.iter().position(|held: &Held| held.index == index) {
                step = timed_out.swap_remove(at).step;
            } else if state.is_enforced() {
                let judged = plugin.judge(&state).await;
                (step, progress) = (Some(judged.0), judged.1);
            }
            let mut ends =
                step.as_ref().is_some_and(|step| reply::ends_chain(plugin, step, &state.request));
            let unrepaired = progress.as_mut().and_then(|it| it.unrepaired.take()).map(Arc::new);
            if held.is_empty() && unrepaired.is_none() {
                self.record(plugin, &state, step, &mut tally).await;
            } else {
                held.push(Held {
                    index,
                    state: state.clone(),
                    patch: patch.clone(),
                    step,
                    unrepaired,
                });
            }
            if let Some(progress) = progress {
                (patch, state.changed) = (progress.patch, progress.object);
                state.guard_bytes += progress.guard_bytes;
                state.tainted |= plugin.reads_secrets();
            }
            while (ends || index + 1 == plugins.len())
                && let Some(culprit) =
                    repair::roll_back(&mut held, &mut timed_out, plugins, &state).await
            {
                (index, state, patch) =
                    (culprit.index, culprit.state.clone(), culprit.patch.clone());
                ends = culprit
                    .step
                    .as_ref()
                    .is_some_and(|step| reply::ends_chain(&plugins[index], step, &state.request));
            }
            index = if ends { plugins.len() } else { index + 1 };
        }
        for Held { index, state, step, .. } in held {
            self.record(&plugins[index], &state, step, &mut tally).await;
        }
        let Tally { mut notes, mut steps, ended, warning } = tally;
        for (earlier, (plugin, state, place)) in warning.into_iter().enumerate() {
            let step = plugin.report(&state, Box::pin(plugin.judge(&state)).await.0);
            reply::warn(&plugin, &step, &mut notes);
            if let Some(steps) = &mut steps {
                steps.insert(place + earlier, step);
            }
        }
        let decision = ended.unwrap_or(Decision::Allow(patch));
        self.metrics.decisions[decision.index()].inc();
        self.metrics.duration.0.observe(started.elapsed().as_secs_f64());
        let object = state.changed.filter(|_| matches!(decision, Decision::Allow(Some(_))));
        Outcome { reply: Reply { decision, notes }, object, steps: steps.unwrap_or_default() }
    }

    /// Reports an enforcing plugin's `step` and adds it to the reply, or sees to one in another mode.
    async fn record(
        &self,
        plugin: &Arc<Plugin>,
        state: &ChainState,
        step: Option<Step>,
        tally: &mut Tally,
    ) {
        let step = match step {
            Some(step) => {
                let step = plugin.report(state, step);
                tally.ended = reply::add(plugin, &step, &mut tally.notes);
                Some(step)
            }
            None if state.choice.mode == Mode::Skip => {
                Some(plugin.report(state, plugin.step(state.choice, StepResult::Skipped)))
            }
            None if state.choice.mode == Mode::Warn => {
                let place = tally.steps.as_ref().map_or(0, Vec::len);
                return tally.warning.push((plugin.clone(), state.clone(), place));
            }
            None if tally.steps.is_some() => self.shadow(plugin, state).await,
            None => return drop(tokio::spawn(self.shadow(plugin, state))),
        };
        if let Some(steps) = &mut tally.steps {
            steps.extend(step);
        }
    }

    /// Whether the webhook is a team's that must not see `request`, whatever is registered.
    fn is_outside_ceiling(&self, request: &Request) -> bool {
        let is_outside = self.config.team.as_ref().is_some_and(|team| !team.covers(request));
        if is_outside {
            self.metrics.outside_ceiling.inc();
        }
        is_outside
    }

    /// Whether the request only takes finalizers off, and so is no plugin's business.
    async fn lets_deletion_finish(&self, state: &ChainState) -> bool {
        if self.config.check_finalizer_removal || state.request.operation() != Operation::Update {
            return false;
        }
        let old = state.request.old_object();
        if old.and_then(|old| old.pointer("/metadata/deletionTimestamp")).is_none() {
            return false;
        }
        let request = state.request.clone();
        let large = request.json().raw().len() > LARGE_BYTES;
        let bytes = request.json().values() * COMPARED_BYTES;
        let compare = move || (guard::only_removes_finalizers(&request), 0);
        state.run_guard(bytes, large, compare).await.unwrap_or(false)
    }

    /// A shadow plugin's call, which shares no thread, instance or buffer with enforcing ones.
    fn shadow(
        &self,
        plugin: &Arc<Plugin>,
        state: &ChainState,
    ) -> impl Future<Output = Option<Step>> + use<> {
        let bytes = state.request.json().raw().len() + state.request.index_bytes();
        let room = self.shadow_bytes.clone().try_acquire_many_owned(bytes as u32);
        let state = ChainState { account: state.account.shadow(), ..state.clone() };
        let plugin = plugin.clone();
        async move {
            let Ok(_room) = room else {
                let failure = Failure::new(
                    Cause::Overload,
                    "too many requests are waiting for shadow plugins",
                );
                let step = plugin.step(state.choice, StepResult::Failed(failure));
                return Some(plugin.report(&state, step));
            };
            plugin
                .engine
                .clone()
                .spawn_on_lane(
                    true,
                    async move { plugin.report(&state, plugin.judge(&state).await.0) },
                )
                .await
        }
    }
}
