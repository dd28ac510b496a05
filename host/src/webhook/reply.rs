//! What a plugin's step means for the reply.

use wadmit_core::{
    config::OnFailure,
    failure::Failure,
    review::{Decision, Notes, Request},
};

use super::{
    outcome::{Step, StepResult},
    plugin::Plugin,
    report,
};

/// Whether [`add`] will give a decision.
pub(super) fn ends_chain(plugin: &Plugin, step: &Step, request: &Request) -> bool {
    match step.result {
        StepResult::Allowed | StepResult::Mutated { .. } => false,
        StepResult::Denied { .. } => true,
        StepResult::Failed(_) => {
            plugin.config.on_failure != OnFailure::Allow && !plugin.is_waived(step, request)
        }
    }
}

/// Adds an enforcing plugin's step to the reply's notes, and gives the decision if it ends the chain.
pub(super) fn add(plugin: &Plugin, step: &Step, notes: &mut Notes) -> Option<Decision> {
    let name = &plugin.config.name;
    step.warnings.iter().for_each(|warning| notes.warn(warning));
    step.audit_annotations.iter().for_each(|(key, value)| notes.annotate(key, value));
    if !step.dropped.is_empty() {
        let paths = report::paths(&step.dropped);
        let warning = format!("wadmit: dropped removals by plugin {name}: {paths}");
        notes.report("dropped-removals", name, &warning, &paths);
    }
    if let Some(left_out) = &step.left_out {
        let text = format!("{}: {}", report::paths(&left_out.paths), left_out.reason());
        let warning = format!("wadmit: left out changes by plugin {name} to {text}");
        notes.report("left-out", name, &warning, &text);
    }
    match &step.result {
        StepResult::Allowed | StepResult::Mutated { .. } => None,
        StepResult::Denied { message, code } => Some(Decision::deny(
            *code,
            message.clone().unwrap_or_else(|| format!("denied by plugin {name}")),
        )),
        StepResult::Failed(Failure { cause, advice, .. }) => {
            let text = format!(
                "wadmit: plugin {name} failed ({}): it {}",
                cause.as_str(),
                cause.describe()
            );
            let advice = advice.as_ref().map(|advice| format!("; {advice}")).unwrap_or_default();
            let why = if step.waived { ", because the cluster needs this request" } else { "" };
            match if step.waived { OnFailure::Allow } else { plugin.config.on_failure } {
                OnFailure::Allow => {
                    notes.report(
                        "failure",
                        name,
                        &format!("{text}; it was skipped{why}{advice}"),
                        cause.as_str(),
                    );
                    None
                }
                OnFailure::Deny => Some(Decision::deny(Some(500), text + &advice)),
                OnFailure::Error => Some(Decision::Error(text + &advice)),
            }
        }
    }
}
