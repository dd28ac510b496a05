//! The fuzz target for what a Rego module hands to the host.

use serde_json::Value;
use wadmit_core::json::{Document, Error};

use super::{answer, builtins, term::Term};

/// A result becomes an answer in JSON, and a term reads back as it prints. A list that starts with a
/// builtin's name is a call.
pub fn rego(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    if let Ok(result) = Document::parse(&*text) {
        let result = Some(result.root());
        for answer in [answer::of_violations(result), answer::of_review(result)].iter().flatten() {
            assert!(!matches!(Document::parse(answer), Err(Error::Syntax { .. })), "{answer}");
        }
    }
    if let Ok(json) = serde_json::from_str::<Value>(&text) {
        assert!(Term::parse(&json.to_string()).is_some());
    }
    let Some(term) = Term::parse(&text) else { return };
    assert!(Term::parse(&term.to_string()).as_ref() == Some(&term), "{term}");
    if let Term::Array(call) = term
        && let [Term::String(name), arguments @ ..] = &call[..]
        && let Some(builtin) = builtins::find(name)
    {
        _ = builtin(arguments);
    }
}
