//! JSON text to documents. A YAML parser refuses some of it, such as `jq`'s one value after another.

use std::iter;

use serde::de::IgnoredAny;
use serde_saphyr::granit_parser::{Event, ScalarStyle, StructureStyle};

use super::{
    document::{self, Document, Next},
    error::Error,
    positions::Position,
    scalar::Scalar,
};
use crate::json;

/// `None` if `text` should be read as YAML.
pub(super) fn parse(text: &str) -> Option<Result<Vec<Document>, Error>> {
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    let values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    for (index, value) in values.enumerate() {
        match value {
            Ok(_) => {}
            // YAML has no second value without a `---`, so JSON's complaint is the useful one.
            Err(error) if index > 1 || error.is_eof() && text.contains("\":") => {
                let at = Position { line: error.line(), column: error.column().max(1) };
                let why = if error.is_eof() { "the JSON is cut short" } else { "not valid JSON" };
                return Some(Err(Error::new(at, why)));
            }
            Err(_) => return None,
        }
    }
    let (mut rest, mut at) = (text, Position::START);
    Some(document::read(
        0,
        iter::from_fn(|| {
            let token = rest.trim_start_matches([' ', '\t', '\n', ',', ':']);
            let start = at.after(&rest[..rest.len() - token.len()]);
            let (token, after) = token.split_at(token_length(token)?);
            (rest, at) = (after, start.after(token));
            Some(event(token, start, after))
        }),
    ))
}

/// Of the bracket or scalar that valid JSON continues with.
fn token_length(text: &str) -> Option<usize> {
    if text.starts_with(['{', '}', '[', ']']) {
        return Some(1);
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next().map(|_| values.byte_offset())
}

fn event<'a>(token: &'a str, mut at: Position, after: &str) -> Next<'a> {
    let event = match token {
        "{" => Event::MappingStart(StructureStyle::Flow, 0, None),
        "[" => Event::SequenceStart(StructureStyle::Flow, 0, None),
        "}" => Event::MappingEnd,
        "]" => Event::SequenceEnd,
        _ if token.starts_with('"') => {
            let string =
                json::Document::parse(token).map_err(|why| Error::new(at, why.to_string()))?;
            let text = string.root().as_str().unwrap_or_default().into_owned();
            // A key stands where its name does, inside the quote.
            at.column += usize::from(after.trim_start().starts_with(':'));
            Event::Scalar(text.into(), ScalarStyle::DoubleQuoted, 0, None)
        }
        _ if matches!(Scalar::plain(token), Scalar::Text(_)) => {
            return Err(Error::new(at, "this number is too large"));
        }
        _ => Event::Scalar(token.into(), ScalarStyle::Plain, 0, None),
    };
    Ok((event, at))
}
