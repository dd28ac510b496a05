//! YAML and JSON files as people save them, read as kubectl reads them.
//!
//! kubectl follows YAML 1.1, where `no` is a boolean and `0644` is octal, and YAML crates follow
//! 1.2. So a crate supplies the syntax and this module the meaning.

mod events;
mod json_stream;
mod positions;
mod scalar;
#[cfg(test)]
mod tests;
mod text;
mod tree;
mod write;

pub use positions::{Position, Positions};
use serde_json::Value;
pub use text::decode;
pub use write::{inline, to_string};

/// One document of a file.
#[derive(Clone, Debug, Default)]
pub struct Document {
    pub value: Value,
    pub positions: Positions,
    /// Keys that a map has more than once. The last one counts, as it does for kubectl.
    pub repeats: Vec<Repeat>,
}

#[derive(Clone, Debug)]
pub struct Repeat {
    pub pointer: String,
    pub first: Position,
    pub again: Position,
}

/// Never quotes a value, which may be a Secret's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{at}: {message}")]
pub struct Error {
    pub at: Position,
    pub message: String,
}

impl Error {
    pub fn new(at: Position, message: impl Into<String>) -> Self {
        Self { at, message: message.into() }
    }
}

/// The documents of a file, without the empty ones.
pub fn parse(bytes: &[u8]) -> Result<Vec<Document>, Error> {
    let text = decode(bytes)?;
    let mut documents = match json_stream::parse(&text) {
        Some(documents) => documents?,
        None => events::parse(&text)?,
    };
    documents.retain(|document| !document.value.is_null());
    Ok(documents)
}
