//! Writes the edits as JSON Patch.

use super::{Content, Id, Step, Tree, push_segment};
use crate::text::{self, Kind};

/// Operations, with commas between them.
#[derive(Default)]
struct Patch(String);

impl Patch {
    fn start(&mut self, op: &str, path: &str) {
        self.0.reserve(128);
        self.0.extend([if self.0.is_empty() { "" } else { "," }, "{\"op\":\"", op, "\",\"path\":"]);
        text::quote(&mut self.0, path);
    }

    fn write(&mut self, op: &str, path: &str, value: &str) {
        self.start(op, path);
        self.0.extend([",\"value\":", value, "}"]);
    }

    fn remove(&mut self, path: &str) {
        self.start("remove", path);
        self.0.push('}');
    }

    fn shift(&mut self, from: &str, path: &str) {
        self.start("move", path);
        self.0.push_str(",\"from\":");
        text::quote(&mut self.0, from);
        self.0.push('}');
    }
}

fn beneath(path: &str, key: &str) -> String {
    let mut longer = String::with_capacity(path.len() + key.len() + 1);
    longer.push_str(path);
    push_segment(&mut longer, key);
    longer
}

impl Tree {
    /// The object under review, if it has been edited.
    pub(crate) fn edited_subject(&self) -> Option<Id> {
        self.subject.filter(|&id| self.places[id].edited)
    }

    /// The operations that make the edits beneath `root`, with commas between them.
    pub(crate) fn patch(&mut self, root: Id) -> String {
        let mut patch = Patch::default();
        let mut pending = vec![(root, String::new())];
        while let Some((id, path)) = pending.pop() {
            let original = self.places[id].original;
            if matches!(original, Content::Unread) {
                let first = pending.len();
                if self.holds_items(id) {
                    self.patch_list(id, &path, &mut patch, &mut pending);
                } else {
                    let edited =
                        self.places[id].children.iter().filter(|&&child| self.places[child].edited);
                    pending.extend(
                        edited.filter_map(|&child| Some((child, beneath(&path, self.key(child)?)))),
                    );
                }
                pending[first..].reverse();
                continue;
            }
            match (original, self.render(id)) {
                (Content::Json(was), Some(now)) if text::same(was, &now) => {}
                (Content::Json(_), Some(now)) => patch.write("replace", &path, &now),
                (Content::Json(_), None) => patch.remove(&path),
                (_, Some(now)) => patch.write("add", &path, &now),
                (_, None) => {}
            }
        }
        patch.0
    }

    /// Brings a list's items into their new order, and queues those that have edits of their own.
    fn patch_list(
        &mut self,
        list: Id,
        path: &str,
        patch: &mut Patch,
        pending: &mut Vec<(Id, String)>,
    ) {
        let at = |index: usize| beneath(path, &index.to_string());
        let undisturbed = self.places[list].children.iter().enumerate().all(|(index, &item)| {
            let item = &self.places[item];
            item.step == Step::Item(index) && matches!(item.original, Content::Unread)
        });
        if !undisturbed {
            let was = self.json(list).unwrap_or_default();
            let now = self.render(list).unwrap_or_default();
            if text::same(was, &now) {
                return;
            }
            // To the host's guard such a list is one value, and a `remove` inside it is refused.
            if text::items(was).chain(text::items(&now)).all(text::is_plain) {
                return patch.write("replace", path, &now);
            }
        }
        let items = self.parts(list, Kind::List);
        // The items that came with the list and are yet to be placed, last first.
        let mut waiting = Vec::new();
        let mut stays = vec![false; self.places[list].children.len()];
        for &item in &items {
            if let Step::Item(index) = self.places[item].step {
                stays[index] = true;
            }
        }
        let added = self.places[list]
            .children
            .iter()
            .filter(|&&item| self.places[item].step == Step::Added);
        for index in (0..stays.len() - added.count()).rev() {
            if stays[index] { waiting.push(index) } else { patch.remove(&at(index)) }
        }
        for (index, item) in items.into_iter().enumerate() {
            let Step::Item(origin) = self.places[item].step else {
                patch.write("add", &at(index), &self.render(item).unwrap_or_default());
                continue;
            };
            let ahead = waiting.iter().rev().take_while(|&&other| other != origin).count();
            waiting.remove(waiting.len() - 1 - ahead);
            if ahead > 0 {
                patch.shift(&at(index + ahead), &at(index));
            }
            if self.places[item].edited {
                pending.push((item, at(index)));
            }
        }
    }
}
