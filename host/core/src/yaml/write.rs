//! YAML that kubectl reads back as the same value.

use std::fmt::Write;

use serde_json::Value;

use super::scalar::Scalar;

/// YAML parsers look no further than 1,024 characters for a key's colon.
const SIMPLE_KEY_BYTES: usize = 1_000;

/// One document in kubectl's layout, ending in a newline.
pub fn to_string(value: &Value) -> String {
    let mut out = String::new();
    block(&mut out, value, 0);
    out
}

/// `value` on one line, for a message that shows what to write.
pub fn inline(value: &Value) -> String {
    let join = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::String(text) if text.contains([',', '[', ']', '{', '}', '?']) => quoted(text),
        Value::String(text) => string(text),
        Value::Array(items) => format!("[{}]", join(items.iter().map(inline).collect())),
        Value::Object(map) => {
            let entry = |(key, value): (&String, _)| {
                format!("{}: {}", inline(&key.as_str().into()), inline(value))
            };
            format!("{{{}}}", join(map.iter().map(entry).collect()))
        }
        other => other.to_string(),
    }
}

/// Writes `value` from the current column, which is `indent` for a map or list, to a line's end.
fn block(out: &mut String, value: &Value, indent: usize) {
    let start_line = |out: &mut String, index| pad(out, if index == 0 { 0 } else { indent });
    match value {
        Value::Object(map) if !map.is_empty() => {
            for (index, (key, value)) in map.iter().enumerate() {
                start_line(out, index);
                entry(out, key, value, indent);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                start_line(out, index);
                out.push_str("- ");
                block(out, item, indent + 2);
            }
        }
        Value::String(text) if indent > 0 && suits_literal(text) => literal(out, text, indent),
        Value::String(text) => out.extend([&string(text), "\n"]),
        other => out.extend([&other.to_string(), "\n"]),
    }
}

fn entry(out: &mut String, key: &str, value: &Value, indent: usize) {
    let key = string(key);
    if key.len() > SIMPLE_KEY_BYTES {
        out.extend(["? ", &key, "\n"]);
        pad(out, indent);
    } else {
        out.push_str(&key);
    }
    let inner = match value {
        Value::Object(map) if !map.is_empty() => indent + 2,
        Value::Array(items) if !items.is_empty() => indent,
        _ => {
            out.push_str(": ");
            return block(out, value, indent + 2);
        }
    };
    out.push_str(":\n");
    pad(out, inner);
    block(out, value, inner);
}

fn pad(out: &mut String, width: usize) {
    out.extend(std::iter::repeat_n(' ', width));
}

fn suits_literal(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\t', '\n'])
        && !text.ends_with("\n\n")
        && text.lines().all(|line| !line.ends_with([' ', '\t']))
        && text.chars().all(|c| matches!(c, '\n' | '\t') || is_printable(c))
}

fn literal(out: &mut String, text: &str, indent: usize) {
    out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
    for line in text.lines() {
        pad(out, if line.is_empty() { 0 } else { indent });
        out.extend([line, "\n"]);
    }
}

/// False also for what YAML 1.1 counts as a line break.
fn is_printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn string(text: &str) -> String {
    if is_safe_bare(text) { text.to_owned() } else { quoted(text) }
}

fn is_safe_bare(text: &str) -> bool {
    let flag = text.strip_prefix("--").or(text.strip_prefix('-')).unwrap_or(text);
    // Other YAML readers take these for dates and base-60 numbers.
    let like_time = text.bytes().all(|byte| b"0123456789:-+._ TZ".contains(&byte));
    flag.starts_with(|c: char| c.is_alphanumeric() || matches!(c, '/' | '_' | '$'))
        && !like_time
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && text.chars().all(is_printable)
        && matches!(Scalar::plain(text), Scalar::Text(_))
}

fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            _ if is_printable(c) => out.push(c),
            _ => _ = write!(out, "\\u{:04x}", u32::from(c)),
        }
    }
    out + "\""
}
