//! Where a walk through an object stands.

use std::borrow::Cow;

use crate::json::pointer;

#[derive(Clone)]
pub(super) enum Segment<'a> {
    Key(Cow<'a, str>),
    Index(usize),
}

impl Segment<'_> {
    /// `None` for an index.
    pub fn key(&self) -> Option<&str> {
        if let Self::Key(key) = self { Some(key) } else { None }
    }

    pub fn push_onto(&self, text: &mut String) {
        match self {
            Self::Key(key) => pointer::push(text, key),
            Self::Index(index) => pointer::push(text, &index.to_string()),
        }
    }
}

/// Kept as steps, because few walks ever need the text.
pub(super) type Path<'a> = [Segment<'a>];

pub(super) fn to_pointer(path: &Path<'_>) -> String {
    let mut text = String::new();
    path.iter().for_each(|step| step.push_onto(&mut text));
    text
}

/// The key that is `back` steps from the end; empty for an index or beyond the root.
pub(super) fn key<'p>(path: &'p Path<'_>, back: usize) -> &'p str {
    match path.iter().rev().nth(back) {
        Some(Segment::Key(key)) => key,
        _ => "",
    }
}

pub(super) fn is_item(path: &Path<'_>) -> bool {
    matches!(path.last(), Some(Segment::Index(_)))
}
