//! The forms of name that Kubernetes accepts.

fn is_word(text: &str, edge: fn(&u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(edge)
        && bytes.last().is_some_and(edge)
        && bytes.iter().all(|byte| edge(byte) || inner.contains(byte))
}

fn is_lower_word(text: &str) -> bool {
    is_word(text, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit(), b"-")
}

pub(crate) fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && is_lower_word(text)
}

pub(super) fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_lower_word)
}

fn is_label_word(text: &str) -> bool {
    text.len() <= 63 && is_word(text, u8::is_ascii_alphanumeric, b"-_.")
}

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
    let valid = match text.split_once('/') {
        Some((prefix, name)) => is_subdomain(prefix) && is_label_word(name),
        None => is_label_word(text),
    };
    let why = "must be at most 63 letters, digits, `-`, `_` and `.`, after an optional prefix like example.com/";
    accept(text, valid, why)
}

pub(super) fn label_value(text: &str) -> Result<String, String> {
    let why = "is not a label's value: at most 63 letters, digits, `-`, `_` and `.`";
    accept(text, text.is_empty() || is_label_word(text), why)
}
