//! Merging a map, key by key.

use super::{Merged, Merger, one_of};
use crate::{
    guard::{
        path::{self, Segment},
        tree::{Body, Entries, Tree},
    },
    json::Node,
    schema::Shape,
};

impl<'a> Merger<'a, '_> {
    pub(super) fn map(
        &mut self,
        given: Node<'a>,
        wanted: Tree<'a>,
        shape: Option<Shape>,
    ) -> Merged<'a> {
        let emptied = wanted.view().is_empty();
        let mut entries = wanted.into_entries();
        let (olds, order) = line_up(given, &mut entries);

        let (mut changed, mut kept, reported) = (false, Vec::new(), self.dropped.len());
        for at in order {
            let (Some(old), Some((key, slot))) = (olds[at], entries.get_index_mut(at)) else {
                continue;
            };
            if slot.as_ref().is_some_and(|t| t.stands_for(old) && !t.view().is_changed()) {
                continue;
            }
            let shape = shape.and_then(|shape| shape.field(key));
            let merged =
                self.at(Segment::Key(key.clone()), |this| this.value(old, slot.take(), shape));
            changed |= merged.is_changed();
            if merged.kept {
                kept.push((key.clone(), old));
            }
            *slot = merged.tree;
        }

        // Kubernetes would turn a null there into an empty label, which nobody means by it.
        let is_string_map = |parent: &str, key: &str| {
            self.allow.is_some() && parent == "metadata" && matches!(key, "labels" | "annotations")
        };
        let field = path::key(&self.path, 0);
        let null_removes = is_string_map(path::key(&self.path, 1), field);
        let mut is_given = olds.iter().map(Option::is_some);
        entries.retain(|key, value| match value {
            _ if is_given.next() == Some(true) => true,
            Some(added) if !(null_removes && added.view().is_null()) => {
                added.forget_origins();
                if is_string_map(field, key)
                    && let Body::Map(map) = added.open()
                {
                    map.retain(|_, value| value.as_ref().is_some_and(|v| !v.view().is_null()));
                }
                changed = true;
                true
            }
            _ => false,
        });

        let tree = Tree::new(Some(given), Body::Map(entries));
        let sides = one_of::Sides { path: &self.path, object: self.object, shape, given };
        let blends = changed
            && ((!kept.is_empty() && sides.clash(&kept, tree.view()))
                || sides.strands_node_port(&self.dropped[reported..], tree.view()));
        let emptied = emptied && !kept.is_empty();
        if blends {
            // Keeping an empty value goes without comment, but not when it costs a change.
            kept.retain(|(_, old)| self.is_kept_in_silence(*old));
            for (key, _) in kept {
                self.at(Segment::Key(key), Self::report);
            }
        }
        let tree = if changed && !blends { tree } else { Tree::given(given) };
        Merged { tree: Some(tree), kept: emptied }
    }
}

/// Gives each key of `given` an entry. Returns each entry's given value, and the entries that have
/// one, in the given order.
fn line_up<'a>(given: Node<'a>, entries: &mut Entries<'a>) -> (Vec<Option<Node<'a>>>, Vec<usize>) {
    let (mut olds, mut order) = (vec![None; entries.len()], Vec::with_capacity(entries.len()));
    for (mut at, (key, old)) in given.entries().enumerate() {
        // In a map that was edited in place, each key is still where it was.
        if entries.get_index(at).is_none_or(|(there, _)| *there != key) {
            let entry = entries.entry(key);
            at = entry.index();
            entry.or_default();
            olds.resize(entries.len(), None);
        }
        if olds[at].replace(old).is_none() {
            order.push(at);
        }
    }
    (olds, order)
}
