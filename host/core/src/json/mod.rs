//! JSON that stays as the text it arrived in.
//!
//! A [`Document`] is checked and indexed in one pass. After that, plugins and the guard reach any
//! value without copying or parsing the rest, and numbers pass through digit for digit. No
//! `serde_json::Value` offers either.

mod index;
mod node;
pub mod pointer;
mod prune;
mod string;
#[cfg(test)]
mod tests;

pub use index::{Error, index_bytes, most_index_bytes};
#[cfg(test)]
pub(crate) use node::LOOKS;
pub use node::{Document, Kind, Node, NodeId};
pub use prune::Prune;
pub use string::write_string;
