//! A Rego value. It is JSON with sets, and with keys of any type.

use std::{cmp::Ordering, fmt};

/// Parsing and printing recurse.
const MOST_LEVELS: usize = 1024;

/// The variants are in the order in which Rego sorts them. Objects and sets are kept sorted.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Term {
    Null,
    Boolean(bool),
    Number(Number),
    String(String),
    Array(Vec<Term>),
    Object(Vec<(Term, Term)>),
    Set(Vec<Term>),
}

/// As it is spelled.
#[derive(PartialEq, Eq)]
pub(super) struct Number(pub String);

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        let value = |number: &Self| number.0.parse::<f64>().unwrap_or_default();
        value(self).total_cmp(&value(other)).then_with(|| self.0.cmp(&other.0))
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Term {
    /// Reads what `opa_value_dump` writes.
    pub fn parse(mut text: &str) -> Option<Self> {
        Self::take(&mut text, MOST_LEVELS).filter(|_| text.is_empty())
    }

    fn take(text: &mut &str, levels: usize) -> Option<Self> {
        if skip(text, "set()") {
            return Some(Self::Set(Vec::new()));
        }
        if text.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(text).into_iter();
            let string = strings.next()?.ok()?;
            *text = &text[strings.byte_offset()..];
            return Some(Self::String(string));
        }
        let close = match text.as_bytes().first()? {
            b'[' => "]",
            b'{' => "}",
            _ => {
                let word;
                (word, *text) =
                    text.split_at(text.find([',', ':', ']', '}']).unwrap_or(text.len()));
                return Some(match word {
                    "null" => Self::Null,
                    "true" | "false" => Self::Boolean(word == "true"),
                    _ => word.parse::<f64>().map(|_| Self::Number(Number(word.into()))).ok()?,
                });
            }
        };
        *text = &text[1..];
        let (mut items, mut members, levels) = (Vec::new(), Vec::new(), levels.checked_sub(1)?);
        while !skip(text, close) {
            let item = Self::take(text, levels)?;
            if skip(text, ":") {
                members.push((item, Self::take(text, levels)?));
            } else {
                items.push(item);
            }
            skip(text, ",");
        }
        if close == "]" {
            return Some(Self::Array(items));
        }
        items.sort_unstable();
        members.sort_unstable();
        Some(if items.is_empty() { Self::Object(members) } else { Self::Set(items) })
    }
}

fn skip(text: &mut &str, prefix: &str) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest.trim_start()).is_some()
}

/// As OPA prints it.
impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |index| if index == 0 { "" } else { ", " };
        match self {
            Self::Null => f.write_str("null"),
            Self::Boolean(value) => write!(f, "{value}"),
            Self::Number(number) => f.write_str(&number.0),
            Self::String(text) => write!(f, "{}", serde_json::Value::from(&**text)),
            Self::Set(items) if items.is_empty() => f.write_str("set()"),
            Self::Array(items) | Self::Set(items) => {
                let (open, close) =
                    if matches!(self, Self::Set(_)) { ("{", "}") } else { ("[", "]") };
                f.write_str(open)?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", comma(index))?;
                }
                f.write_str(close)
            }
            Self::Object(members) => {
                f.write_str("{")?;
                for (index, (key, value)) in members.iter().enumerate() {
                    write!(f, "{}{key}: {value}", comma(index))?;
                }
                f.write_str("}")
            }
        }
    }
}
