//! YAML text to documents.

use std::collections::HashMap;

use granit_parser::{Event, Marker, Parser, ScalarStyle, ScanError, Tag};
use serde_json::json;

use super::{
    Document, Error, Position,
    scalar::Scalar,
    tree::{Node, Tree},
};
use crate::limits::{ALIAS_BYTES, NESTING};

pub(super) fn parse(text: &str) -> Result<Vec<Document>, Error> {
    // One more than ours, so that our own message is the one shown.
    let options = granit_parser::options! {
        emit_comments: false,
        flow_nesting_limit: NESTING + 1,
        block_nesting_limit: NESTING + 1,
    };
    let mut reader = Reader::default();
    for next in Parser::new_from_str_with_options(text, options) {
        let (event, span) = next.map_err(|error| syntax_error(&error, text))?;
        reader.take(event, position(&span.start))?;
    }
    Ok(reader.tree.documents)
}

fn position(marker: &Marker) -> Position {
    Position { line: marker.line(), column: marker.col() + 1 }
}

fn syntax_error(error: &ScanError, text: &str) -> Error {
    let at = position(error.marker());
    let line = text.lines().nth(at.line.saturating_sub(1)).unwrap_or_default();
    let hint = if line.contains("{{") {
        "; if this is a template, render it first"
    } else if line.trim_start_matches(' ').starts_with('\t') {
        "; indent with spaces, not tabs"
    } else if line.trim_start().starts_with(['*']) || line.contains("[*") || line.contains("- *") {
        "; to mean a star, write \"*\""
    } else {
        ""
    };
    Error::new(at, format!("not valid YAML or JSON: {}{hint}", error.info()))
}

enum Anchored {
    Scalar(Scalar),
    Node(Node),
}

#[derive(Default)]
struct Reader {
    tree: Tree,
    anchors: HashMap<usize, Anchored>,
    /// The anchor of each open map or list; 0 for none.
    open_anchors: Vec<usize>,
    copied_bytes: usize,
}

impl Reader {
    fn take(&mut self, event: Event<'_>, at: Position) -> Result<(), Error> {
        match event {
            Event::MappingStart(_, anchor, _) => {
                self.open_anchors.push(anchor);
                self.tree.open(json!({}), at)
            }
            Event::SequenceStart(_, anchor, _) => {
                self.open_anchors.push(anchor);
                self.tree.open(json!([]), at)
            }
            Event::MappingEnd | Event::SequenceEnd => {
                let node = self.tree.close();
                if let Some(anchor @ 1..) = self.open_anchors.pop() {
                    charge(&mut self.copied_bytes, node.weight, at)?;
                    self.anchors.insert(anchor, Anchored::Node(node.clone()));
                }
                self.tree.add(node)
            }
            Event::Scalar(text, ScalarStyle::Plain, _, None)
                if text == "<<" && self.tree.wants_key() =>
            {
                self.tree.merge_key(at);
                Ok(())
            }
            Event::Scalar(text, style, anchor, tag) => {
                let scalar = meaning(&text, style, tag.as_deref());
                let scalar = scalar.map_err(|why| Error::new(at, why))?;
                if anchor != 0 {
                    self.anchors.insert(anchor, Anchored::Scalar(scalar.clone()));
                }
                self.tree.scalar(scalar, at)
            }
            Event::Alias(anchor) => self.alias(anchor, at),
            _ => Ok(()),
        }
    }

    fn alias(&mut self, anchor: usize, at: Position) -> Result<(), Error> {
        match self.anchors.get(&anchor) {
            None => Err(Error::new(at, "an alias cannot stand inside its own anchor")),
            Some(Anchored::Scalar(scalar)) => {
                if let Scalar::Text(text) = scalar {
                    charge(&mut self.copied_bytes, text.len(), at)?;
                }
                self.tree.scalar(scalar.clone(), at)
            }
            Some(Anchored::Node(node)) => {
                self.tree.check_fits(node, at)?;
                charge(&mut self.copied_bytes, node.weight, at)?;
                self.tree.add(node.clone())
            }
        }
    }
}

fn charge(copied_bytes: &mut usize, bytes: usize, at: Position) -> Result<(), Error> {
    *copied_bytes += bytes;
    if *copied_bytes > ALIAS_BYTES {
        let why = format!("anchors and aliases expand to more than {} MiB", ALIAS_BYTES >> 20);
        return Err(Error::new(at, why));
    }
    Ok(())
}

fn meaning(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Scalar, String> {
    match tag {
        Some(tag) if tag.handle() == "tag:yaml.org,2002:" => Scalar::tagged(text, tag.suffix()),
        None if style == ScalarStyle::Plain => Ok(Scalar::plain(text)),
        _ => Ok(Scalar::Text(text.to_owned())),
    }
}
