//! Putting back into what the plugin wants all that it may not remove.
//!
//! In the tree that comes out, a value is open only if something in it changed, and its `origin`
//! is the given value that it was matched with.

mod list;
mod map;
mod one_of;

use super::{
    allow::PointerSet, error::BadPatch, pair::Fingerprints, path, path::Segment, tree::Tree,
    view::View,
};
use crate::{
    json::{Kind, Node},
    limits::SENT_PATCH_BYTES,
    schema::{Schema, Shape},
};

/// Comparing text is the quick way past a part that did not change. Done at every level of a very
/// deep value, it would read the same bytes a thousand times.
const COMPARE_TEXT_TO_DEPTH: usize = 16;

/// The merged object, and the removals that were dropped.
pub(super) fn keeping<'a>(
    given: Node<'a>,
    wanted: Tree<'a>,
    allow: &PointerSet,
    omits_zeros: bool,
    schema: Option<&Schema>,
) -> Result<(Tree<'a>, Vec<String>), BadPatch> {
    let mut merger = Merger { omits_zeros, ..Merger::new(given, Some(allow)) };
    let tree = merger.root(wanted, schema);
    if merger.dropped_bytes > SENT_PATCH_BYTES {
        return Err(BadPatch::over("the paths of its dropped removals", SENT_PATCH_BYTES, "bytes"));
    }
    Ok((tree, merger.dropped))
}

/// `wanted` unaltered, but lined up with `given` so that their difference can be written.
pub(super) fn exactly<'a>(given: Node<'a>, wanted: Tree<'a>, schema: Option<&Schema>) -> Tree<'a> {
    Merger::new(given, None).root(wanted, schema)
}

struct Merger<'a, 'p> {
    object: Node<'a>,
    /// `None` when nothing is to be put back.
    allow: Option<&'p PointerSet>,
    omits_zeros: bool,
    /// In the given object.
    path: Vec<Segment<'a>>,
    dropped: Vec<String>,
    dropped_bytes: usize,
    fingerprints: Fingerprints,
}

struct Merged<'a> {
    /// `None` if it was removed.
    tree: Option<Tree<'a>>,
    /// The plugin wanted this very value gone, emptied or cut short, and it is not.
    kept: bool,
}

impl<'a> Merged<'a> {
    fn taken(tree: Tree<'a>) -> Self {
        Self { tree: Some(tree), kept: false }
    }

    fn kept(given: Node<'a>) -> Self {
        Self { tree: Some(Tree::given(given)), kept: true }
    }

    fn is_changed(&self) -> bool {
        self.tree.as_ref().is_none_or(|tree| tree.view().is_changed())
    }
}

impl<'a, 'p> Merger<'a, 'p> {
    fn new(object: Node<'a>, allow: Option<&'p PointerSet>) -> Self {
        let (path, fingerprints) = (Vec::with_capacity(16), Fingerprints::default());
        let (dropped, dropped_bytes) = (Vec::new(), 0);
        Self { object, allow, omits_zeros: false, path, dropped, dropped_bytes, fingerprints }
    }

    fn root(&mut self, wanted: Tree<'a>, schema: Option<&Schema>) -> Tree<'a> {
        let merged = self.value(self.object, Some(wanted), schema.map(Schema::root));
        merged.tree.unwrap_or_else(|| Tree::given(self.object))
    }

    fn at<T>(&mut self, step: Segment<'a>, work: impl FnOnce(&mut Self) -> T) -> T {
        self.path.push(step);
        let result = work(self);
        self.path.pop();
        result
    }

    fn may_remove(&self) -> bool {
        self.allow.is_none_or(|allow| allow.covers(&self.path))
    }

    fn value(
        &mut self,
        given: Node<'a>,
        wanted: Option<Tree<'a>>,
        shape: Option<Shape>,
    ) -> Merged<'a> {
        let null_is_a_value = self.allow.is_none() || given.is_null();
        let Some(wanted) = wanted.filter(|tree| null_is_a_value || !tree.view().is_null()) else {
            return self.removal(given, shape);
        };
        let view = wanted.view();
        let plainly_same = view.node().is_some_and(|node| match view.is_container() {
            true => self.path.len() <= COMPARE_TEXT_TO_DEPTH && node.raw() == given.raw(),
            false => node.same_as(given),
        });
        if plainly_same {
            return Merged::taken(Tree::given(given));
        }
        match (given.kind(), view.kind()) {
            (Kind::Map, Kind::Map) => self.map(given, wanted, shape),
            (Kind::List, Kind::List) => self.list(given, wanted, shape),
            _ if self.may_empty(given) => Merged::taken(wanted.replacing(given)),
            _ => self.refuse(given),
        }
    }

    /// Whether every child of `given` may be removed.
    fn may_empty(&mut self, given: Node<'a>) -> bool {
        let keys = given.entries().map(|(key, _)| Segment::Key(key));
        let indices = given.items().enumerate().map(|(index, _)| Segment::Index(index));
        keys.chain(indices).all(|step| self.at(step, |this| this.may_remove()))
    }

    fn removal(&mut self, given: Node<'a>, shape: Option<Shape>) -> Merged<'a> {
        if self.may_remove() {
            return Merged { tree: None, kept: false };
        }
        // An item is kept whole: stripping some of its fields is not what the plugin meant.
        if path::is_item(&self.path) {
            return self.refuse(given);
        }
        if self.is_kept_in_silence(given) {
            return Merged { kept: !given.is_null(), ..Merged::kept(given) };
        }
        let beneath = self.allow.is_some_and(|allow| allow.covers_something_beneath(&self.path));
        if beneath && View::Given(given).is_container() {
            let reported = self.dropped.len();
            let emptied = self.value(given, Some(Tree::empty(given.kind())), shape);
            if emptied.is_changed() {
                return Merged { kept: true, ..emptied };
            }
            self.dropped.truncate(reported);
        }
        self.refuse(given)
    }

    fn is_kept_in_silence(&self, given: Node<'a>) -> bool {
        View::Given(given).is_empty() || self.omits_zeros && matches!(given.raw(), "0" | "false")
    }

    fn refuse(&mut self, given: Node<'a>) -> Merged<'a> {
        self.report();
        Merged::kept(given)
    }

    fn report(&mut self) {
        if self.dropped_bytes <= SENT_PATCH_BYTES {
            let pointer = path::to_pointer(&self.path);
            self.dropped_bytes += pointer.len();
            self.dropped.push(pointer);
        }
    }
}
