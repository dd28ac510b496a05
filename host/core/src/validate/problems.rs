//! What is wrong with a file.

use std::{cell::RefCell, collections::HashSet, path::Path};

use serde_json::Value;

use crate::{
    json::pointer,
    yaml::{Document, Position},
};

/// One problem a line, in the file's order: `file:line:column: key path: what, and the fix`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct Problems(Vec<String>);

impl Problems {
    pub fn one(line: String) -> Self {
        Self(vec![line])
    }

    pub fn lines(&self) -> &[String] {
        &self.0
    }
}

/// Those of several files.
impl FromIterator<Self> for Problems {
    fn from_iter<I: IntoIterator<Item = Self>>(each: I) -> Self {
        Self(each.into_iter().flat_map(|problems| problems.0).collect())
    }
}

pub(super) struct Report<'a> {
    pub document: &'a Document,
    file: &'a Path,
    /// Each problem's position, pointer and text.
    found: RefCell<Vec<(Position, String, String)>>,
    /// The pointers of values that could not be read.
    rejected: RefCell<HashSet<String>>,
}

impl<'a> Report<'a> {
    pub fn new(document: &'a Document, file: &'a Path) -> Self {
        let repeats = document.repeats.iter().map(|repeat| {
            let why = format!("this key is already on line {}; keep one", repeat.first.line);
            (repeat.again, repeat.pointer.clone(), why)
        });
        Self {
            document,
            file,
            found: RefCell::new(repeats.collect()),
            rejected: RefCell::default(),
        }
    }

    pub fn reject(&self, pointer: &str) {
        self.rejected.borrow_mut().insert(pointer.to_owned());
    }

    /// Whether the value at `pointer`, or one that holds it, could not be read.
    pub fn is_rejected(&self, pointer: &str) -> bool {
        let parents = pointer.match_indices('/').map(|(end, _)| &pointer[..end]);
        parents.chain([pointer]).any(|pointer| self.rejected.borrow().contains(pointer))
    }

    pub fn add(&self, pointer: &str, why: String) {
        let at = self.document.positions.of(pointer);
        self.found.borrow_mut().push((at, pointer.to_owned(), why));
    }

    pub fn finish(self) -> Result<(), Problems> {
        let mut found = self.found.into_inner();
        found.sort_by_key(|(at, ..)| *at);
        let line = |(at, pointer, why): &(Position, String, String)| {
            let path = key_path(&self.document.value, pointer);
            let colon = if path.is_empty() { "" } else { ": " };
            let line = format!("{}:{at}: {path}{colon}{why}", self.file.display());
            // Keys and values are the user's, and must not break the line.
            line.replace(char::is_control, "\u{fffd}")
        };
        if found.is_empty() { Ok(()) } else { Err(Problems(found.iter().map(line).collect())) }
    }
}

/// `webhooks[0].path` for `/webhooks/0/path`.
fn key_path(mut value: &Value, path: &str) -> String {
    let mut out = String::new();
    for segment in pointer::segments(path).into_iter().flatten() {
        if let Some(index) = pointer::index(&segment).filter(|_| value.is_array()) {
            out.extend(["[", &segment, "]"]);
            value = &value[index];
        } else {
            out.extend([if out.is_empty() { "" } else { "." }, &segment]);
            value = &value[&*segment];
        }
    }
    out
}
