//! JSON string literals.

use std::borrow::Cow;

/// Appends `text` to `out` as a JSON string.
pub fn write_string(out: &mut String, text: &str) {
    if text.bytes().any(|byte| matches!(byte, b'"' | b'\\' | ..0x20)) {
        out.push_str(&serde_json::Value::from(text).to_string());
    } else {
        out.extend(["\"", text, "\""]);
    }
}

/// Whether the valid literal `quoted` stands for `text`.
pub(super) fn spells(quoted: &str, text: &str) -> bool {
    let inner = &quoted.as_bytes()[1..quoted.len() - 1];
    // Escapes only lengthen a literal, and up to the first one it matches its text.
    let alike =
        inner.iter().zip(text.bytes()).take_while(|(a, b)| **a == *b && *b != b'\\').count();
    match inner.get(alike) {
        None => alike == text.len(),
        Some(b'\\') => unquote(quoted) == text,
        Some(_) => false,
    }
}

/// The text of a valid literal. Half a surrogate pair becomes U+FFFD, as it does for Kubernetes.
pub(super) fn unquote(quoted: &str) -> Cow<'_, str> {
    let mut rest = &quoted[1..quoted.len() - 1];
    if !rest.contains('\\') {
        return Cow::Borrowed(rest);
    }
    let mut text = String::with_capacity(rest.len());
    while let Some(at) = rest.find('\\') {
        text.push_str(&rest[..at]);
        rest = &rest[at..];
        let escaped = match rest.as_bytes()[1] {
            b'u' => {
                let units = std::iter::from_fn(|| {
                    let (hex, after) = rest.strip_prefix("\\u")?.split_at(4);
                    rest = after;
                    u16::from_str_radix(hex, 16).ok()
                });
                let decoded = char::decode_utf16(units);
                text.extend(decoded.map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)));
                continue;
            }
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            other => char::from(other),
        };
        text.push(escaped);
        rest = &rest[2..];
    }
    text.push_str(rest);
    Cow::Owned(text)
}
