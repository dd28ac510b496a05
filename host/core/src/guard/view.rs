//! Reading a tree without caring which parts of it are still text.

use std::borrow::Cow;

use super::tree::{Body, Keyed, Tree};
use crate::json::{self, Kind, Node};

#[derive(Clone, Copy)]
pub(super) enum View<'a> {
    /// Exactly as the plugin was given it.
    Given(Node<'a>),
    /// Brought by the plugin.
    Fresh(Node<'a>),
    Open(&'a Tree<'a>),
}

impl Tree<'_> {
    pub fn view(&self) -> View<'_> {
        match self.body {
            Body::Text(node) if self.is_in_place() => View::Given(node),
            Body::Text(node) => View::Fresh(node),
            _ => View::Open(self),
        }
    }
}

impl<'a> View<'a> {
    /// Exact only once the tree is merged: before that, an open value may be unchanged.
    pub fn is_changed(self) -> bool {
        !matches!(self, Self::Given(_))
    }

    /// The given value that this one is an edit of.
    pub fn origin(self) -> Option<Node<'a>> {
        match self {
            Self::Given(node) => Some(node),
            Self::Fresh(_) => None,
            Self::Open(tree) => tree.origin.filter(|_| tree.is_in_place()),
        }
    }

    /// Never `None` for a plain value.
    pub fn node(self) -> Option<Node<'a>> {
        match self {
            Self::Given(node) | Self::Fresh(node) => Some(node),
            Self::Open(_) => None,
        }
    }

    fn body(self) -> Option<&'a Body<'a>> {
        if let Self::Open(tree) = self { Some(&tree.body) } else { None }
    }

    fn child(self, node: Node<'a>) -> Self {
        if self.is_changed() { Self::Fresh(node) } else { Self::Given(node) }
    }

    pub fn kind(self) -> Kind {
        match self.body() {
            Some(Body::List(_)) => Kind::List,
            _ => self.node().map_or(Kind::Map, Node::kind),
        }
    }

    pub fn is_null(self) -> bool {
        self.kind() == Kind::Null
    }

    pub fn is_container(self) -> bool {
        matches!(self.kind(), Kind::Map | Kind::List)
    }

    /// Null, `""`, `[]` or `{}`.
    pub fn is_empty(self) -> bool {
        match self.kind() {
            Kind::Map => self.entries().next().is_none(),
            Kind::List => self.items().next().is_none(),
            _ => self.node().is_some_and(|node| matches!(node.raw(), "null" | "\"\"")),
        }
    }

    pub fn as_str(self) -> Option<Cow<'a, str>> {
        self.node()?.as_str()
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        let text = self.node().into_iter().flat_map(Node::items);
        let open = if let Some(Body::List(items)) = self.body() { Some(items) } else { None };
        let open = open.into_iter().flat_map(|items| items.iter().map(Tree::view));
        text.map(move |node| self.child(node)).chain(open)
    }

    /// A key may repeat, as it may in text.
    pub fn entries(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        let text = self.node().into_iter().flat_map(Node::entries);
        let open = if let Some(Body::Map(entries)) = self.body() { Some(&**entries) } else { None };
        let open = (open.into_iter().flatten())
            .filter_map(|(key, value)| Some((Cow::Borrowed(&**key), value.as_ref()?.view())));
        text.map(move |(key, node)| (key, self.child(node))).chain(open)
    }

    /// The keys of an open map whose values were changed or added, and with `None` those removed.
    pub fn edits(self) -> impl Iterator<Item = (&'a str, Option<Self>)> {
        let entries =
            if let Some(Body::Map(entries)) = self.body() { Some(&**entries) } else { None };
        let entries = entries.into_iter().flatten();
        let entries = entries.map(|(key, value)| (&**key, value.as_ref().map(Tree::view)));
        entries.filter(|(_, value)| value.is_none_or(Self::is_changed))
    }

    /// The entries with each key once.
    pub fn keyed(self) -> Keyed<'a, Self> {
        self.entries().collect()
    }

    /// The value under `key`, unless it is null.
    pub fn get(self, key: &str) -> Option<Self> {
        let value = match self.body() {
            Some(Body::Map(entries)) => entries.get(key)?.as_ref()?.view(),
            _ => self.child(self.node()?.get(key)?),
        };
        (!value.is_null()).then_some(value)
    }

    /// The value under keys joined by `/`, unless it is null.
    pub fn find(self, keys: &str) -> Option<Self> {
        keys.split('/').try_fold(self, Self::get)
    }

    pub fn text(self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.as_str()
    }

    /// Appends the JSON. A key that a plugin repeated is written once, so that Kubernetes cannot
    /// read a value that the guard did not see.
    pub fn write(self, out: &mut String) {
        match self {
            Self::Given(node) => out.push_str(node.raw()),
            Self::Fresh(node) if !self.is_container() => out.push_str(node.raw()),
            _ if self.kind() == Kind::List => {
                out.push('[');
                for (index, item) in self.items().enumerate() {
                    out.push_str(if index > 0 { "," } else { "" });
                    item.write(out);
                }
                out.push(']');
            }
            Self::Fresh(_) => write_map(self.keyed().into_iter(), out),
            Self::Open(_) => write_map(self.entries(), out),
        }
    }
}

fn write_map<'a>(entries: impl Iterator<Item = (Cow<'a, str>, View<'a>)>, out: &mut String) {
    out.push('{');
    for (index, (key, value)) in entries.enumerate() {
        out.push_str(if index > 0 { "," } else { "" });
        json::write_string(out, &key);
        out.push(':');
        value.write(out);
    }
    out.push('}');
}
