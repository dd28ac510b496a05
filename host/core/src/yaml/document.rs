//! A parser's events to documents: keys, aliases and merges as kubectl takes them.

use std::{collections::HashMap, mem};

use serde_json::{Value, json};
use serde_saphyr::granit_parser::{Event, ScalarStyle};

use super::{
    error::Error,
    positions::{Position, Positions},
    scalar::Scalar,
};
use crate::{json::pointer, limits::NESTING};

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

pub(super) type Next<'a> = Result<(Event<'a>, Position), Error>;

pub(super) fn read<'a>(
    alias_bytes: usize,
    mut events: impl Iterator<Item = Next<'a>>,
) -> Result<Vec<Document>, Error> {
    let (mut reader, mut documents) = (Reader { alias_bytes, ..Reader::default() }, Vec::new());
    while let Some((event, at)) = events.next().transpose()? {
        if matches!(
            event,
            Event::MappingStart(..)
                | Event::SequenceStart(..)
                | Event::Scalar(..)
                | Event::Alias(_)
        ) {
            let Node { value, positions, .. } = reader.node(event, at, 0, &mut events)?;
            documents.push(Document { value, positions, repeats: mem::take(&mut reader.repeats) });
        }
    }
    Ok(documents)
}

#[derive(Clone)]
struct Node {
    value: Value,
    positions: Positions,
    /// Levels of maps and lists.
    height: usize,
    /// Roughly the memory that a copy takes.
    weight: usize,
}

#[derive(Default)]
struct Reader {
    /// By anchor. A scalar's meaning depends on whether its alias is a key.
    scalars: HashMap<usize, Scalar>,
    nodes: HashMap<usize, Node>,
    copied_bytes: usize,
    /// The most that may be copied.
    alias_bytes: usize,
    /// Of the value that is being read.
    pointer: String,
    repeats: Vec<Repeat>,
}

impl Reader {
    /// The value that starts with `event`, inside `depth` maps and lists.
    fn node<'a>(
        &mut self,
        event: Event<'a>,
        at: Position,
        depth: usize,
        events: &mut impl Iterator<Item = Next<'a>>,
    ) -> Result<Node, Error> {
        let too_deep = || Error::new(at, format!("nested more than {NESTING} levels deep"));
        let (mut node, anchor) = match event {
            Event::MappingStart(..) | Event::SequenceStart(..) if depth == NESTING => {
                return Err(too_deep());
            }
            Event::MappingStart(_, anchor, _) => (Node::new(json!({}), at), anchor),
            Event::SequenceStart(_, anchor, _) => (Node::new(json!([]), at), anchor),
            Event::Alias(anchor) if self.nodes.contains_key(&anchor) => {
                if depth + self.nodes[&anchor].height > NESTING {
                    return Err(too_deep());
                }
                self.charge(self.nodes[&anchor].weight, at)?;
                return Ok(self.nodes[&anchor].clone());
            }
            _ => return Ok(Node::new(self.scalar(event, at)?.into_value(at)?, at)),
        };
        let (parent, mut written) = (self.pointer.len(), HashMap::new());
        while let Some((event, at)) = events.next().transpose()? {
            match event {
                Event::MappingEnd | Event::SequenceEnd => break,
                _ if node.value.is_array() => {
                    pointer::push(&mut self.pointer, &node.positions.items.len().to_string());
                    node.push(self.node(event, at, depth + 1, events)?);
                }
                _ => {
                    let key = self.key(event, at, &mut written)?;
                    let (event, start) = events.next().expect("a value follows each key")?;
                    node.insert(key, at, self.node(event, start, depth + 1, events)?)?;
                }
            }
            self.pointer.truncate(parent);
        }
        if anchor != 0 {
            self.charge(node.weight, at)?;
            self.nodes.insert(anchor, node.clone());
        }
        Ok(node)
    }

    /// `None` for `<<`. Unlike merged keys, those `written` in the map itself should not repeat.
    fn key(
        &mut self,
        event: Event<'_>,
        at: Position,
        written: &mut HashMap<String, Position>,
    ) -> Result<Option<String>, Error> {
        if matches!(&event, Event::Scalar(text, ScalarStyle::Plain, _, None) if text == "<<") {
            return Ok(None);
        }
        let key = self.scalar(event, at)?.into_key(at)?;
        pointer::push(&mut self.pointer, &key);
        if let Some(first) = written.insert(key.clone(), at) {
            self.repeats.push(Repeat { pointer: self.pointer.clone(), first, again: at });
        }
        Ok(Some(key))
    }

    fn scalar(&mut self, event: Event<'_>, at: Position) -> Result<Scalar, Error> {
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let scalar = Scalar::read(&text, style, tag.as_deref(), at)?;
                if anchor != 0 {
                    self.scalars.insert(anchor, scalar.clone());
                }
                Ok(scalar)
            }
            Event::Alias(anchor) if !self.nodes.contains_key(&anchor) => {
                let inside = || Error::new(at, "an alias cannot stand inside its own anchor");
                let scalar = self.scalars.get(&anchor).ok_or_else(inside)?.clone();
                if let Scalar::Text(text) = &scalar {
                    self.charge(text.len(), at)?;
                }
                Ok(scalar)
            }
            _ => Err(Error::new(
                at,
                "a map or list cannot be a key; if this is a `{{ template }}`, render it first",
            )),
        }
    }

    fn charge(&mut self, bytes: usize, at: Position) -> Result<(), Error> {
        self.copied_bytes += bytes;
        if self.copied_bytes > self.alias_bytes {
            let why =
                format!("anchors and aliases expand to more than {} MiB", self.alias_bytes >> 20);
            return Err(Error::new(at, why));
        }
        Ok(())
    }
}

impl Node {
    fn new(value: Value, at: Position) -> Self {
        let weight = size_of::<Self>() + value.as_str().map_or(0, str::len);
        let height = usize::from(value.is_array() || value.is_object());
        Self { value, positions: Positions { at, ..Positions::default() }, height, weight }
    }

    fn grow(&mut self, child: &Self) {
        self.height = self.height.max(child.height + 1);
        self.weight += child.weight;
    }

    fn push(&mut self, item: Self) {
        self.grow(&item);
        self.value.as_array_mut().expect("only a list has items").push(item.value);
        self.positions.items.push(item.positions);
    }

    /// With no `key`, merges `node` in.
    fn insert(&mut self, key: Option<String>, at: Position, node: Self) -> Result<(), Error> {
        self.grow(&node);
        let sources = match (key, node.value) {
            (Some(key), value) => {
                self.weight += 2 * key.len();
                self.value[&key] = value;
                self.positions.keys.push((key, Positions { at, ..node.positions }));
                return Ok(());
            }
            (None, Value::Array(maps)) => maps.into_iter().zip(node.positions.items).collect(),
            (None, map) => vec![(map, node.positions)],
        };
        // The first of several maps wins. For kubectl, a merge also overwrites the keys above it.
        for (source, positions) in sources.into_iter().rev() {
            let (Value::Object(map), Value::Object(source)) = (&mut self.value, source) else {
                return Err(Error::new(at, "`<<` takes a map or a list of maps"));
            };
            map.extend(source);
            self.positions.keys.extend(positions.keys);
        }
        Ok(())
    }
}
