//! Carries the difference between two renderings of a value over to the value itself.
//!
//! A typed edit compares what the type wrote before the author's change with what it wrote after.
//! Whatever the type drops, adds or respells is the same in both, so it never becomes an edit.

use super::edit::Edited;
use super::{Id, Step, Tree, pair};
use crate::text::{self, Kind};

/// Decodes JSON as the author's type and encodes it again.
type RoundTrip = fn(&str) -> Option<String>;

/// A map that loses more keys than this is no struct, and the test for left-out zeroes is dear.
const STRUCT_FIELDS: usize = 32;

/// A place, with what was written for it before and after.
type Change<'j> = (Id, Option<&'j str>, &'j str);

impl Tree {
    /// Makes a place hold `json`, touching only what differs.
    pub(crate) fn set(&mut self, id: Id, json: String) -> Edited {
        match text::kind(&json) {
            Kind::Null if self.exists(id) => self.remove(id),
            Kind::Null => {}
            Kind::Map | Kind::List => {
                let before = self.render(id).map(|now| text::without_nulls(now.into_owned()));
                self.merge(id, before.as_deref(), &text::without_nulls(json), None)?;
            }
            _ => self.put(id, &json)?,
        }
        Ok(())
    }

    /// Both texts are without nulls.
    pub(crate) fn merge(
        &mut self,
        id: Id,
        before: Option<&str>,
        whole: &str,
        typed: Option<RoundTrip>,
    ) -> Edited {
        let mut pending: Vec<Change> = vec![(id, before, whole)];
        while let Some((id, before, after)) = pending.pop() {
            if before == Some(after) {
                continue;
            }
            let (held, kind) = (self.kind(id), text::kind(after));
            let comparable = before.filter(|before| text::kind(before) == kind);
            let wanted = matches!(self.places[id].step, Step::Wanted(_));
            match kind {
                Kind::Map
                    if held == kind || wanted || (held == Kind::Null && comparable.is_some()) =>
                {
                    if wanted && comparable.is_none() {
                        self.make_room(id)?;
                    }
                    let members = text::joined(comparable.unwrap_or("{}"), after);
                    let lost = members.iter().filter(|member| member.2.is_none()).count();
                    let gap = typed
                        .filter(|_| lost <= STRUCT_FIELDS)
                        .map(|typed| Gap::new(typed, whole, after));
                    for (key, before, after) in members.into_iter().filter(|(_, a, b)| a != b) {
                        let child = self.child(id, &key);
                        match (before, after) {
                            (_, Some(after)) => pending.push((child, before, after)),
                            (Some(before), None) => {
                                self.vanish(child, &key, before, gap.as_ref())?
                            }
                            (None, None) => {}
                        }
                    }
                }
                Kind::List if held == kind => {
                    self.merge_items(id, comparable.unwrap_or("[]"), after, &mut pending)?;
                }
                Kind::Null if self.key(id).is_some() => self.remove(id),
                _ if before.is_some_and(|before| text::same(before, after)) => {}
                _ => self.put(id, after)?,
            }
        }
        Ok(())
    }

    /// Handles a key that is no longer written: the author removed it, or gave it a zero value
    /// that the type leaves out.
    fn vanish(&mut self, id: Id, key: &str, before: &str, gap: Option<&Gap>) -> Edited {
        let zero = match text::kind(before) {
            Kind::Bool => "false",
            Kind::Number => "0",
            Kind::String => "\"\"",
            Kind::Map => "{}",
            Kind::List | Kind::Null => "[]",
        };
        match gap.map(|gap| gap.enter(key)).filter(|gap| gap.swallows(zero)) {
            None => self.remove(id),
            Some(gap) if zero == "{}" => {
                let structured = text::members(before).count() <= STRUCT_FIELDS;
                for (key, before) in text::members(before) {
                    let child = self.child(id, &key);
                    self.vanish(child, &key, before, structured.then_some(&gap))?;
                }
            }
            Some(_) => self.set(id, zero.into())?,
        }
        Ok(())
    }

    fn merge_items<'j>(
        &mut self,
        list: Id,
        before: &'j str,
        after: &'j str,
        pending: &mut Vec<Change<'j>>,
    ) -> Edited {
        let (old, new): (Vec<_>, Vec<_>) =
            (text::items(before).collect(), text::items(after).collect());
        self.open(list);
        let places = self.parts(list, Kind::List);
        let held: Vec<_> =
            places.iter().map(|&item| self.render(item).unwrap_or_default()).collect();
        let held: Vec<&str> = held.iter().map(|item| &**item).collect();
        if held.iter().chain(&new).all(|item| text::is_plain(item)) {
            return if text::same(before, after) { Ok(()) } else { self.put(list, after) };
        }
        let unclear = |tree: &Self| {
            format!(
                "cannot tell which items of {} were edited: give their type the field that names them, or edit them one by one",
                tree.pointer(list)
            )
        };
        let sources = pair::align(&held, &old).ok_or_else(|| unclear(self))?;
        let origins = pair::origins(&old, &new);

        let mut removed = vec![true; old.len()];
        origins.iter().flatten().for_each(|&origin| removed[origin] = false);
        let nameless_added = origins
            .iter()
            .zip(&new)
            .any(|(origin, item)| origin.is_none() && !pair::is_named(item));
        for index in (0..old.len()).filter(|&index| removed[index]) {
            // It may be an added item after a thorough edit, or a twin that only looks the same to
            // the type. That is no matter if the type hides nothing of it.
            let raw = held[sources[index]];
            let hides = !text::same(&text::without_nulls(raw.to_owned()), old[index]);
            let twin = |&kept: &usize| old[kept] == old[index] && held[sources[kept]] != raw;
            let edited = nameless_added && !pair::is_named(old[index]);
            if hides && (edited || origins.iter().flatten().any(twin)) {
                return Err(unclear(self));
            }
            self.remove(places[sources[index]]);
        }
        let mut order = Vec::with_capacity(new.len());
        for (origin, item) in origins.into_iter().zip(new) {
            order.push(match origin {
                Some(origin) => {
                    pending.push((places[sources[origin]], Some(old[origin]), item));
                    places[sources[origin]]
                }
                None => self.new_item(list, item),
            });
        }
        self.arrange(list, order);
        Ok(())
    }
}

/// A spot in what a type wrote where one more value can be tried out.
struct Gap<'j> {
    round_trip: RoundTrip,
    whole: &'j str,
    /// Just inside the opening brace of a map.
    at: usize,
    /// The keys that lead from that map to the value.
    keys: Vec<String>,
}

impl<'j> Gap<'j> {
    /// `map` is a slice of `whole`.
    fn new(round_trip: RoundTrip, whole: &'j str, map: &str) -> Self {
        Self {
            round_trip,
            whole,
            at: map.as_ptr().addr() - whole.as_ptr().addr() + 1,
            keys: Vec::new(),
        }
    }

    fn enter(&self, key: &str) -> Self {
        Self { keys: [&self.keys[..], &[key.to_owned()]].concat(), ..*self }
    }

    /// Whether the type, given `value` here, writes nothing for it.
    fn swallows(&self, value: &str) -> bool {
        let (head, tail) = self.whole.split_at(self.at);
        let mut trial = head.to_owned();
        for (depth, key) in self.keys.iter().enumerate() {
            trial.push_str(if depth == 0 { "" } else { "{" });
            text::quote(&mut trial, key);
            trial.push(':');
        }
        let comma = if tail.starts_with('}') { "" } else { "," };
        trial.extend([value, &"}".repeat(self.keys.len() - 1), comma, tail]);
        (self.round_trip)(&trial).is_some_and(|written| text::same(&written, self.whole))
    }
}
