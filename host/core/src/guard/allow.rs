//! The removals that a plugin's config permits.

use super::path::{Path, Segment};
use crate::json::pointer;

/// JSON pointers that may be removed, with all beneath them. `*` is any one segment.
#[derive(Clone, Debug, Default)]
pub struct AllowRemove(Vec<Vec<String>>);

impl AllowRemove {
    /// A malformed pointer permits nothing; the config reports it.
    pub fn new(pointers: &[String]) -> Self {
        let patterns = pointers.iter().filter_map(|text| pointer::segments(text));
        Self(patterns.map(|segments| segments.map(String::from).collect()).collect())
    }

    pub(super) fn covers(&self, path: &Path<'_>) -> bool {
        self.along(path).any(|pattern| pattern.len() <= path.len())
    }

    pub(super) fn covers_something_beneath(&self, path: &Path<'_>) -> bool {
        self.along(path).any(|pattern| pattern.len() > path.len())
    }

    /// The patterns that agree with `path` as far as both go.
    fn along(&self, path: &Path<'_>) -> impl Iterator<Item = &Vec<String>> {
        let fits = |(segment, step): (&String, &Segment<'_>)| match step {
            _ if segment == "*" => true,
            Segment::Key(key) => segment == key,
            Segment::Index(index) => pointer::index(segment) == Some(*index),
        };
        self.0.iter().filter(move |pattern| pattern.iter().zip(path).all(fits))
    }
}
