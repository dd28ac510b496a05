//! A JSON value under edit. It stays text until something beneath it is touched.

use std::{borrow::Cow, cell::Cell};

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::chunks::Chunks;
use crate::json::{Kind, Node};

pub(super) type Map<K, V> = std::collections::HashMap<K, V, RandomState>;
pub(super) type Set<T> = std::collections::HashSet<T, RandomState>;

/// An ordered map in which the last of a repeated key counts, as it does for Kubernetes.
pub(super) type Keyed<'a, T> = IndexMap<Cow<'a, str>, T, RandomState>;

/// `None` marks a removed key: closing the gap would cost a pass over the map for each removal.
pub(super) type Entries<'a> = Keyed<'a, Option<Tree<'a>>>;

pub(super) enum Body<'a> {
    Text(Node<'a>),
    Map(Box<Entries<'a>>),
    List(Chunks<Tree<'a>>),
}

pub(super) struct Tree<'a> {
    pub body: Body<'a>,
    /// The value of the given object that this one stands for.
    pub origin: Option<Node<'a>>,
    /// It was written over its origin, as opposed to edited within.
    pub overwritten: bool,
    /// An operation took one of the given items out of this list.
    pub cut: bool,
    /// An operation somewhere beneath may have lost something.
    pub lossy: bool,
    /// Remembered by [`super::pair`] once the patch is applied; 0 until then.
    pub fingerprint: Cell<u64>,
}

impl<'a> Tree<'a> {
    pub fn new(origin: Option<Node<'a>>, body: Body<'a>) -> Self {
        let fingerprint = Cell::new(0);
        Self { body, origin, overwritten: false, cut: false, lossy: false, fingerprint }
    }

    /// A part of the given object, untouched.
    pub fn given(node: Node<'a>) -> Self {
        Self::new(Some(node), Body::Text(node))
    }

    /// A value that the plugin brought.
    pub fn fresh(node: Node<'a>) -> Self {
        Self::new(None, Body::Text(node))
    }

    /// An empty list, or for any other kind an empty map.
    pub fn empty(kind: Kind) -> Self {
        let body = match kind {
            Kind::List => Body::List(Chunks::from_iter([])),
            _ => Body::Map(Box::default()),
        };
        Self::new(None, body)
    }

    /// Whether this is its origin, at most edited within.
    pub fn is_in_place(&self) -> bool {
        self.origin.is_some() && !self.overwritten
    }

    pub fn stands_for(&self, given: Node<'_>) -> bool {
        self.origin.is_some_and(|origin| origin.id() == given.id())
    }

    /// Splits a map or list into its children, so that they can be changed.
    pub fn open(&mut self) -> &mut Body<'a> {
        if let Body::Text(node) = self.body {
            let child = if self.is_in_place() { Self::given } else { Self::fresh };
            match node.kind() {
                Kind::Map => {
                    let mut entries = Entries::default();
                    entries.reserve(node.entries().count() + 1);
                    entries.extend(node.entries().map(|(key, value)| (key, Some(child(value)))));
                    self.body = Body::Map(Box::new(entries));
                }
                Kind::List => self.body = Body::List(node.items().map(child).collect()),
                _ => {}
            }
        }
        &mut self.body
    }

    /// A map's entries; none for any other value.
    pub fn into_entries(mut self) -> Box<Entries<'a>> {
        self.open();
        if let Body::Map(entries) = self.body { entries } else { Box::default() }
    }

    /// A list's items; none for any other value.
    pub fn into_items(mut self) -> Vec<Self> {
        self.open();
        if let Body::List(items) = self.body { items.into_vec() } else { Vec::new() }
    }

    /// The same value, standing for nothing that was given.
    pub fn copy(&self) -> Self {
        let body = match &self.body {
            Body::Text(node) => Body::Text(*node),
            Body::List(items) => Body::List(items.iter().map(Self::copy).collect()),
            Body::Map(entries) => {
                let copies = entries
                    .iter()
                    .filter_map(|(key, value)| Some((key.clone(), Some(value.as_ref()?.copy()))));
                Body::Map(Box::new(copies.collect()))
            }
        };
        Self::new(None, body)
    }

    /// Makes this a new value, even if it was moved here from elsewhere in the given object.
    pub fn forget_origins(&mut self) {
        self.origin = None;
        match &mut self.body {
            Body::Text(_) => {}
            Body::List(items) => items.iter_mut().for_each(Self::forget_origins),
            Body::Map(entries) => entries.values_mut().flatten().for_each(Self::forget_origins),
        }
    }

    /// This value as a whole in place of `given`.
    pub fn replacing(mut self, given: Node<'a>) -> Self {
        self.forget_origins();
        Self { origin: Some(given), overwritten: true, ..self }
    }
}
