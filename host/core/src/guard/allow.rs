//! The places at which a plugin's config permits a removal, or an invalid value.

use super::path::{Path, Segment};
use crate::json::pointer;

/// JSON pointers, each with all that is beneath them. `*` is any one segment.
#[derive(Clone, Debug, Default)]
pub struct PointerSet(Vec<Vec<String>>);

impl PointerSet {
    /// A malformed pointer permits nothing; the config reports it.
    pub fn new(pointers: &[String]) -> Self {
        let patterns = pointers.iter().filter_map(|text| pointer::segments(text));
        Self(patterns.map(|segments| segments.map(String::from).collect()).collect())
    }

    pub(super) fn with(&self, more: &[String]) -> Self {
        Self([self.0.clone(), Self::new(more).0].concat())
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
