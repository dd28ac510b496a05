//! JSON that stays as the text it arrived in.
//!
//! A [`Document`] is checked and indexed in one pass. After that, plugins and the guard reach any
//! value without copying or parsing the rest, and numbers pass through digit for digit. No
//! `serde_json::Value` offers either.

mod index;
mod node;
pub mod pointer;
mod string;
#[cfg(test)]
mod tests;

pub use index::Error;
#[cfg(test)]
pub(crate) use node::LOOKS;
pub use node::{Kind, Node};
pub use string::write_string;

/// Valid JSON text, at most [`NESTING`](crate::limits::NESTING) levels deep, with its index.
pub struct Document {
    text: String,
    spans: Vec<index::Span>,
}

impl Document {
    pub fn parse(text: impl Into<String>) -> Result<Self, Error> {
        Self::index(text.into(), usize::MAX)
    }

    fn index(text: String, most_values: usize) -> Result<Self, Error> {
        let spans = index::build(text.as_bytes(), most_values)?;
        Ok(Self { text, spans })
    }

    /// Reads a request's body, of at most [`BODY_VALUES`](crate::limits::BODY_VALUES) values.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
        let text = String::from_utf8(bytes).map_err(|error| Error::Syntax {
            expected: "UTF-8",
            offset: error.utf8_error().valid_up_to(),
        })?;
        Self::index(text, crate::limits::BODY_VALUES)
    }

    pub fn root(&self) -> Node<'_> {
        self.node(NodeId(0))
    }

    /// The node that had this `id` in this document.
    pub fn node(&self, id: NodeId) -> Node<'_> {
        Node::new(self, id.0)
    }

    /// The memory that the index takes beside the text.
    pub fn index_bytes(&self) -> usize {
        size_of_val(self.spans.as_slice())
    }
}

/// Shows no content: documents hold Secrets.
impl std::fmt::Debug for Document {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Document({} bytes)", self.text.len())
    }
}

/// A place in a [`Document`] that can be stored beside it. They sort in document order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(u32);
