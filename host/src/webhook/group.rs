//! A group: the one link of its webhook's chain, whose decision is an expression over its members'.

use std::sync::Arc;

use wadmit_core::{
    config::{self, Webhook},
    failure::{Cause, Failure},
    guard::PointerSet,
    matching::{Choice, Modes, Undecided},
};
use wadmit_sandbox::Engine;

use super::{
    chain_state::ChainState,
    outcome::{Step, StepResult},
    plugin::{Group, Plugin, Role},
};

impl Group {
    /// `earlier` is the group that is being served on this path.
    pub fn assemble(
        webhook: &Webhook,
        members: &[Arc<Plugin>],
        engine: &Arc<Engine>,
        earlier: Option<&Plugin>,
    ) -> Option<Arc<Plugin>> {
        let group @ config::Group { expression, message, .. } = webhook.group.as_ref()?;
        let config = group.as_plugin(webhook.team_name());
        let earlier = earlier.filter(|it| it.config.name == config.name);
        let (expression, message) = (expression.clone(), message.clone());
        Some(Arc::new(Plugin {
            role: Role::Group(Self { expression, message, members: members.into() }),
            load_error: None,
            path: webhook.path.clone(),
            validating: true,
            loaded: None,
            modes: Modes::new(&config),
            allow_remove: PointerSet::new(&config.allow_remove),
            allow_invalid: PointerSet::new(&config.allow_invalid),
            engine: engine.clone(),
            metrics: earlier.map(|it| it.metrics.clone()).unwrap_or_default(),
            last_failure: Arc::default(),
            config,
        }))
    }

    /// Runs each member that the expression needs, once, and gives their reported steps.
    pub async fn judge(&self, state: &ChainState) -> (StepResult, Vec<Step>) {
        let state = ChainState { choice: Choice::own(state.choice.mode), ..state.clone() };
        let mut steps = Vec::<Step>::new();
        loop {
            let result_of = |name: &str| Some(&steps.iter().find(|it| it.plugin == name)?.result);
            let value = self.expression.evaluate(&|name| match result_of(name) {
                None => Err(Undecided::NotRun(name)),
                Some(StepResult::Failed(_)) => Err(Undecided::Failed(name)),
                Some(result) => Ok(matches!(result, StepResult::Allowed)),
            });
            let result = match value {
                Ok(true) => StepResult::Allowed,
                Ok(false) => StepResult::Denied { message: self.message.clone(), code: None },
                Err(Undecided::NotRun(name))
                    if let Some(member) = self.members.iter().find(|it| it.config.name == name) =>
                {
                    let (step, _) = member.call(&state).await;
                    steps.push(member.report(&state, step));
                    continue;
                }
                Err(Undecided::NotRun(name) | Undecided::Failed(name)) => {
                    let failure = match result_of(name) {
                        Some(StepResult::Failed(failure)) => failure.clone(),
                        // A team's last good files lose the plugins whose source has been withdrawn.
                        _ => Failure::new(Cause::NotLoaded, "its module is under no source"),
                    };
                    let advice = Some(format!("the member that failed is {name}"));
                    StepResult::Failed(Failure { advice, ..failure })
                }
            };
            return (result, steps);
        }
    }
}
