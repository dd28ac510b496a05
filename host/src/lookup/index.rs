//! Finding objects by the values at a grant's `index` pointers.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, RandomState},
    iter::once,
    sync::Arc,
};

use wadmit_core::lookup::{CacheSpec, Condition, Object, Pointer, Scalar};

/// Its memory is counted in each object's [`bytes`](Object::bytes).
#[derive(Default)]
pub(super) struct Index {
    pointers: Vec<Pointer>,
    hasher: RandomState,
    /// By the hash of a pointer and a value; a collision only adds candidates. The object's address
    /// follows, so that it is removed as quickly from a value that all objects have.
    entries: BTreeMap<(u64, usize), Arc<Object>>,
}

impl Index {
    pub fn new(spec: &CacheSpec) -> Self {
        Self { pointers: spec.index.iter().cloned().collect(), ..Self::default() }
    }

    pub fn insert(&mut self, object: &Arc<Object>) {
        self.entries.extend(self.keys(object).into_iter().map(|key| (key, object.clone())));
    }

    pub fn remove(&mut self, object: &Arc<Object>) {
        for key in self.keys(object) {
            self.entries.remove(&key);
        }
    }

    /// Every object that may meet the condition, some more than once. `None` if it is not indexed.
    pub fn find(&self, condition: &Condition) -> Option<impl Iterator<Item = &Arc<Object>>> {
        let at = self.pointers.iter().position(|pointer| *pointer == condition.pointer)?;
        let values = condition.values.iter().map(Some).chain(once(None));
        let hashes = values.map(move |value| self.hash(at, value));
        let entries = hashes.flat_map(|hash| self.entries.range((hash, 0)..=(hash, usize::MAX)));
        Some(entries.map(|(_, object)| object))
    }

    fn keys(&self, object: &Arc<Object>) -> Vec<(u64, usize)> {
        let mut keys = Vec::new();
        for (at, pointer) in self.pointers.iter().enumerate() {
            let mut add = |value: Option<&Scalar<'_>>| {
                keys.push((self.hash(at, value), Arc::as_ptr(object).addr()));
            };
            // An object that the pointer does not fit is a candidate for every value, so that the
            // query fails on it as it would without an index.
            if pointer.for_each(&object.json, |value| add(Some(&value))).is_err() {
                add(None);
            }
        }
        keys
    }

    fn hash(&self, pointer: usize, value: Option<&Scalar<'_>>) -> u64 {
        self.hasher.hash_one((pointer, value))
    }
}
