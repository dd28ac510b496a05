//! A value to check, with its path.

use std::fmt::Display;

use crate::{
    guard::{
        error::BadPatch,
        path::{Segment, to_pointer},
        view::View,
    },
    json::Node,
};

pub(super) type Checked = Result<(), BadPatch>;

/// A place in the merged object, which knows its path and what the plugin was given there.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    /// `None` if it is absent, or null under a key. A null item still takes a place in its list.
    pub value: Option<View<'a>>,
    pub before: Option<Node<'a>>,
    pub from: Option<(&'a Place<'a>, Via<'a>)>,
}

#[derive(Clone, Copy)]
pub(super) enum Via<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> Place<'a> {
    pub fn get(&'a self, key: &'a str) -> Self {
        let value = self.value.and_then(|map| map.get(key));
        let before = match value.and_then(View::origin) {
            None => self.before.and_then(|map| map.get(key)?.non_null()),
            origin => origin,
        };
        Self { value, before, from: Some((self, Via::Key(key))) }
    }

    /// For a walk over many keys, where looking each one up would take a pass over the map.
    pub fn child(&'a self, via: Via<'a>, value: View<'a>) -> Self {
        let before = value.origin();
        Self {
            value: Some(value).filter(|value| !value.is_null()),
            before,
            from: Some((self, via)),
        }
    }

    pub fn items(&'a self) -> impl Iterator<Item = Self> {
        let items = self.value.into_iter().flat_map(View::items).enumerate();
        items.map(|(index, item)| Self { value: Some(item), ..self.child(Via::Index(index), item) })
    }

    /// Calls `check` with each key whose value the plugin added or changed.
    pub fn each_changed(&self, mut check: impl FnMut(&str, Place<'_>) -> Checked) -> Checked {
        let mut check =
            |(key, value): (std::borrow::Cow<'_, str>, View<'_>)| match value.is_changed() {
                true => check(&key, self.child(Via::Key(&key), value)),
                false => Ok(()),
            };
        match self.value {
            None | Some(View::Given(_)) => Ok(()),
            Some(map @ View::Fresh(_)) => map.keyed().into_iter().try_for_each(&mut check),
            Some(map @ View::Open(_)) => map.entries().try_for_each(&mut check),
        }
    }

    pub fn is_changed(&self) -> bool {
        self.value.map_or(self.before.is_some(), View::is_changed)
    }

    pub fn text(&self) -> Option<std::borrow::Cow<'a, str>> {
        self.value?.as_str()
    }

    pub fn refuse(&self, rule: impl Display) -> Checked {
        let steps = std::iter::successors(self.from, |(parent, _)| parent.from);
        let mut path: Vec<_> = steps
            .map(|(_, via)| match via {
                Via::Key(key) => Segment::Key(key.into()),
                Via::Index(index) => Segment::Index(index),
            })
            .collect();
        path.reverse();
        Err(BadPatch::at(&to_pointer(&path), rule))
    }

    pub fn require(&self, holds: bool, rule: impl Display) -> Checked {
        if holds { Ok(()) } else { self.refuse(rule) }
    }
}
