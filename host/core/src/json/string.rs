//! JSON string literals.

/// Appends `text` to `out` as a JSON string.
pub fn write_string(out: &mut String, text: &str) {
    if text.bytes().any(|byte| matches!(byte, b'"' | b'\\' | ..0x20)) {
        out.push_str(&serde_json::Value::from(text).to_string());
    } else {
        out.extend(["\"", text, "\""]);
    }
}

/// The text of a valid literal without its quotes. Half a surrogate pair becomes U+FFFD, as it does
/// for Kubernetes.
pub(super) fn unescape(mut rest: &str) -> String {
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
    text
}
