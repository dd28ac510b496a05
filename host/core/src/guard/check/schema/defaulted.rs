//! A custom resource's values as the API server validates them.
//!
//! After a webhook's patch it applies defaults again. It prunes neither unknown fields nor nulls
//! until it stores the object, so validation sees those.

use std::{
    borrow::Cow,
    hash::{BuildHasher, RandomState},
    sync::LazyLock,
};

use crate::{
    guard::{tree::Keyed, view::View},
    json::{Kind, Node},
    schema::{ListType, Shape},
};

static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);

#[derive(Clone, Copy)]
pub(super) struct Defaulted<'a> {
    pub view: View<'a>,
    /// `None` for what the schema does not describe.
    pub shape: Option<Shape<'a>>,
}

pub(super) type Entries<'a> = Keyed<'a, Defaulted<'a>>;

impl<'a> Defaulted<'a> {
    pub fn new(view: View<'a>, shape: Option<Shape<'a>>) -> Self {
        let default =
            shape.filter(|it| view.is_null() && !it.is_nullable()).and_then(Shape::default);
        Self { view: default.map_or(view, View::Fresh), shape }
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        let shape = self.shape.and_then(Shape::item);
        self.view.items().map(move |item| Self::new(item, shape))
    }

    /// None for anything but a map.
    pub fn entries(self) -> Entries<'a> {
        let field = |(key, view): (Cow<'a, str>, _)| {
            let shape = self.shape.and_then(|shape| shape.field(&key));
            (key, Self::new(view, shape))
        };
        let mut entries: Entries = self.view.entries().map(field).collect();
        let declared = self.shape.filter(|_| self.view.kind() == Kind::Map);
        for (name, shape) in declared.into_iter().flat_map(Shape::fields) {
            if let Some(default) = shape.default() {
                let default = Self { view: View::Fresh(default), shape: Some(shape) };
                entries.entry(name.into()).or_insert(default);
            }
        }
        entries
    }

    /// Without the nulls that the schema forbids. A plugin's is refused by itself, and one in a
    /// manifest from a file would have been pruned before any webhook saw it.
    pub fn present_entries(self) -> Entries<'a> {
        let mut entries = self.entries();
        entries.retain(|_, value| !value.is_forbidden_null());
        entries
    }

    pub fn is_forbidden_null(self) -> bool {
        self.view.is_null() && self.shape.is_some_and(Shape::refuses_null)
    }

    pub fn number(self) -> Option<f64> {
        self.view.node().map(Node::raw)?.parse().ok()
    }

    /// The same for values that the API server finds equal.
    pub fn digest(self) -> u64 {
        let kind = self.view.kind();
        let content = match kind {
            Kind::Map => {
                let entries = self.present_entries().into_iter();
                unordered(entries.map(|(key, value)| HASHER.hash_one((key, value.digest()))))
            }
            Kind::List if self.shape.map(Shape::list_type) == Some(ListType::Map) => {
                unordered(self.items().map(Self::digest))
            }
            Kind::List => self.items().fold(0, |sum, item| HASHER.hash_one((sum, item.digest()))),
            Kind::String => HASHER.hash_one(self.view.as_str()),
            _ => HASHER.hash_one(self.view.node().map(Node::raw)),
        };
        HASHER.hash_one((kind as u8, content))
    }

    /// The digest of this item's keys in `list`, of type `map`.
    pub fn identity(self, list: Shape<'a>) -> u64 {
        list.list_keys().fold(0, |sum, (key, _)| {
            let shape = self.shape.and_then(|item| item.field(key));
            let view = self.view.get(key).or_else(|| shape?.default().map(View::Fresh));
            HASHER.hash_one((sum, view.map(|view| Self { view, shape }.digest())))
        })
    }
}

fn unordered(digests: impl Iterator<Item = u64>) -> u64 {
    digests.fold(0, u64::wrapping_add)
}
