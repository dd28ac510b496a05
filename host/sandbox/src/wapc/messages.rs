//! What a policy is asked and answers, in either execution mode.

use wadmit_core::{
    failure::Failure,
    json::{Document, Node},
    verdict::{Answer, Verdict},
};

use super::mutation;
use crate::{error::LoadError, input::Input, logs::shorten, state::CallState};

/// Reads the answer about the settings.
pub(super) fn validity(answer: &Document) -> Result<(), LoadError> {
    if answer.root().get("valid").and_then(Node::as_bool) == Some(true) {
        return Ok(());
    }
    let message = answer.root().text("message").unwrap_or("no reason given".into());
    Err(LoadError::Settings(shorten(&message)))
}

/// The payload of `validate`.
pub(super) fn validation(state: &CallState) -> String {
    let mut payload = format!(r#"{{"settings":{},"request":"#, state.setup.settings);
    if let Some(input) = &state.input {
        // The Rust SDK cannot decode a null `options`, and Kubewarden sends no nulls.
        input.write_request(&mut payload, false);
    }
    payload + "}"
}

pub(crate) fn read_answer(document: &Document, input: &Input) -> Result<Answer, Failure> {
    let mut answer = Answer::read(document.root(), "accepted", "audit_annotations")?;
    let mutated = document.root().get("mutated_object").and_then(Node::non_null);
    if let Some(mutated) = mutated.filter(|_| !answer.is_denial()) {
        answer.verdict = Verdict::Allow(mutation::patch(input.object(), mutated)?);
    }
    Ok(answer)
}
