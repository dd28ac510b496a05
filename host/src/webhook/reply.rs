//! What a plugin's step means for the reply.

use wadmit_core::{
    config::OnFailure,
    failure::{Cause, Failure},
    limits::DENIAL_BYTES,
    review::{Decision, Notes, Request},
};

use super::{
    outcome::{Step, StepResult},
    plugin::Plugin,
    report,
};

const WARNED_DENIAL_BYTES: usize = 1024;

/// Whether [`add`] will give a decision.
pub(super) fn ends_chain(plugin: &Plugin, step: &Step, request: &Request) -> bool {
    match step.result {
        StepResult::Allowed | StepResult::Mutated { .. } | StepResult::Skipped => false,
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
    notes.causes.extend(step.members.iter().filter_map(|it| cause(it, step.members.len())));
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
        StepResult::Allowed | StepResult::Skipped => None,
        StepResult::Mutated { .. } => {
            notes.audit("mutated", name, &step.paths);
            None
        }
        StepResult::Denied { message, code } => Some(Decision::deny(
            *code,
            message.clone().unwrap_or_else(|| format!("denied by plugin {name}")),
        )),
        StepResult::Failed(Failure { cause, advice, .. }) => {
            let text = failed(name, *cause);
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

/// Why one of a group's `members` did not allow, under the field that Kubewarden's clients look for.
fn cause(Step { plugin, result, .. }: &Step, members: usize) -> Option<(String, String)> {
    let message = match result {
        StepResult::Denied { message, .. } => {
            let message = message.as_deref().unwrap_or("no reason given");
            message[..message.floor_char_boundary(DENIAL_BYTES / members)].into()
        }
        StepResult::Failed(failure) => failed(plugin, failure.cause),
        _ => return None,
    };
    Some((format!("spec.policies.{plugin}"), message))
}

/// Tells the client what a plugin in `warn` mode would have done.
pub(super) fn warn(plugin: &Plugin, step: &Step, notes: &mut Notes) {
    let name = &plugin.config.name;
    step.warnings.iter().for_each(|warning| notes.warn(warning));
    let warning = match &step.result {
        StepResult::Allowed | StepResult::Skipped => return,
        StepResult::Mutated { .. } => format!("wadmit: plugin {name} would change {}", step.paths),
        StepResult::Denied { message, .. } => {
            // Warnings share a small allowance, and a denial's message may be far longer.
            let message = message.as_deref().unwrap_or("no reason given");
            let message = &message[..message.floor_char_boundary(WARNED_DENIAL_BYTES)];
            format!("wadmit: plugin {name} would deny this request: {message}")
        }
        StepResult::Failed(failure) => {
            format!("{}; it only warns, so it was skipped", failed(name, failure.cause))
        }
    };
    // The message stays out of the audit log, as it may quote a Secret.
    notes.report("warn", name, &warning, step.result.as_str());
}

fn failed(name: &str, cause: Cause) -> String {
    format!("wadmit: plugin {name} failed ({}): it {}", cause.as_str(), cause.describe())
}
