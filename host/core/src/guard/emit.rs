//! Writing the patch that turns the given object into a merged tree.

use super::{
    error::BadPatch,
    path::Segment,
    tree::{Body, Entries, Tree},
};
use crate::{
    json::{self, Node},
    limits::SENT_PATCH_BYTES,
};

pub(super) fn patch(merged: &Tree<'_>) -> Result<String, BadPatch> {
    let mut emitter = Emitter { out: String::with_capacity(256), path: String::with_capacity(64) };
    emitter.value(merged)?;
    emitter.out.push(']');
    Ok(emitter.out)
}

struct Emitter {
    out: String,
    path: String,
}

type Emitted = Result<(), BadPatch>;

impl Emitter {
    fn value(&mut self, tree: &Tree<'_>) -> Emitted {
        match (tree.origin, &tree.body) {
            (None, _) => self.op("add", Some(tree)),
            (Some(_), _) if tree.overwritten => self.op("replace", Some(tree)),
            (Some(_), Body::Text(_)) => Ok(()),
            (Some(_), Body::Map(entries)) => self.map(entries),
            (Some(given), Body::List(items)) => self.list(given, &Vec::from_iter(items.iter())),
        }
    }

    fn map(&mut self, entries: &Entries<'_>) -> Emitted {
        for (key, value) in entries {
            let step = Segment::Key((**key).into());
            match value {
                Some(tree) if !tree.view().is_changed() => {}
                Some(tree) => self.at(step, |this| this.value(tree))?,
                None => self.at(step, |this| this.op("remove", None))?,
            }
        }
        Ok(())
    }

    /// Edits and removals come first, while the indices are still those that `allowRemove` names.
    fn list(&mut self, given: Node<'_>, items: &[&Tree<'_>]) -> Emitted {
        let ids: Vec<_> = given.items().map(Node::id).collect();
        let index_of = |item: &Tree<'_>| ids.binary_search(&item.origin?.id()).ok();
        let survivors: Vec<_> = items.iter().filter_map(|i| Some((index_of(i)?, *i))).collect();
        let mut places: Vec<_> = survivors.iter().map(|(index, _)| *index).collect();
        places.sort_unstable();

        for (&place, &(index, item)) in places.iter().zip(&survivors) {
            if place != index {
                // Items that changed order take each other's places, which needs no `move`.
                self.at(Segment::Index(place), |this| this.op("replace", Some(item)))?;
            } else if item.view().is_changed() {
                self.at(Segment::Index(place), |this| this.value(item))?;
            }
        }
        for index in (0..ids.len()).rev().filter(|index| places.binary_search(index).is_err()) {
            self.at(Segment::Index(index), |this| this.op("remove", None))?;
        }
        for (index, item) in items.iter().enumerate().filter(|(_, item)| item.origin.is_none()) {
            self.at(Segment::Index(index), |this| this.op("add", Some(item)))?;
        }
        Ok(())
    }

    fn at(&mut self, step: Segment<'_>, emit: impl FnOnce(&mut Self) -> Emitted) -> Emitted {
        let length = self.path.len();
        step.push_onto(&mut self.path);
        emit(self)?;
        self.path.truncate(length);
        Ok(())
    }

    fn op(&mut self, name: &str, value: Option<&Tree<'_>>) -> Emitted {
        let lead = if self.out.is_empty() { "[" } else { "," };
        self.out.extend([lead, r#"{"op":""#, name, r#"","path":"#]);
        json::write_string(&mut self.out, &self.path);
        if let Some(value) = value {
            self.out.push_str(r#","value":"#);
            value.view().write(&mut self.out);
        }
        self.out.push('}');
        // Every operation repeats its path, so a small change beneath a long key can be huge.
        if self.out.len() + "]".len() > SENT_PATCH_BYTES {
            return Err(BadPatch::over("the patch to send", SENT_PATCH_BYTES, "bytes"));
        }
        Ok(())
    }
}
