//! A summary of what changed, which spares the rules across fields that it cannot have broken.

use crate::{
    guard::view::View,
    json::{Kind, Node},
};

/// Past this many, asking costs about as much as running the rules.
const KEYS: usize = 24;

pub(in crate::guard) enum Changes<'a> {
    /// Only plain values were set, and these are the keys on the way to them.
    Under(Vec<&'a str>),
    /// A map, a list or an item came, went or moved.
    Structure,
}

impl<'a> Changes<'a> {
    pub fn of(object: View<'a>) -> Self {
        let mut keys = Vec::with_capacity(8);
        if collect(object, &mut keys) { Self::Under(keys) } else { Self::Structure }
    }

    /// Whether anything at or beneath a key of one of these names may have changed.
    pub fn reach(&self, names: &[&str]) -> bool {
        match self {
            Self::Under(keys) => keys.iter().any(|key| names.contains(key)),
            Self::Structure => true,
        }
    }
}

/// False if the structure changed.
fn collect<'a>(value: View<'a>, keys: &mut Vec<&'a str>) -> bool {
    let Some(origin) = value.origin() else { return !value.is_container() && !value.is_null() };
    match value.kind() {
        _ if !value.is_changed() => true,
        Kind::List => {
            let same_items = value
                .items()
                .map(|item| item.origin().map(Node::id))
                .eq(origin.items().map(|item| Some(item.id())));
            same_items && value.items().all(|item| collect(item, keys))
        }
        _ => value.edits().all(|(key, value)| {
            if !keys.contains(&key) {
                keys.push(key);
            }
            keys.len() <= KEYS && value.is_some_and(|value| collect(value, keys))
        }),
    }
}
