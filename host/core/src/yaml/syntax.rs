//! YAML text to documents.

use std::borrow::Cow;

use serde_saphyr::granit_parser::{self, Marker, Parser, ScanError};

use super::{
    document::{self, Document},
    error::Error,
    positions::Position,
};
use crate::limits::NESTING;

/// Each is a pass over the text.
const MOST_DASHES: usize = 64;

pub(super) fn parse(text: &str, alias_bytes: usize) -> Result<Vec<Document>, Error> {
    let mut text = Cow::Borrowed(text);
    for _ in 0..MOST_DASHES {
        let error = match parse_strictly(&text, alias_bytes) {
            Err(error) => error,
            documents => return documents,
        };
        let dash = lone_dash(&text, error.at).ok_or(error)?;
        text.to_mut().replace_range(dash..=dash, "'-'");
    }
    parse_strictly(&text, alias_bytes)
}

/// The offset of the `-` in `[apply, -f, -]`, if that is what is wrong `at` a place. YAML 1.2
/// forbids it, and kubectl reads it as text.
fn lone_dash(text: &str, at: Position) -> Option<usize> {
    let line: usize = text.split_inclusive('\n').take(at.line.checked_sub(1)?).map(str::len).sum();
    let offset = line + text[line..].char_indices().nth(at.column.checked_sub(1)?)?.0;
    let (before, after) = (&text[..offset], text[offset..].strip_prefix('-')?);
    let is_alone = before.trim_end().ends_with(['[', ',', ':'])
        && after.trim_start_matches(' ').starts_with([',', ']', '}']);
    is_alone.then_some(offset)
}

fn parse_strictly(text: &str, alias_bytes: usize) -> Result<Vec<Document>, Error> {
    // One more than ours, so that our own message is the one shown.
    let options = granit_parser::options! {
        emit_comments: false,
        flow_nesting_limit: NESTING + 1,
        block_nesting_limit: NESTING + 1,
    };
    document::read(
        alias_bytes,
        Parser::new_from_str_with_options(text, options).map(|next| {
            let (event, span) = next.map_err(|error| syntax_error(&error, text))?;
            Ok((event, position(&span.start)))
        }),
    )
}

fn position(marker: &Marker) -> Position {
    Position { line: marker.line(), column: marker.col() + 1 }
}

fn syntax_error(error: &ScanError, text: &str) -> Error {
    let at = position(error.marker());
    // A line that is not a key runs on into the next, and only there is it an error.
    // A header that is not YAML can run on further.
    let near = text.lines().enumerate().take(at.line);
    let near = near.filter(|(index, _)| *index == 0 || index + 2 >= at.line);
    let hint = near.filter_map(|(index, line)| Some((index + 1, likely_cause(line)?))).last();
    let hint = hint.map(|(line, cause)| format!("; line {line} {cause}")).unwrap_or_default();
    Error::new(at, format!("not valid YAML or JSON: {}{hint}", error.info()))
}

fn likely_cause(line: &str) -> Option<&'static str> {
    let line = line.trim_start_matches(' ');
    Some(match line.as_bytes() {
        [b'\t', ..] => "has a tab: indent with spaces, not tabs",
        [b'`', b'`', b'`', ..] => "is a Markdown fence: take it out",
        [b'/', b'/' | b'*', ..] => "is no comment in YAML or JSON: take it out, or start it with #",
        _ if line.contains('\u{a0}') => "has a no-break space, as web pages do: retype its spaces",
        _ if ["\"#", "'#", ",#", "]#"].iter().any(|pair| line.contains(pair)) => {
            "may need a space before its #"
        }
        _ if line.contains("{{") => "looks like a template: render it first",
        _ if ["[*]", ": *"].iter().any(|star| line.trim_end().ends_with(star)) || line == "- *" => {
            "has a bare star: write \"*\""
        }
        _ => return None,
    })
}
