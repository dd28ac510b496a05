//! A document, and the values in it.

use std::borrow::Cow;

use serde::Deserialize;

use super::{
    index::{self, Error, Span},
    pointer, string,
};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Bool,
    Number,
    String,
    List,
    Map,
}

#[cfg(test)]
thread_local! {
    /// How often this thread has looked at a value: a measure of work that ignores the machine's load.
    pub static LOOKS: std::cell::Cell<u64> = const { std::cell::Cell::new(0) };
}

/// A value inside a [`Document`].
#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a Document,
    index: u32,
}

impl<'a> Node<'a> {
    pub(super) fn new(document: &'a Document, index: u32) -> Self {
        Self { document, index }
    }

    pub fn id(self) -> NodeId {
        NodeId(self.index)
    }

    fn span(self) -> Span {
        #[cfg(test)]
        LOOKS.set(LOOKS.get() + 1);
        self.document.spans[self.index as usize]
    }

    /// The value exactly as it was written.
    pub fn raw(self) -> &'a str {
        let span = self.span();
        &self.document.text[span.start as usize..span.end as usize]
    }

    /// How many keys and values this one is made of, itself included.
    pub fn values(self) -> usize {
        (self.span().next() - self.index) as usize
    }

    pub fn kind(self) -> Kind {
        match self.document.text.as_bytes()[self.span().start as usize] {
            b'{' => Kind::Map,
            b'[' => Kind::List,
            b'"' => Kind::String,
            b't' | b'f' => Kind::Bool,
            b'n' => Kind::Null,
            _ => Kind::Number,
        }
    }

    pub fn is_null(self) -> bool {
        self.kind() == Kind::Null
    }

    /// This value, unless it is null.
    pub fn non_null(self) -> Option<Self> {
        (!self.is_null()).then_some(self)
    }

    pub fn as_bool(self) -> Option<bool> {
        (self.kind() == Kind::Bool).then(|| self.raw() == "true")
    }

    pub fn as_i64(self) -> Option<i64> {
        self.raw().parse().ok()
    }

    pub fn as_str(self) -> Option<Cow<'a, str>> {
        (self.kind() == Kind::String).then(|| self.unquoted())
    }

    /// The text of what is known to be a string.
    fn unquoted(self) -> Cow<'a, str> {
        let span = self.span();
        let inner = &self.document.text[span.start as usize + 1..span.end as usize - 1];
        if span.has_escape() { string::unescape(inner).into() } else { inner.into() }
    }

    fn children(self, of: Kind) -> impl Iterator<Item = Self> + Clone {
        let end = if self.kind() == of { self.span().next() } else { 0 };
        let mut index = self.index + 1;
        std::iter::from_fn(move || {
            let child = (index < end).then_some(Self { index, ..self })?;
            index = child.span().next();
            Some(child)
        })
    }

    /// How many items a list has, or how many keys and values a map has.
    pub fn child_count(self) -> usize {
        self.children(self.kind()).count()
    }

    /// A list's items; none for any other value.
    pub fn items(self) -> impl Iterator<Item = Self> + Clone {
        self.children(Kind::List)
    }

    /// A map's entries as written, so a key may repeat; none for any other value.
    pub fn entries(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> + Clone {
        let mut children = self.children(Kind::Map);
        std::iter::from_fn(move || Some((children.next()?.unquoted(), children.next()?)))
    }

    /// The value under `key`. Of a repeated key the last counts, as it does for Kubernetes.
    pub fn get(self, key: &str) -> Option<Self> {
        let Document { text, spans } = self.document;
        let end = if self.kind() == Kind::Map { self.span().next() } else { 0 };
        let (mut index, mut found) = (self.index + 1, None);
        // Every read by a plugin comes through here, so most keys are passed over by their length.
        while index < end {
            let span = spans[index as usize];
            let (start, length) = (span.start as usize + 1, (span.end - span.start) as usize - 2);
            let is_key = match span.has_escape() {
                false => {
                    length == key.len() && text.as_bytes()[start..].starts_with(key.as_bytes())
                }
                // An escape takes two to six bytes for each one that it stands for.
                true => {
                    (key.len() + 1..=6 * key.len()).contains(&length)
                        && Self { index, ..self }.unquoted() == key
                }
            };
            if is_key {
                found = Some(Self { index: index + 1, ..self });
            }
            index = spans[index as usize + 1].next();
        }
        found
    }

    /// The string under `key`.
    pub fn text(self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.as_str()
    }

    /// The value at an RFC 6901 pointer; `None` if it is absent or the pointer is malformed.
    pub fn pointer(self, path: &str) -> Option<Self> {
        pointer::segments(path)?.try_fold(self, |node, segment| match node.kind() {
            Kind::List => node.items().nth(pointer::index(&segment)?),
            _ => node.get(&segment),
        })
    }

    /// Whether two values mean the same, whatever their key order, spacing and escapes.
    /// Numbers are the same only if written the same, as for Kubernetes' `test` operation.
    pub fn same_as(self, other: Node<'_>) -> bool {
        if self.raw() == other.raw() {
            return true;
        }
        match (self.kind(), other.kind()) {
            (Kind::String, Kind::String) => self.as_str() == other.as_str(),
            (Kind::List, Kind::List) => {
                self.items().count() == other.items().count()
                    && self.items().zip(other.items()).all(|(a, b)| a.same_as(b))
            }
            (Kind::Map, Kind::Map) => {
                let (ours, theirs) = (self.sorted_entries(), other.sorted_entries());
                let pairs = || ours.iter().zip(&theirs);
                // Values of unlike length are the likeliest to differ, so they go first.
                let compare = |alike| {
                    pairs()
                        .filter(|(a, b)| (a.1.raw().len() == b.1.raw().len()) == alike)
                        .all(|(a, b)| a.1.same_as(b.1))
                };
                ours.len() == theirs.len()
                    && pairs().all(|(a, b)| a.0 == b.0)
                    && compare(false)
                    && compare(true)
            }
            _ => false,
        }
    }

    /// By key, and of a repeated key only the last.
    fn sorted_entries(self) -> Vec<(Cow<'a, str>, Self)> {
        let mut entries: Vec<_> = self.entries().collect();
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.index.cmp(&a.1.index)));
        entries.dedup_by(|a, b| a.0 == b.0);
        entries
    }

    /// Decodes this value. The error may quote it, so keep it out of logs for object values.
    pub fn decode<T: Deserialize<'a>>(self) -> serde_json::Result<T> {
        let mut deserializer = serde_json::Deserializer::from_str(self.raw());
        // Indexing has already bounded the depth, at more than serde_json's own 128.
        deserializer.disable_recursion_limit();
        T::deserialize(&mut deserializer)
    }
}

/// Shows no content: documents hold Secrets.
impl std::fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}({} bytes)", self.kind(), self.raw().len())
    }
}
