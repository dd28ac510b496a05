//! A guest's answer.

#[path = "../../host/src/sandbox/answer.rs"]
mod answer;

use answer::Answer;

/// The host's own failure type would bring in wasmtime.
pub(crate) struct Failure;

enum Cause {
    Answer,
}

impl Failure {
    fn new(_: Cause, _: String) -> Self {
        Self
    }
}

/// A denial stands, whatever else is in the answer.
pub fn answer(input: &[u8]) {
    let Ok(document) = Answer::parse(input.to_vec()) else { return };
    let denies = document.root().get("allowed").is_some_and(|allowed| allowed.raw() == "false");
    let read = Answer::read(document.root(), "allowed", "auditAnnotations");
    assert_eq!(read.is_ok_and(|answer| answer.is_denial()), denies);
}
