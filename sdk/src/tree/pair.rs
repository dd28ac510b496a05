//! Follows the items of a list from one rendering to another.

use crate::text;

/// The fields by which Kubernetes tells items apart. An item is named by the first that it has.
const NAMES: [&str; 9] = [
    "mountPath",
    "devicePath",
    "name",
    "containerPort",
    "port",
    "key",
    "type",
    "ip",
    "topologyKey",
];

/// How many items one item is compared with, which keeps long lists from taking quadratic time.
const CANDIDATES: usize = 64;

/// The field that names an item, as a position in [`NAMES`], and its value.
fn name(item: &str) -> Option<(usize, &str)> {
    let named = text::members(item).filter(|(_, value)| text::is_plain(value) && *value != "\"\"");
    named
        .filter_map(|(key, value)| Some((NAMES.iter().position(|name| *name == key)?, value)))
        .min()
}

pub(super) fn is_named(item: &str) -> bool {
    name(item).is_some()
}

/// How many fields two items agree on, and how many they have between them, apart from `skipped`.
fn agreement(one: &str, other: &str, skipped: Option<&str>) -> (usize, usize) {
    let mut fields = text::joined(one, other);
    // Zeroes are what a type fills in, so sharing them is no sign of being the same item.
    let zero = |value| matches!(value, Some("false" | "0" | "0.0" | "\"\"" | "[]" | "{}"));
    fields.retain(|(key, a, b)| Some(&**key) != skipped && !(zero(*a) && zero(*b)));
    let agreed = fields.iter().filter(|(_, a, b)| a.zip(*b).is_some_and(|(a, b)| text::same(a, b)));
    (agreed.count(), fields.len())
}

/// For each item as a type wrote it, the item that it was read from; `None` if some have no match.
pub(super) fn align(held: &[&str], written: &[&str]) -> Option<Vec<usize>> {
    if held.len() != written.len() {
        return None;
    }
    let in_place = held.iter().zip(written).all(|pair| match (name(pair.0), name(pair.1)) {
        (Some(one), Some(other)) if one.0 == other.0 => text::same(one.1, other.1),
        _ => true,
    });
    // A set reads items in one order and writes them in another.
    if in_place {
        Some((0..held.len()).collect())
    } else {
        origins(held, written).into_iter().collect()
    }
}

/// For each new item, the old one that it is an edit of, if any.
pub(super) fn origins(old: &[&str], new: &[&str]) -> Vec<Option<usize>> {
    let mut pairs =
        Pairs { old, new, origins: vec![None; new.len()], taken: vec![false; old.len()] };
    let same_length = old.len() == new.len();
    pairs.pass(|_, at| (same_length && old[at] == new[at]).then_some(at));
    pairs.by_key(|item| Some((0, item)));
    pairs.by_key(name);
    pairs.pass(Pairs::named_otherwise);
    pairs.pass(Pairs::renamed);
    pairs.pass(Pairs::most_alike);
    pairs.pass(|_, at| (same_length && !is_named(old[at]) && !is_named(new[at])).then_some(at));
    pairs.origins
}

struct Pairs<'j> {
    old: &'j [&'j str],
    new: &'j [&'j str],
    origins: Vec<Option<usize>>,
    taken: Vec<bool>,
}

impl Pairs<'_> {
    /// Offers each new item that has no origin yet to `choose`.
    fn pass(&mut self, choose: impl Fn(&Self, usize) -> Option<usize>) {
        for at in 0..self.new.len() {
            if self.origins[at].is_none()
                && let Some(origin) = choose(self, at).filter(|&origin| !self.taken[origin])
            {
                (self.origins[at], self.taken[origin]) = (Some(origin), true);
            }
        }
    }

    fn by_key(&mut self, key: fn(&str) -> Option<(usize, &str)>) {
        let mut index: Vec<_> =
            self.free().filter_map(|origin| Some((key(self.old[origin])?, origin))).collect();
        index.sort_unstable();
        self.pass(|pairs, at| {
            let key = key(pairs.new[at])?;
            let from = index.partition_point(|entry| entry.0 < key);
            let alike = index[from..].iter().take_while(|entry| entry.0 == key);
            pairs.best(at, alike.map(|entry| entry.1).filter(|&origin| !pairs.taken[origin]))
        });
    }

    fn free(&self) -> impl Iterator<Item = usize> {
        (0..self.old.len()).filter(|&origin| !self.taken[origin])
    }

    /// The candidate that agrees on most fields; among equals the one in place, or else the first.
    fn best(&self, at: usize, candidates: impl Iterator<Item = usize>) -> Option<usize> {
        let score = |origin: usize| agreement(self.old[origin], self.new[at], None).0;
        candidates
            .take(CANDIDATES)
            .max_by_key(|&origin| (score(origin), origin == at, usize::MAX - origin))
    }

    /// An item that gained or lost the field that names it, as a port does with its `name`.
    fn named_otherwise(&self, at: usize) -> Option<usize> {
        let ours = name(self.new[at])?;
        let has = |item, (field, value): (usize, &str)| {
            text::members(item).any(|(key, held)| key == NAMES[field] && text::same(held, value))
        };
        let alike = self.free().take(CANDIDATES).filter(|&origin| match name(self.old[origin]) {
            Some(theirs) if theirs.0 > ours.0 => has(self.new[at], theirs),
            Some(theirs) if theirs.0 < ours.0 => has(self.old[origin], ours),
            _ => false,
        });
        self.best(at, alike)
    }

    /// The item in the same spot, if most of it but its name is unchanged.
    fn renamed(&self, at: usize) -> Option<usize> {
        let follows = at
            .checked_sub(1)
            .and_then(|previous| self.origins[previous])
            .map_or(at, |origin| origin + 1);
        [follows, at].into_iter().find(|&origin| {
            let was = self.old.get(origin).filter(|_| !self.taken[origin]);
            was.and_then(|was| name(was).or(name(self.new[at])).map(|name| (was, name.0)))
                .is_some_and(|(was, name)| {
                    let (agreed, fields) = agreement(was, self.new[at], Some(NAMES[name]));
                    agreed == fields || agreed * 2 > fields
                })
        })
    }

    /// Among items without a name, one that agrees on at least half of the fields.
    fn most_alike(&self, at: usize) -> Option<usize> {
        if is_named(self.new[at]) {
            return None;
        }
        self.best(at, self.free().filter(|&origin| !is_named(self.old[origin]))).filter(|&origin| {
            let (agreed, fields) = agreement(self.old[origin], self.new[at], None);
            agreed > 0 && agreed * 2 >= fields
        })
    }
}
