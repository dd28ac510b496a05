//! Changes that Kubernetes would refuse as they stand, and that a later plugin may yet repair.
//!
//! From the first such change on, steps are held back. If it is still invalid where the chain ends,
//! it becomes its plugin's failure, and the later plugins run again on the object without it.

use std::sync::Arc;

use wadmit_core::{config::OnFailure, failure::Cause, guard::Unrepaired, limits::LARGE_BYTES};

use super::{
    chain_state::ChainState,
    outcome::{Step, StepResult},
    plugin::Plugin,
};

/// One plugin's step, and where the chain stood before it.
pub(super) struct Held {
    pub index: usize,
    pub state: ChainState,
    pub patch: Option<String>,
    /// `None` for a plugin that is not enforced, which has not run yet.
    pub step: Option<Step>,
    pub unrepaired: Option<Arc<Unrepaired>>,
}

impl Held {
    fn result(&self) -> Option<&StepResult> {
        self.step.as_ref().map(|step| &step.result)
    }
}

/// Fails the first of the `held` changes that is still invalid at `end`, forgets the steps after
/// it, and gives it. `None` if all were repaired. Later steps that timed out go to `timed_out`, as
/// running those plugins again could use up the time of the rest.
pub(super) async fn roll_back<'h>(
    held: &'h mut Vec<Held>,
    timed_out: &mut Vec<Held>,
    plugins: &[Arc<Plugin>],
    end: &ChainState,
) -> Option<&'h Held> {
    let is_denied = matches!(held.last()?.result(), Some(StepResult::Denied { .. }));
    for at in 0..held.len() {
        let Some(unrepaired) = held[at].unrepaired.clone() else { continue };
        let (plugin, state) = (&plugins[held[at].index], end.clone());
        // The plugin that would repair it has not run, and this failure would replace a denial.
        if is_denied && end.may_be_repaired && plugin.config.on_failure != OnFailure::Allow {
            continue;
        }
        let large = end.object()?.raw().len() > LARGE_BYTES;
        let remaining =
            move || (state.object().and_then(|it| unrepaired.remaining(state.context(), it)), 0);
        let failure = match end.run_guard(end.guard_bytes, large, remaining).await {
            Ok(None) => continue,
            Ok(Some(error)) => plugin.refusal(&error),
            Err(failure) => failure,
        };
        timed_out.extend(held.drain(at + 1..).filter(|later| {
            matches!(later.result(), Some(StepResult::Failed(it)) if it.cause == Cause::Timeout)
        }));
        let culprit = &mut held[at];
        culprit.unrepaired = None;
        let failed = plugin.step(culprit.state.choice, StepResult::Failed(failure));
        culprit.step =
            culprit.step.take().map(|step| Step { logs: step.logs, fuel: step.fuel, ..failed });
        return Some(culprit);
    }
    None
}
