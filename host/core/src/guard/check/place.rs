//! A value to check, with its path.

use std::{borrow::Cow, fmt::Display};

use super::{
    quantity::Quantity,
    run::{NEWEST_MINOR, Run},
};
use crate::{
    guard::{path::Segment, view::View},
    json::{Kind, Node},
    review::{Operation, Request},
};

/// A place in the object. Its readers give what Go would decode: an absent value is the zero value.
#[derive(Clone, Copy)]
pub(in crate::guard) struct Place<'a> {
    /// `None` if it is absent, or null under a key. A null item still takes a place in its list.
    pub value: Option<View<'a>>,
    pub run: &'a Run<'a>,
    at: usize,
}

/// Moving about.
impl<'a> Place<'a> {
    pub fn root(run: &'a Run<'a>) -> Self {
        Self { value: Some(run.object), run, at: 0 }
    }

    pub fn child(self, segment: Segment<'a>, value: Option<View<'a>>) -> Self {
        let mut paths = self.run.paths.borrow_mut();
        paths.push((self.at, segment));
        Self { value, run: self.run, at: paths.len() }
    }

    /// The field `key`. Finding it can take a pass over the map, so walk a user's map with
    /// [`entries`](Self::entries).
    pub fn get(self, key: &'a str) -> Self {
        self.child(Segment::Key(key.into()), self.value.and_then(|map| map.get(key)))
    }

    /// The field under keys joined by `/`.
    pub fn find(self, keys: &'a str) -> Self {
        keys.split('/').fold(self, Self::get)
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        let items = self.value.into_iter().flat_map(View::items).enumerate();
        items.map(move |(index, item)| self.child(Segment::Index(index), Some(item)))
    }

    /// A map's entries, each key once.
    pub fn entries(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        self.value.into_iter().flat_map(View::keyed).map(move |(key, value)| self.entry(key, value))
    }

    fn entry(self, key: Cow<'a, str>, value: View<'a>) -> (Cow<'a, str>, Self) {
        (key.clone(), self.child(Segment::Key(key), Some(value).filter(|value| !value.is_null())))
    }

    /// Calls `check` with each item that was added or changed.
    pub fn each_changed_item(self, mut check: impl FnMut(Self)) {
        let items = self.value.into_iter().flat_map(View::items).enumerate();
        for (index, item) in items.filter(|(_, item)| item.is_changed()) {
            self.scoped(|| check(self.child(Segment::Index(index), Some(item))));
        }
    }

    /// Calls `check` with each entry that was added or changed.
    pub fn each_changed_entry(self, mut check: impl FnMut(&str, Self)) {
        let mut check = |key, value| {
            self.scoped(|| {
                let (key, place) = self.entry(key, value);
                check(&key, place);
            })
        };
        match self.value {
            Some(map @ View::Fresh(_)) => {
                map.keyed().into_iter().for_each(|(key, value)| check(key, value))
            }
            Some(map) => map
                .edits()
                .filter_map(|(key, value)| Some((key, value?)))
                .for_each(|(key, value)| check(key.into(), value)),
            None => {}
        }
    }

    /// Forgets the paths of the places that `work` made, none of which may outlive it.
    pub fn scoped(self, work: impl FnOnce()) {
        let known = self.run.paths.borrow().len();
        work();
        self.run.paths.borrow_mut().truncate(known);
    }

    /// Whether this stands under a key of one of these names, `back` levels up from here.
    pub fn is_under(self, back: usize, names: &[&str]) -> bool {
        let paths = self.run.paths.borrow();
        let entry = |at: usize| at.checked_sub(1).map(|at| &paths[at]);
        let mut up = std::iter::successors(entry(self.at), |(parent, _)| entry(*parent));
        up.nth(back).and_then(|(_, segment)| segment.key()).is_some_and(|key| names.contains(&key))
    }
}

/// Reading the value.
impl<'a> Place<'a> {
    /// Whether it is there and not null, as for a Go pointer.
    pub fn is_set(self) -> bool {
        self.value.is_some_and(|value| !value.is_null())
    }

    /// Whether it is absent, `""` or `[]`. An empty map is a value.
    pub fn is_blank(self) -> bool {
        self.value.is_none_or(|value| value.kind() != Kind::Map && value.is_empty())
    }

    pub fn text(self) -> Cow<'a, str> {
        self.value.and_then(View::as_str).unwrap_or_default()
    }

    pub fn bool(self) -> Option<bool> {
        self.value?.node()?.as_bool()
    }

    pub fn int(self) -> Option<i64> {
        self.value?.node()?.as_i64()
    }

    pub fn quantity(self) -> Option<Quantity> {
        Quantity::of(self.value?.node()?)
    }
}

/// The request and the cluster.
impl<'a> Place<'a> {
    pub fn request(self) -> &'a Request {
        self.run.context.request
    }

    pub fn is_update(self) -> bool {
        self.request().operation() == Operation::Update
    }

    /// The API server's version, as in 1.x.
    pub fn minor(self) -> u32 {
        self.run.context.minor.unwrap_or(NEWEST_MINOR)
    }

    /// Whether the API server is newer than these rules, and so may allow more.
    pub fn is_newer_server(self) -> bool {
        self.minor() > NEWEST_MINOR
    }

    /// What the stored object has here. `None` within a list, whose items have no fixed place.
    pub fn stored(self) -> Option<Node<'a>> {
        self.same_place_in(self.request().old_object()?)
    }

    /// This place with the stored object's value, to read both alike.
    pub fn as_stored(self) -> Self {
        Self { value: self.stored().map(View::Given), ..self }
    }

    /// What the request had here before any plugin ran. `None` within a list.
    pub fn requested(self) -> Option<Node<'a>> {
        self.same_place_in(self.request().object()?)
    }

    fn same_place_in(self, object: Node<'a>) -> Option<Node<'a>> {
        self.run
            .path(self.at)
            .iter()
            .try_fold(object, |map, segment| map.get(segment.key()?)?.non_null())
    }
}

/// Reporting. A rule's text never holds a value from the object.
impl Place<'_> {
    pub fn refuse(self, rule: impl Display) {
        self.run.record(self.at, self.value, &rule, false);
    }

    pub fn require(self, holds: bool, rule: impl Display) {
        if !holds {
            self.refuse(rule);
        }
    }

    /// For what the API server cannot even decode, so that no later webhook could repair it.
    pub fn refuse_decoding(self, rule: impl Display) {
        self.run.record(self.at, self.value, &rule, true);
    }

    /// Whether `check` finds no violation. Those that it finds are not recorded.
    pub fn passes(self, check: impl FnOnce()) -> bool {
        let outer = self.run.probe.replace(Some(false));
        self.scoped(check);
        self.run.probe.replace(outer) == Some(false)
    }
}
