//! Puts a document together from its parts, in the order that they are written.
//!
//! It keeps a stack instead of recursing, so depth costs no call stack.

use std::mem;

use serde_json::Value;

use super::{
    Document, Error, Repeat,
    positions::{Position, Positions},
    scalar::Scalar,
};
use crate::{json::pointer, limits::NESTING};

/// A finished value.
#[derive(Clone)]
pub(super) struct Node {
    value: Value,
    positions: Positions,
    /// Levels of maps and lists.
    height: usize,
    /// Roughly the memory that a copy takes.
    pub weight: usize,
}

impl Node {
    fn new(value: Value, at: Position) -> Self {
        let weight = size_of::<Self>() + value.as_str().map_or(0, str::len);
        let height = usize::from(value.is_array() || value.is_object());
        Self { value, positions: Positions::leaf(at), height, weight }
    }
}

enum Key {
    Named(String),
    /// `<<`
    Merge,
}

struct Open {
    node: Node,
    /// The key whose value comes next.
    key: Option<(Key, Position)>,
    /// Keys written in this map itself, which unlike merged ones should not repeat.
    written: std::collections::HashMap<String, Position>,
}

#[derive(Default)]
pub(super) struct Tree {
    open: Vec<Open>,
    repeats: Vec<Repeat>,
    pub documents: Vec<Document>,
}

impl Tree {
    pub fn wants_key(&self) -> bool {
        self.open.last().is_some_and(|open| open.node.value.is_object() && open.key.is_none())
    }

    /// Starts filling the empty map or list `container`.
    pub fn open(&mut self, container: Value, at: Position) -> Result<(), Error> {
        let node = Node::new(container, at);
        self.check_fits(&node, at)?;
        self.open.push(Open { node, key: None, written: Default::default() });
        Ok(())
    }

    /// Ends the innermost map or list. It is part of the tree once it is given to [`Self::add`].
    pub fn close(&mut self) -> Node {
        self.open.pop().expect("parsers close only what they opened").node
    }

    pub fn scalar(&mut self, scalar: Scalar, at: Position) -> Result<(), Error> {
        if self.wants_key() {
            let name = scalar.into_key().map_err(|why| Error::new(at, why))?;
            self.set_key(Key::Named(name), at);
            return Ok(());
        }
        let value = scalar.into_value().map_err(|why| Error::new(at, why))?;
        self.add(Node::new(value, at))
    }

    pub fn merge_key(&mut self, at: Position) {
        self.set_key(Key::Merge, at);
    }

    fn set_key(&mut self, key: Key, at: Position) {
        let Some(open) = self.open.last_mut() else { return };
        let first = match &key {
            Key::Named(name) => open.written.insert(name.clone(), at),
            Key::Merge => None,
        };
        open.key = Some((key, at));
        if let Some(first) = first {
            self.repeats.push(Repeat { pointer: self.pointer(), first, again: at });
        }
    }

    fn pointer(&self) -> String {
        let mut path = String::new();
        for open in &self.open {
            match &open.key {
                Some((Key::Named(name), _)) => pointer::push(&mut path, name),
                Some((Key::Merge, _)) => {}
                None => pointer::push(&mut path, &open.node.positions.items.len().to_string()),
            }
        }
        path
    }

    pub fn check_fits(&self, node: &Node, at: Position) -> Result<(), Error> {
        if self.wants_key() {
            let why =
                "a map or list cannot be a key; if this is a `{{ template }}`, render it first";
            return Err(Error::new(at, why));
        }
        if self.open.len() + node.height > NESTING {
            return Err(Error::new(at, format!("nested more than {NESTING} levels deep")));
        }
        Ok(())
    }

    pub fn add(&mut self, mut node: Node) -> Result<(), Error> {
        let Some(Open { node: parent, key, .. }) = self.open.last_mut() else {
            let repeats = mem::take(&mut self.repeats);
            self.documents.push(Document { value: node.value, positions: node.positions, repeats });
            return Ok(());
        };
        parent.height = parent.height.max(node.height + 1);
        parent.weight += node.weight;
        match (&mut parent.value, key.take()) {
            (Value::Object(map), Some((Key::Named(name), at))) => {
                node.positions.at = at;
                parent.weight += 2 * name.len();
                map.insert(name.clone(), node.value);
                parent.positions.keys.push((name, node.positions));
            }
            (Value::Object(map), Some((Key::Merge, at))) => {
                let sources = match node.value {
                    Value::Array(maps) => maps.into_iter().zip(node.positions.items).collect(),
                    map => vec![(map, node.positions)],
                };
                // The first of several maps wins. For kubectl, a merge also overwrites the keys above it.
                for (source, positions) in sources.into_iter().rev() {
                    let Value::Object(source) = source else {
                        return Err(Error::new(at, "`<<` takes a map or a list of maps"));
                    };
                    map.extend(source);
                    parent.positions.keys.extend(positions.keys);
                }
            }
            (Value::Array(items), _) => {
                items.push(node.value);
                parent.positions.items.push(node.positions);
            }
            _ => unreachable!("`check_fits` and `scalar` see that a map's value follows a key"),
        }
        Ok(())
    }
}
