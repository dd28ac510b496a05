//! What a scalar means to kubectl.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use serde_saphyr::granit_parser::{ScalarStyle, Tag};

use super::{error::Error, positions::Position};

/// A scalar before it is made JSON, which has one kind of number and only strings for keys.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Scalar {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(String),
}

impl Scalar {
    pub fn read(
        text: &str,
        style: ScalarStyle,
        tag: Option<&Tag>,
        at: Position,
    ) -> Result<Self, Error> {
        match tag {
            Some(tag) if tag.handle() == "tag:yaml.org,2002:" => {
                Self::tagged(text, tag.suffix(), at)
            }
            None if style == ScalarStyle::Plain => Ok(Self::plain(text)),
            _ => Ok(Self::Text(text.to_owned())),
        }
    }

    /// The meaning of `text` with neither quotes nor a tag.
    pub fn plain(text: &str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
                Self::Bool(true)
            }
            "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off"
            | "OFF" => Self::Bool(false),
            ".nan" | ".NaN" | ".NAN" => Self::Float(f64::NAN),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Self::Float(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => Self::Float(f64::NEG_INFINITY),
            _ => number(text).unwrap_or_else(|| Self::Text(text.to_owned())),
        }
    }

    /// The meaning of `text` under the tag `!!name`.
    fn tagged(text: &str, name: &str, at: Position) -> Result<Self, Error> {
        match (name, Self::plain(text)) {
            ("null", scalar @ Self::Null)
            | ("bool", scalar @ Self::Bool(_))
            | ("int" | "float", scalar @ Self::Integer(_))
            | ("float", scalar @ Self::Float(_)) => Ok(scalar),
            ("null" | "bool" | "int" | "float", _) => {
                Err(Error::new(at, format!("this is not a !!{name}")))
            }
            ("binary", _) => match BASE64_STANDARD.decode(text.replace('\n', "")) {
                Ok(bytes) => Ok(Self::Text(String::from_utf8_lossy(&bytes).into_owned())),
                Err(_) => Err(Error::new(at, "!!binary must be base64")),
            },
            _ => Ok(Self::Text(text.to_owned())),
        }
    }

    pub fn into_value(self, at: Position) -> Result<Value, Error> {
        Ok(match self {
            Self::Null => Value::Null,
            Self::Bool(value) => value.into(),
            Self::Integer(value) => value.into(),
            Self::Float(value) if !value.is_finite() => {
                return Err(Error::new(
                    at,
                    "JSON has no infinity or NaN; put quotes around it to mean text",
                ));
            }
            // Go writes a whole float as its shortest digits with no fraction: 1.0 is sent as 1.
            Self::Float(value) => {
                value.to_string().parse::<i64>().map_or(value.into(), Value::from)
            }
            Self::Text(text) => text.into(),
        })
    }

    pub fn into_key(self, at: Position) -> Result<String, Error> {
        Ok(match self {
            Self::Null => {
                return Err(Error::new(
                    at,
                    "a key cannot be null; put quotes around it to mean text",
                ));
            }
            Self::Bool(value) => value.to_string(),
            Self::Integer(value) => value.to_string(),
            // kubectl keeps only single precision here.
            Self::Float(value) => (value as f32).to_string(),
            Self::Text(text) => text,
        })
    }
}

fn number(text: &str) -> Option<Scalar> {
    let starts_like_one = text.starts_with(|c| matches!(c, '0'..='9' | '+' | '-' | '.'));
    if !starts_like_one || text.starts_with("._") {
        return None;
    }
    let bare = text.replace('_', "");
    integer(&bare).or_else(|| float(&bare))
}

fn integer(text: &str) -> Option<Scalar> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let size =
        i128::from(u64::from_str_radix(digits, radix).ok().filter(|_| !digits.contains('+'))?);
    let value = if text.starts_with('-') { -size } else { size };
    Some(i64::try_from(value).map_or(Scalar::Float(value as f64), Scalar::Integer))
}

fn float(text: &str) -> Option<Scalar> {
    // Rust also reads `inf` and `nan`, and rounds an overflow to infinity. All stay text.
    text.parse().ok().filter(|value: &f64| value.is_finite()).map(Scalar::Float)
}
