//! Merging a list: item by item, or as one value if its items are plain.

use super::{Merged, Merger};
use crate::{
    guard::{
        pair::{Identity, Pairing},
        path::{self, Segment},
        tree::{Body, Tree},
        view::View,
    },
    json::Node,
    schema::Shape,
};

impl<'a> Merger<'a, '_> {
    pub(super) fn list(
        &mut self,
        list: Node<'a>,
        wanted: Tree<'a>,
        shape: Option<Shape>,
    ) -> Merged<'a> {
        let ours = wanted.stands_for(list);
        let (in_place, cut, lossy) =
            (ours && wanted.is_in_place(), ours && wanted.cut, wanted.lossy);
        let given: Vec<_> = list.items().collect();
        let items = wanted.into_items();
        let is_set = path::key(&self.path, 0) == "finalizers";
        let is_plain = !given.iter().any(|item| View::Given(*item).is_container());
        if is_plain && !is_set {
            return self.plain(list, &given, items, cut);
        }

        let mut pairing = Pairing::new(&given, &items, &mut self.fingerprints);
        if is_plain {
            pairing.as_set();
        } else {
            let identity = Identity::of(&self.path, &given, shape);
            pairing.follow(identity.as_ref(), in_place, lossy);
            if self.allow.is_none() {
                pairing.sparing_removals();
            }
        }
        let pairs = pairing.finish();
        self.weave(list, &given, items, &pairs, shape.and_then(Shape::item))
    }

    /// Merges each pair, and puts each unpaired given item behind the one that it followed.
    fn weave(
        &mut self,
        list: Node<'a>,
        given: &[Node<'a>],
        items: Vec<Tree<'a>>,
        pairs: &[Option<usize>],
        shape: Option<Shape>,
    ) -> Merged<'a> {
        let emptied = items.is_empty();
        let mut paired = vec![false; given.len()];
        pairs.iter().flatten().for_each(|index| paired[*index] = true);
        let unpaired_from = |start: usize| (start..given.len()).take_while(|index| !paired[*index]);

        let mut woven = Vec::with_capacity(items.len());
        let mut merge = |index: usize, item| {
            self.at(Segment::Index(index), |this| this.value(given[index], item, shape)).tree
        };
        woven.extend(unpaired_from(0).filter_map(|index| merge(index, None)));
        for (mut item, pair) in items.into_iter().zip(pairs) {
            if let Some(index) = *pair {
                woven.extend(merge(index, Some(item)));
                woven.extend(unpaired_from(index + 1).filter_map(|index| merge(index, None)));
            } else {
                item.forget_origins();
                woven.push(item);
            }
        }

        let is_same = |(item, old): (&Tree<'_>, &Node<'_>)| {
            item.stands_for(*old) && !item.view().is_changed()
        };
        let kept = emptied && !woven.is_empty();
        let tree = if woven.len() == given.len() && woven.iter().zip(given).all(is_same) {
            Tree::given(list)
        } else {
            Tree::new(Some(list), Body::List(woven.into_iter().collect()))
        };
        Merged { tree: Some(tree), kept }
    }

    /// Part of one command line and part of another is no command line, so it is all or nothing.
    fn plain(
        &mut self,
        list: Node<'a>,
        given: &[Node<'a>],
        mut items: Vec<Tree<'a>>,
        cut: bool,
    ) -> Merged<'a> {
        let same = |(item, old): &(&Tree<'_>, &Node<'_>)| {
            item.view().node().is_some_and(|n| n.same_as(**old))
        };
        let head = items.iter().zip(given).take_while(same).count();
        if head == given.len() && head == items.len() {
            return Merged::taken(Tree::given(list));
        }

        let values = given.iter().filter(|item| !item.is_null()).count();
        let nulled = items.iter().filter(|item| !item.view().is_null()).count() < values;
        if cut || nulled || items.len() < given.len() {
            if !self.may_shorten(list, given, &items) {
                return self.refuse(list);
            }
            if self.allow.is_some() && values == given.len() {
                items.retain(|item| !item.view().is_null());
            }
            let items = Tree::new(None, Body::List(items.into_iter().collect()));
            return Merged::taken(items.replacing(list));
        }

        // What both end with stays; before that, items are overwritten and then inserted.
        let tail = items.iter().rev().zip(given[head..].iter().rev()).take_while(same).count();
        let (inserted, at) = (items.len() - given.len(), given.len() - tail);
        let lined_up = items.into_iter().enumerate().map(|(index, mut item)| {
            if (at..at + inserted).contains(&index) {
                item.forget_origins();
                return item;
            }
            let old = given[if index < at { index } else { index - inserted }];
            if same(&(&item, &old)) { Tree::given(old) } else { item.replacing(old) }
        });
        Merged::taken(Tree::new(Some(list), Body::List(lined_up.collect())))
    }

    /// Whether `allowRemove` covers all of a plain list, or else each item that is missing.
    fn may_shorten(&mut self, list: Node<'a>, given: &[Node<'a>], items: &[Tree<'a>]) -> bool {
        if self.may_empty(list) {
            return true;
        }
        let mut pairing = Pairing::new(given, items, &mut self.fingerprints);
        pairing.as_set();
        pairing.by_place();
        let missing = pairing.unpaired_given();
        !missing.is_empty()
            && missing
                .into_iter()
                .all(|index| self.at(Segment::Index(index), |this| this.may_remove()))
    }
}
