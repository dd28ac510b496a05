//! Finding what Kubernetes would refuse. It would reject the whole request for it, even under
//! `failurePolicy: Ignore`.
//!
//! Only what the plugin changed is judged: the rest is for the API server to judge.

mod frozen;
mod metadata;
mod pod;
pub(super) mod quantity;
mod types;
mod unchanged;

use std::fmt::Display;

use super::{error::BadPatch, path::Step, view::View};
use crate::{
    json::Node,
    review::{Operation, Request},
    schema::Schema,
};

type Checked = Result<(), BadPatch>;

/// `merged` is the object after the plugin, and differs from `given`.
pub(super) fn acceptable(
    request: &Request,
    given: Node<'_>,
    merged: View<'_>,
    schema: Option<&Schema>,
) -> Checked {
    let object = Place { value: Some(merged), before: Some(given), from: None };
    metadata::of_object(request, object)?;
    if let Some(schema) = schema {
        types::check(object, schema.root())?;
    }

    let api_version = given.text("apiVersion").unwrap_or_default();
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let kind = given.text("kind").unwrap_or_default();
    let subresource = request.subresource();
    // There the API server discards any change to the spec.
    if subresource == "status" {
        return Ok(());
    }
    pod::check(object, group, &kind)?;
    match request.old_object().filter(|_| request.operation() == Operation::Update) {
        Some(old) => frozen::check(object, old, group, &kind, &subresource),
        None => Ok(()),
    }
}

/// A place in the merged object, which knows its path and what the plugin was given there.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// `None` if it is absent, or null under a key. A null item still takes a place in its list.
    value: Option<View<'a>>,
    before: Option<Node<'a>>,
    from: Option<(&'a Place<'a>, Via<'a>)>,
}

#[derive(Clone, Copy)]
enum Via<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> Place<'a> {
    fn get(&'a self, key: &'a str) -> Self {
        let value = self.value.and_then(|map| map.get(key));
        let before = match value.and_then(View::origin) {
            None => self.before.and_then(|map| map.get(key)?.non_null()),
            origin => origin,
        };
        Self { value, before, from: Some((self, Via::Key(key))) }
    }

    /// For a walk over many keys, where looking each one up would take a pass over the map.
    fn child(&'a self, via: Via<'a>, value: View<'a>) -> Self {
        let before = value.origin();
        Self {
            value: Some(value).filter(|value| !value.is_null()),
            before,
            from: Some((self, via)),
        }
    }

    fn items(&'a self) -> impl Iterator<Item = Self> {
        let items = self.value.into_iter().flat_map(View::items).enumerate();
        items.map(|(index, item)| Self { value: Some(item), ..self.child(Via::Index(index), item) })
    }

    /// Calls `check` with each key whose value the plugin added or changed.
    fn each_changed(&self, mut check: impl FnMut(&str, Place<'_>) -> Checked) -> Checked {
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

    fn is_changed(&self) -> bool {
        self.value.map_or(self.before.is_some(), View::is_changed)
    }

    fn text(&self) -> Option<std::borrow::Cow<'a, str>> {
        self.value?.as_str()
    }

    fn refuse(&self, rule: impl Display) -> Checked {
        let steps = std::iter::successors(self.from, |(parent, _)| parent.from);
        let mut path: Vec<_> = steps
            .map(|(_, via)| match via {
                Via::Key(key) => Step::Key(key.into()),
                Via::Index(index) => Step::Index(index),
            })
            .collect();
        path.reverse();
        Err(BadPatch::at(&super::path::to_pointer(&path), rule))
    }

    fn require(&self, holds: bool, rule: impl Display) -> Checked {
        if holds { Ok(()) } else { self.refuse(rule) }
    }
}
