//! The forms of name that Kubernetes accepts.

/// Whether Kubernetes takes this as a label's key: a name, after an optional DNS name and `/`.
pub fn is_label_key(key: &str) -> bool {
    let name = match key.split_once('/') {
        Some((prefix, name)) if is_subdomain(prefix) => name,
        Some(_) => return false,
        None => key,
    };
    !name.is_empty() && is_label_value(name)
}

/// Whether this is a lower-case DNS name, as a key's prefix and most objects' names must be.
pub fn is_subdomain(name: &str) -> bool {
    let inner = |b: u8| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-';
    let is_part = |part: &str| has_alphanumeric_ends(part) && part.bytes().all(inner);
    name.len() <= 253 && name.split('.').all(is_part)
}

/// Whether this is one part of such a name, as a namespace's must be.
pub fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && !text.contains('.') && is_subdomain(text)
}

/// Whether Kubernetes takes this as a label's value.
pub fn is_label_value(value: &str) -> bool {
    let inner = |b: u8| b.is_ascii_alphanumeric() || matches!(b, b'-' | b'_' | b'.');
    value.is_empty()
        || value.len() <= 63 && has_alphanumeric_ends(value) && value.bytes().all(inner)
}

/// Whether `text` is `pattern` with some text, or none, in place of each `*`.
pub fn matches_pattern(pattern: &str, text: &str) -> bool {
    let Some((first, others)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let inner = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    inner.is_some_and(|inner| {
        middle.split('*').try_fold(inner, |rest, part| Some(rest.split_once(part)?.1)).is_some()
    })
}

fn has_alphanumeric_ends(text: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(alphanumeric) && text.ends_with(alphanumeric)
}

#[test]
fn a_star_stands_for_any_text_and_the_rest_must_be_there_in_order() {
    let matching = [("a", "a"), ("*", ""), ("a-*", "a-"), ("*-b", "a-b"), ("a*b*c*d", "acbcd")];
    assert!(matching.iter().all(|(pattern, text)| matches_pattern(pattern, text)));
    let others = [("a", "ab"), ("a-*", "ba-"), ("a*a", "a"), ("a*b*c*d", "acbd"), ("*b*b", "b")];
    assert!(!others.iter().any(|(pattern, text)| matches_pattern(pattern, text)));
}
