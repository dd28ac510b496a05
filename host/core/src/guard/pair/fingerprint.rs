//! Hashes that are equal for values that mean the same.
//!
//! They are seeded afresh and never leave the host, so a plugin cannot aim for a collision.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::RandomState;

use crate::{
    guard::{tree::Map, view::View},
    json::Kind,
};

/// Shorter text is hashed again sooner than it is looked up.
const REMEMBER_FROM_BYTES: usize = 64;

/// Remembers its results, because lists within lists ask about the same values at every level.
#[derive(Default)]
pub(in crate::guard) struct Fingerprints {
    state: RandomState,
    by_address: Map<usize, u64>,
}

impl Fingerprints {
    pub fn hash(&self, value: impl Hash) -> u64 {
        self.state.hash_one(value)
    }

    pub fn of_text(&self, text: &str) -> u64 {
        self.hash(('"', text))
    }

    pub fn of(&mut self, value: View<'_>) -> u64 {
        let node = match value {
            View::Given(node) | View::Fresh(node) => node,
            View::Open(tree) => {
                if tree.fingerprint.get() == 0 {
                    tree.fingerprint.set(self.of_children(value));
                }
                return tree.fingerprint.get();
            }
        };
        if !value.is_container() {
            return node.as_str().map_or_else(|| self.hash(node.raw()), |text| self.of_text(&text));
        }
        if node.raw().len() < REMEMBER_FROM_BYTES {
            return self.of_children(value);
        }
        let address = node.raw().as_ptr().addr();
        if let Some(known) = self.by_address.get(&address) {
            return *known;
        }
        let fingerprint = self.of_children(value);
        self.by_address.insert(address, fingerprint);
        fingerprint
    }

    fn of_children(&mut self, value: View<'_>) -> u64 {
        let mut sum = u64::from(value.kind() == Kind::List);
        for item in value.items() {
            let item = self.of(item);
            sum = self.hash((sum, item));
        }
        // Adding ignores the order of the keys.
        for (key, child) in value.entries() {
            let child = self.of(child);
            sum = sum.wrapping_add(self.hash((&*key, child)));
        }
        self.hash(sum)
    }
}
