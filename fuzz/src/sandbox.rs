//! A guest's answer.

use wadmit_core::{denial, json::Node, verdict::Answer};

/// A denial stands, whatever else is in the answer.
pub fn answer(input: &[u8]) {
    let seen_to_deny = denial::is_denial(input);
    let Ok(document) = Answer::parse(input.to_vec()) else { return };
    wadmit_sandbox::fuzzing::mutation(&document);
    let denies = document.root().get("allowed").is_some_and(|allowed| allowed.raw() == "false");
    let read = Answer::read(document.root(), "allowed", "auditAnnotations");
    assert_eq!(read.is_ok_and(|answer| answer.is_denial()), denies);
    // The quick look may miss an escaped key, but never makes a denial up.
    let says_no = |(key, value): (std::borrow::Cow<'_, str>, Node<'_>)| {
        matches!(&*key, "allowed" | "accepted") && value.raw() == "false"
    };
    assert!(!seen_to_deny || document.root().entries().any(says_no));
}
