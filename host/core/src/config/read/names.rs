//! Reading names, with errors that say which form was expected.

pub(super) use crate::names::{is_dns_label, is_subdomain};
use crate::names::{is_label_key, is_label_value};

fn accept(text: &str, valid: bool, why: &str) -> Result<String, String> {
    if valid { Ok(text.to_owned()) } else { Err(format!("{text:?} {why}")) }
}

pub(super) fn not_blank(text: &str) -> Result<String, String> {
    accept(text, !text.trim().is_empty(), "is blank")
}

pub(super) fn namespace(text: &str) -> Result<String, String> {
    let why = "is not a namespace's name: at most 63 lower-case letters, digits and `-`, with no wildcards";
    accept(text, is_dns_label(text), why)
}

/// A label's key, or a match condition's name.
pub(super) fn qualified(text: &str) -> Result<String, String> {
    let why = "must be at most 63 letters, digits, `-`, `_` and `.`, after an optional prefix like example.com/";
    accept(text, is_label_key(text), why)
}

pub(super) fn label_value(text: &str) -> Result<String, String> {
    let why = "is not a label's value: at most 63 letters, digits, `-`, `_` and `.`";
    accept(text, is_label_value(text), why)
}
