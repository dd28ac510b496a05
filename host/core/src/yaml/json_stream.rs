//! JSON text to documents. A YAML parser refuses some of it, such as `jq`'s one value after another.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde_json::json;

use super::{Document, Error, positions::Position, scalar::Scalar, tree::Tree};
use crate::json::{self, Kind, Node};

/// `None` if `text` should be read as YAML.
pub(super) fn parse(text: &str) -> Option<Result<Vec<Document>, Error>> {
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut ends = Vec::new();
    while let Some(value) = values.next() {
        match value {
            Ok(_) => ends.push(values.byte_offset()),
            // YAML has no second value without a `---`, so JSON's complaint is the useful one.
            Err(error) if ends.len() > 1 || error.is_eof() && text.contains("\":") => {
                let at = Position { line: error.line(), column: error.column().max(1) };
                let why = if error.is_eof() { "the JSON is cut short" } else { "not valid JSON" };
                return Some(Err(Error::new(at, why)));
            }
            Err(_) => return None,
        }
    }
    Some(documents(text, &ends))
}

fn documents(text: &str, ends: &[usize]) -> Result<Vec<Document>, Error> {
    let mut tree = Tree::default();
    let (mut start, mut at) = (0, Position::START);
    for &end in ends {
        let padded = &text[start..end];
        let value = padded.trim_start();
        at = at.after(&padded[..padded.len() - value.len()]);
        let document =
            json::Document::parse(value).map_err(|error| Error::new(at, error.to_string()))?;
        let mut walk = Walk { tree: &mut tree, rest: document.root().raw(), at };
        walk.value(document.root())?;
        (start, at) = (end, at.after(value));
    }
    Ok(tree.documents)
}

struct Walk<'a> {
    tree: &'a mut Tree,
    /// The text from `at` on.
    rest: &'a str,
    at: Position,
}

impl Walk<'_> {
    /// Moves on to `part`, a slice of the rest of the text.
    fn reach(&mut self, part: &str) -> Position {
        let (passed, rest) = self.rest.split_at(part.as_ptr().addr() - self.rest.as_ptr().addr());
        (self.rest, self.at) = (rest, self.at.after(passed));
        self.at
    }

    fn value(&mut self, node: Node<'_>) -> Result<(), Error> {
        let at = self.reach(node.raw());
        match node.kind() {
            Kind::Map => self.tree.open(json!({}), at)?,
            Kind::List => self.tree.open(json!([]), at)?,
            _ => return self.scalar(node, at),
        }
        for (key, value) in node.entries() {
            self.key(key, value)?;
            self.value(value)?;
        }
        for item in node.items() {
            self.value(item)?;
        }
        let node = self.tree.close();
        self.tree.add(node)
    }

    fn key(&mut self, key: Cow<'_, str>, value: Node<'_>) -> Result<(), Error> {
        // A key with escapes is a copy, which does not say where it stood.
        let at = self.reach(if let Cow::Borrowed(key) = key { key } else { value.raw() });
        self.tree.scalar(Scalar::Text(key.into_owned()), at)
    }

    fn scalar(&mut self, node: Node<'_>, at: Position) -> Result<(), Error> {
        let scalar = match (node.as_str(), Scalar::plain(node.raw())) {
            (Some(text), _) => Scalar::Text(text.into_owned()),
            (None, Scalar::Text(_)) => return Err(Error::new(at, "this number is too large")),
            (None, scalar) => scalar,
        };
        self.tree.scalar(scalar, at)
    }
}
