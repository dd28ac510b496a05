//! Valid JSON as text, taken apart without decoding it and without recursion.
//!
//! Values stay text so that numbers of any size, and nesting of any depth, pass through exactly.

use std::borrow::Cow;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Null,
    Bool,
    Number,
    String,
    List,
    Map,
}

pub(crate) fn kind(json: &str) -> Kind {
    match json.as_bytes().first() {
        Some(b'{') => Kind::Map,
        Some(b'[') => Kind::List,
        Some(b'"') => Kind::String,
        Some(b't' | b'f') => Kind::Bool,
        Some(b'n') | None => Kind::Null,
        Some(_) => Kind::Number,
    }
}

pub(crate) fn is_plain(json: &str) -> bool {
    !matches!(kind(json), Kind::List | Kind::Map)
}

/// The position after the string that opens at `at`.
#[inline]
fn string_end(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    at += 1;
    loop {
        // Eight bytes at a time: the lowest bit left marks the first quote or backslash.
        while let Some(word) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
            let marks = |byte: u8| {
                let zeroed = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
                zeroed.wrapping_sub(ONES) & !zeroed & (ONES << 7)
            };
            let found = marks(b'"') | marks(b'\\');
            at += found.trailing_zeros() as usize / 8;
            if found != 0 {
                break;
            }
        }
        match bytes.get(at) {
            Some(b'"') => return at + 1,
            Some(b'\\') => at += 2,
            Some(_) => at += 1,
            None => return bytes.len(),
        }
    }
}

/// The position after the value that starts at `at`.
fn value_end(bytes: &[u8], mut at: usize) -> usize {
    let mut depth = 0;
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => at = string_end(bytes, at) - 1,
            b'{' | b'[' => depth += 1,
            b',' | b':' | b'}' | b']' | ..=b' ' if depth == 0 => break,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    at
}

/// The position of the next value, key or closing bracket.
#[inline]
fn past_separators(bytes: &[u8], mut at: usize) -> Option<usize> {
    while matches!(bytes.get(at)?, b',' | b':' | ..=b' ') {
        at += 1;
    }
    Some(at)
}

/// The value under `keys`, each in the map that the one before holds. Nothing after it is read.
pub fn under<'k>(json: &str, keys: impl Iterator<Item = &'k str>) -> Option<&str> {
    let (bytes, mut at) = (json.as_bytes(), 0);
    for key in keys {
        at = (bytes.get(at) == Some(&b'{')).then_some(at + 1)?;
        loop {
            let start = past_separators(bytes, at).filter(|&start| bytes[start] == b'"')?;
            let end = string_end(bytes, start);
            at = past_separators(bytes, end)?;
            if spells(&json[start..end], key) {
                break;
            }
            at = value_end(bytes, at);
        }
    }
    Some(&json[at..value_end(bytes, at)])
}

/// Whether a string literal stands for `text`. Up to its first escape, it must match as written.
fn spells(quoted: &str, text: &str) -> bool {
    let inner = &quoted.as_bytes()[1..quoted.len() - 1];
    let same = |(byte, wanted): &(&u8, u8)| **byte == *wanted && *wanted != b'\\';
    let alike = inner.iter().zip(text.bytes()).take_while(same).count();
    match inner.get(alike) {
        None => alike == text.len(),
        Some(&byte) => byte == b'\\' && unquote(quoted) == text,
    }
}

/// The values between a pair of brackets; for a map, keys and values in turn.
fn parts(json: &str, of: Kind) -> impl Iterator<Item = &str> {
    let bytes = json.as_bytes();
    let mut at = if kind(json) == of { 1 } else { bytes.len() };
    std::iter::from_fn(move || {
        let start = past_separators(bytes, at)?;
        at = value_end(bytes, start);
        (at > start).then(|| &json[start..at])
    })
}

/// The items of a list; none for anything else.
pub fn items(json: &str) -> impl Iterator<Item = &str> {
    parts(json, Kind::List)
}

/// The keys and values of a map; none for anything else.
pub fn members(json: &str) -> impl Iterator<Item = (Cow<'_, str>, &str)> {
    let mut parts = parts(json, Kind::Map);
    std::iter::from_fn(move || Some((unquote(parts.next()?), parts.next()?)))
}

/// Each key of either map, with its value in the one and in the other.
pub(crate) fn joined<'j>(
    one: &'j str,
    other: &'j str,
) -> Vec<(Cow<'j, str>, Option<&'j str>, Option<&'j str>)> {
    let mut all: Vec<_> = members(one).map(|(key, value)| (key, Some(value), None)).collect();
    all.extend(members(other).map(|(key, value)| (key, None, Some(value))));
    all.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    all.dedup_by(|later, kept| {
        let alike = later.0 == kept.0;
        if alike {
            (kept.1, kept.2) = (kept.1.or(later.1), kept.2.or(later.2));
        }
        alike
    });
    all
}

/// The text that a string literal stands for.
pub(crate) fn unquote(quoted: &str) -> Cow<'_, str> {
    let inner = &quoted[1..quoted.len() - 1];
    if inner.bytes().all(|byte| byte != b'\\') {
        return Cow::Borrowed(inner);
    }
    // Only half a surrogate pair fails, which Kubernetes never sends.
    serde_json::from_str::<String>(quoted).map_or(Cow::Borrowed(inner), Cow::Owned)
}

/// Appends `text` as a string literal.
pub(crate) fn quote(out: &mut String, text: &str) {
    if text.bytes().any(|byte| matches!(byte, b'"' | b'\\' | ..b' ')) {
        out.push_str(&serde_json::to_string(text).expect("a string serialises"));
    } else {
        out.push('"');
        out.push_str(text);
        out.push('"');
    }
}

/// Whether two texts are one value, whatever their key order, spacing and escapes.
pub fn same(one: &str, other: &str) -> bool {
    let mut pending = Vec::new();
    let mut next = Some((one, other));
    while let Some((one, other)) = next {
        let alike = match (kind(one), kind(other)) {
            _ if one == other => true,
            (Kind::String, Kind::String) => unquote(one) == unquote(other),
            // Kubernetes stores 1.0 as 1.
            (Kind::Number, Kind::Number) => {
                one.trim_end_matches(".0") == other.trim_end_matches(".0")
            }
            (Kind::List, Kind::List) => {
                pending.extend(items(one).zip(items(other)));
                items(one).count() == items(other).count()
            }
            (Kind::Map, Kind::Map) => joined(one, other)
                .into_iter()
                .all(|(_, one, other)| one.zip(other).map(|pair| pending.push(pair)).is_some()),
            _ => false,
        };
        if !alike {
            return false;
        }
        next = pending.pop();
    }
    true
}

/// Drops each key whose value is null, which is how serde writes `None`.
pub fn without_nulls(json: String) -> String {
    if is_plain(&json) || !json.contains("null") {
        return json;
    }
    let (bytes, mut at) = (json.as_bytes(), 0);
    let mut out = String::with_capacity(json.len());
    let mut last_string = 0;
    while let Some(&byte) = bytes.get(at) {
        let end = if byte == b'"' { string_end(bytes, at) } else { at + 1 };
        match byte {
            b'n' if out.ends_with(':') => {
                out.truncate(last_string - usize::from(out[..last_string].ends_with(',')));
                at += "null".len();
                continue;
            }
            b',' if out.ends_with('{') => {}
            ..=b' ' => {}
            _ => {
                if byte == b'"' {
                    last_string = out.len();
                }
                out.push_str(&json[at..end]);
            }
        }
        at = end;
    }
    out
}

#[test]
fn a_search_reads_escaped_keys_and_enters_only_maps() {
    let json = r#"{"l":[{"a":0}],"s":"\"a\":", "a" : {"\u0062":{"c\\":[1, 2]},"":null}}"#;
    for (path, found) in [
        ("a.b.c\\", Some("[1, 2]")),
        ("a.", Some("null")),
        ("a.b.c", None),
        ("a.b.c\\\\", None),
        ("a.l", None),
        ("l.a", None),
        ("s.a", None),
    ] {
        assert_eq!(under(json, path.split('.')), found, "{path}");
    }
}
