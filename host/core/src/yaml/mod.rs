//! YAML and JSON files as people save them, read as kubectl reads them.
//!
//! kubectl follows Go's YAML 1.1, where `0X1f` is a number, `yEs` is text, and a merge overwrites the
//! keys above it. serde-saphyr's deserializer differs on each and has no setting for them, so it
//! supplies the syntax and this module the meaning.

mod document;
mod error;
mod json_stream;
mod positions;
mod scalar;
mod syntax;
#[cfg(test)]
mod tests;
mod text;
mod write;

pub use document::{Document, Repeat};
pub use error::Error;
pub use positions::{Position, Positions};
use serde_json::{Map, Value};
pub use text::decode;
pub use write::{inline, to_string};

use crate::limits::ALIAS_BYTES;

/// The documents of a file, without the empty ones.
pub fn parse(bytes: &[u8]) -> Result<Vec<Document>, Error> {
    parse_within(bytes, ALIAS_BYTES)
}

/// The same, with another bound on the memory that anchors and aliases expand to.
pub fn parse_within(bytes: &[u8], alias_bytes: usize) -> Result<Vec<Document>, Error> {
    let text = decode(bytes)?;
    let mut documents =
        json_stream::parse(&text).unwrap_or_else(|| syntax::parse(&text, alias_bytes))?;
    documents.retain(|document| !document.value.is_null());
    Ok(documents)
}

/// The map in a file that was written for a reader of YAML 1.2, to which `no` is text, instead of for kubectl.
pub fn parse_1_2(bytes: &[u8]) -> Result<Map<String, Value>, Error> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(&decode(bytes)?, options).map_err(|error| {
        let at = error.location().map_or(Position::START, |at| Position {
            line: at.line() as usize,
            column: at.column() as usize,
        });
        Error::new(at, error.to_string())
    })
}
