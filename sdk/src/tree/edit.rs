//! The edits that all others are made of.

use super::{Content, Id, SMALL, Step, Tree};
use crate::text::{self, Kind};

/// An edit's result. The error says what stands in the way.
pub(super) type Edited<T = ()> = Result<T, String>;

impl Tree {
    pub(crate) fn check_editable(&self, id: Id) -> Edited {
        if self.lineage(id).any(|id| Some(id) == self.subject) {
            return Ok(());
        }
        Err("only the object under review can be edited".into())
    }

    /// Overwrites a value, creating what is missing above it.
    pub(super) fn put(&mut self, id: Id, json: &str) -> Edited {
        if self.render(id).is_some_and(|now| text::same(&now, json)) {
            return Ok(());
        }
        self.make_room(id)?;
        self.overwrite(id, Content::Json(json.to_owned().leak()));
        Ok(())
    }

    pub(crate) fn remove(&mut self, id: Id) {
        if self.json(id).is_some() {
            self.overwrite(id, Content::Absent);
        }
    }

    /// Adds an item to a list, creating the list if need be. Past the end means at the end.
    pub(crate) fn insert(&mut self, list: Id, index: usize, json: &str) -> Edited<Id> {
        self.make_room(list)?;
        self.make(list, Kind::List)?;
        let follower = if index == usize::MAX {
            None
        } else {
            self.parts(list, Kind::List).get(index).copied()
        };
        let item = self.new_item(list, json);
        let children = &mut self.places[list].children;
        let at = follower.and_then(|follower| children.iter().position(|&child| child == follower));
        children.insert(at.unwrap_or(children.len()), item);
        Ok(item)
    }

    /// An item that is yet to be put among its list's children.
    pub(super) fn new_item(&mut self, list: Id, json: &str) -> Id {
        let item = self.add(list, Step::Added, Content::Absent);
        self.overwrite(item, Content::Json(json.to_owned().leak()));
        item
    }

    /// Makes `order` the items of an open list. Any others must have been removed.
    pub(super) fn arrange(&mut self, list: Id, mut order: Vec<Id>) {
        let children = self.places[list].children.iter();
        order.extend(
            children.filter(|&&child| matches!(self.places[child].content, Content::Absent)),
        );
        if order != self.places[list].children {
            self.places[list].children = order;
            self.mark_edited(list);
        }
    }

    /// Creates the missing maps, lists and wanted items that lead to a place.
    pub(super) fn make_room(&mut self, id: Id) -> Edited {
        let mut missing = Vec::new();
        let mut at = id;
        while Some(at) != self.subject && !self.exists(at) {
            missing.push(at);
            at = self.places[at].parent;
        }
        for id in missing.into_iter().rev() {
            let parent = self.places[id].parent;
            match self.places[id].step {
                Step::Key(_) => {
                    self.make(parent, Kind::Map)?;
                    if self.key(id).map(|key| self.child(parent, key)) != Some(id) {
                        return Err(format!(
                            "{} was a list when this key was asked for",
                            self.pointer(parent)
                        ));
                    }
                }
                Step::Wanted(seed) => self.add_wanted(id, seed)?,
                Step::Item(_) | Step::Added => {}
                Step::Apart => return Err(format!("{} has no such item", self.pointer(parent))),
            }
        }
        Ok(())
    }

    fn add_wanted(&mut self, item: Id, seed: &'static str) -> Edited {
        let list = self.places[item].parent;
        self.make(list, Kind::List)?;
        for (key, value) in text::members(seed) {
            if self.find(list, &key, &text::unquote(value)) != item {
                return Err(format!(
                    "{} gained this item after it was searched for",
                    self.pointer(list)
                ));
            }
        }
        self.places[item].step = Step::Added;
        self.places[list].children.push(item);
        self.overwrite(item, Content::Json(seed));
        Ok(())
    }

    /// Sees to it that a place holds a map, or an open list.
    fn make(&mut self, id: Id, kind: Kind) -> Edited {
        // A large value is not copied just to see its first byte. If it is no map after all, the
        // host refuses the patch.
        if kind == Kind::Map
            && matches!(self.read(id, SMALL), Content::Unread)
            && !self.holds_items(id)
        {
            return Ok(());
        }
        let (empty, name) = if kind == Kind::Map { ("{}", "map") } else { ("[]", "list") };
        match self.kind(id) {
            Kind::Null => self.overwrite(id, Content::Json(empty)),
            found if found == kind => {}
            _ => return Err(format!("{} is not a {name}", self.pointer(id))),
        }
        self.open(id);
        Ok(())
    }

    fn overwrite(&mut self, id: Id, content: Content) {
        if matches!(self.places[id].original, Content::Unread) {
            self.places[id].original = self.read(id, usize::MAX);
        }
        self.places[id].content = content;
        self.forget_beneath(id);
        self.mark_edited(id);
    }

    /// Makes the keys beneath a place follow its new content. The items there are gone for good.
    fn forget_beneath(&mut self, id: Id) {
        let mut pending = Vec::new();
        let mut next = Some(id);
        while let Some(id) = next {
            self.places[id].open = false;
            let mut children = std::mem::take(&mut self.places[id].children);
            for &child in &children {
                let place = &mut self.places[child];
                (place.original, place.edited) = (Content::Unread, false);
                (place.step, place.content) = match place.step {
                    Step::Key(_) => (place.step, Content::Unread),
                    _ => (Step::Apart, Content::Absent),
                };
            }
            pending.extend_from_slice(&children);
            children.retain(|&child| self.key(child).is_some());
            self.places[id].children = children;
            next = pending.pop();
        }
    }

    fn mark_edited(&mut self, mut id: Id) {
        // The root is its own parent, which ends the climb.
        loop {
            self.places[id].edited = true;
            id = self.places[id].parent;
            if self.places[id].edited {
                break;
            }
        }
    }
}
