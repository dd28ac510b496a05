//! Applying a patch as RFC 6902 has it, while noting what became of each given value.
//!
//! The one departure: removing what is not there does nothing.

use std::borrow::Cow;

use super::{
    error::BadPatch,
    op::{Action, Op, Pointer},
    tree::{Body, Tree},
    view::View,
};
use crate::{
    json::{Kind, Node, pointer},
    limits::{OBJECT_NESTING, PATCH_COPY_BYTES, PATCH_OPERATIONS, PATCH_VALUES},
};

/// The object as the plugin wants it.
pub(super) fn patch<'a>(object: Node<'a>, patch: Node<'a>) -> Result<Tree<'a>, BadPatch> {
    if patch.items().nth(PATCH_OPERATIONS).is_some() {
        return Err(BadPatch::over("the patch", PATCH_OPERATIONS, "operations"));
    }
    let may_copy = object.raw().len() + PATCH_COPY_BYTES;
    let mut draft = Draft { root: Tree::given(object), values: 0, copied: 0, may_copy };
    draft.count(object.values() + patch.values())?;
    for (index, op) in patch.items().enumerate() {
        Op::parse(op).and_then(|op| draft.apply(op)).map_err(|bad| bad.in_operation(index))?;
    }
    match draft.root.view().kind() {
        Kind::Map => Ok(draft.root),
        Kind::Null => Ok(Tree::empty(Kind::Map)),
        _ => Err(BadPatch::at("", "it must remain a JSON object")),
    }
}

struct Draft<'a> {
    root: Tree<'a>,
    values: usize,
    /// In bytes.
    copied: usize,
    may_copy: usize,
}

impl<'a> Draft<'a> {
    fn apply(&mut self, Op { path, action }: Op<'a>) -> Result<(), BadPatch> {
        match action {
            Action::Add(value) => {
                fits(&path, View::Fresh(value))?;
                self.add(&path, Tree::fresh(value))
            }
            Action::Replace(value) => {
                fits(&path, View::Fresh(value))?;
                self.overwrite(&path, Tree::fresh(value))
            }
            Action::Remove => self.take(&path, true).map(drop),
            Action::Copy(from) => {
                let copy = self.existing(&from)?.copy();
                self.charge(&path, &copy)?;
                self.add(&path, copy)
            }
            Action::Move(from) => self.shift(&from, &path),
            Action::Test(value) => match equal(self.existing(&path)?, value) {
                true => Ok(()),
                false => Err(path.refuse("the test failed")),
            },
        }
    }

    /// The value at the first `depth` segments of `path`.
    fn find(&mut self, path: &Pointer, depth: usize) -> Result<Option<&mut Tree<'a>>, BadPatch> {
        let mut tree = &mut self.root;
        for segment in &path.segments[..depth] {
            if tree.view().kind() == Kind::List {
                index(path, segment, 0)?;
            }
            let Some(next) = child(tree, segment) else { return Ok(None) };
            tree = next;
        }
        Ok(Some(tree))
    }

    fn existing(&mut self, path: &Pointer) -> Result<&mut Tree<'a>, BadPatch> {
        self.find(path, path.segments.len())?.ok_or_else(|| path.refuse("there is no such value"))
    }

    fn add(&mut self, path: &Pointer<'a>, value: Tree<'a>) -> Result<(), BadPatch> {
        let Some((last, parents)) = path.segments.split_last() else {
            return self.overwrite(path, value);
        };
        match self.find(path, parents.len())?.map(Tree::open) {
            Some(Body::Map(entries)) => match entries.entry(last.clone()).or_default() {
                Some(_) => return self.overwrite(path, value),
                vacant => *vacant = Some(value),
            },
            Some(Body::List(items)) => match index(path, last, items.len())? {
                index if index <= items.len() => items.insert(index, value),
                _ => return Err(path.refuse("the index is past the end of the list")),
            },
            Some(Body::Text(_)) => return Err(path.refuse("its parent is not a map or a list")),
            None => return Err(path.refuse("its parent does not exist")),
        }
        Ok(())
    }

    fn overwrite(&mut self, path: &Pointer, value: Tree<'a>) -> Result<(), BadPatch> {
        let tree = self.existing(path)?;
        let nulled = value.view().is_null() && !tree.view().is_null();
        let lossy = tree.origin.is_some() && (nulled || tree.view().is_container());
        tree.body = value.body;
        tree.overwritten = true;
        if lossy {
            self.note_loss(path, nulled);
        }
        Ok(())
    }

    /// `cuts` is false for a list item that will go back into the same list.
    fn take(&mut self, path: &Pointer, cuts: bool) -> Result<Option<Tree<'a>>, BadPatch> {
        let Some((last, parents)) = path.segments.split_last() else {
            return Ok(Some(std::mem::replace(&mut self.root, Tree::empty(Kind::Map))));
        };
        let taken = match self.find(path, parents.len())?.map(Tree::open) {
            Some(Body::Map(entries)) => entries.get_mut(&**last).and_then(Option::take),
            Some(Body::List(items)) => items.remove(index(path, last, usize::MAX)?),
            _ => None,
        };
        if taken.as_ref().is_some_and(|tree| tree.origin.is_some()) {
            self.note_loss(path, cuts);
        }
        Ok(taken)
    }

    fn shift(&mut self, from: &Pointer<'a>, to: &Pointer<'a>) -> Result<(), BadPatch> {
        self.existing(from)?;
        if to.segments.starts_with(&from.segments) {
            let stays = to.segments.len() == from.segments.len();
            return if stays { Ok(()) } else { Err(to.refuse("a value cannot move into itself")) };
        }
        let leaves = parent(from) != parent(to);
        let Some(value) = self.take(from, leaves)? else { return Ok(()) };
        if to.segments.len() > from.segments.len() {
            self.charge(to, &value)?;
        }
        self.add(to, value)
    }

    fn note_loss(&mut self, path: &Pointer, cuts: bool) {
        let mut tree = &mut self.root;
        tree.lossy = true;
        for segment in parent(path) {
            let Some(next) = child(tree, segment) else { return };
            tree = next;
            tree.lossy = true;
        }
        tree.cut |= cuts;
    }

    /// Pays for the pass over a value that a few bytes of patch copied, or moved deeper.
    fn charge(&mut self, path: &Pointer, value: &Tree<'_>) -> Result<(), BadPatch> {
        let (values, bytes) = size(value);
        self.copied += bytes;
        if self.copied > self.may_copy {
            return Err(BadPatch::over("what it copies and moves", self.may_copy, "bytes"));
        }
        self.count(values)?;
        fits(path, value.view())
    }

    fn count(&mut self, values: usize) -> Result<(), BadPatch> {
        self.values += values;
        if self.values > PATCH_VALUES {
            return Err(BadPatch::over(
                "the object and the patch",
                PATCH_VALUES,
                "keys and values",
            ));
        }
        Ok(())
    }
}

fn parent<'p>(path: &'p Pointer) -> &'p [Cow<'p, str>] {
    path.segments.split_last().map_or(&[], |(_, parent)| parent)
}

fn child<'t, 'a>(tree: &'t mut Tree<'a>, segment: &str) -> Option<&'t mut Tree<'a>> {
    match tree.open() {
        Body::Map(entries) => entries.get_mut(segment)?.as_mut(),
        Body::List(items) => items.get_mut(pointer::index(segment)?),
        Body::Text(_) => None,
    }
}

/// A list index, where `-` stands for `end`.
fn index(path: &Pointer, segment: &str, end: usize) -> Result<usize, BadPatch> {
    let index = if segment == "-" { Some(end) } else { pointer::index(segment) };
    index.ok_or_else(|| path.refuse("a list index is digits with no sign or leading zero"))
}

/// Checked at every operation: a tree that is too deep could not even be dropped.
fn fits(path: &Pointer, value: View<'_>) -> Result<(), BadPatch> {
    fn depth(value: View<'_>) -> usize {
        if !value.is_container() {
            return 0;
        }
        let items = value.items().map(depth).max();
        1 + items.or_else(|| value.entries().map(|(_, child)| depth(child)).max()).unwrap_or(0)
    }
    if path.segments.len() + depth(value) > OBJECT_NESTING {
        return Err(BadPatch::over("the object", OBJECT_NESTING, "levels of nesting"));
    }
    Ok(())
}

/// The keys and values in a tree, and about the bytes of its text. Removed keys count, because
/// each copy passes over them.
fn size(tree: &Tree<'_>) -> (usize, usize) {
    let sum = |(values, bytes), (more, longer)| (values + more, bytes + longer + 1);
    match &tree.body {
        Body::Text(node) => (node.values(), node.raw().len()),
        Body::List(items) => items.iter().map(size).fold((1, 1), sum),
        Body::Map(entries) => (entries.iter())
            .map(|(key, value)| sum((1, key.len() + 2), value.as_ref().map_or((0, 0), size)))
            .fold((1, 1), sum),
    }
}

/// Equality for `test`. It opens what it reads, so that a repeated test costs its own size only.
fn equal(tree: &mut Tree<'_>, expected: Node<'_>) -> bool {
    let kind = expected.kind();
    match tree.open() {
        Body::Map(entries) if kind == Kind::Map => {
            let expected = View::Fresh(expected).keyed();
            entries.retain(|_, value| value.is_some());
            entries.len() == expected.len()
                && entries.iter_mut().all(|(key, value)| {
                    let pair = value.as_mut().zip(expected.get(&**key).and_then(|v| v.node()));
                    pair.is_some_and(|(value, expected)| equal(value, expected))
                })
        }
        Body::List(items) if kind == Kind::List => {
            items.len() == expected.items().count()
                && items.iter_mut().zip(expected.items()).all(|(item, other)| equal(item, other))
        }
        Body::Text(node) if (node.kind(), kind) == (Kind::Number, Kind::Number) => {
            let [a, b] = [node.raw(), expected.raw()];
            // Integers are compared as written: as floats, large ones would run together.
            let fractional = [a, b].iter().any(|number| number.contains(['.', 'e', 'E']));
            a == b || (fractional && a.len() <= 64 && a.parse::<f64>() == b.parse())
        }
        Body::Text(node) => node.same_as(expected),
        _ => false,
    }
}
