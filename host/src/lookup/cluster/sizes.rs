//! What a resource that is over its bound would take, so that its cache returns when it fits again.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
};

use wadmit_core::lookup::Object;

use crate::lookup::store::Store;

/// One entry, in a table that has just doubled.
const ENTRY_BYTES: usize = 40;

#[derive(Default)]
pub(super) struct Sizes {
    /// By a hash of namespace and name. A collision only brings a list forward.
    each: HashMap<u64, usize>,
    hasher: RandomState,
    total: usize,
}

impl Sizes {
    pub fn of(store: &Store) -> Self {
        let mut sizes = Self::default();
        store.within(None).for_each(|object| sizes.insert(object));
        // Whatever the store counts besides its objects.
        Self { total: store.bytes().max(sizes.total), ..sizes }
    }

    pub fn insert(&mut self, object: &Object) {
        self.total += object.bytes();
        self.total -= self.each.insert(self.key(object), object.bytes()).unwrap_or(0);
    }

    pub fn remove(&mut self, object: &Object) {
        self.total -= self.each.remove(&self.key(object)).unwrap_or(0);
    }

    /// What a cache of the objects would take.
    pub fn total(&self) -> usize {
        self.total
    }

    /// What this takes itself.
    pub fn bytes(&self) -> usize {
        self.each.len() * ENTRY_BYTES
    }

    fn key(&self, object: &Object) -> u64 {
        self.hasher.hash_one((&object.namespace, &object.name))
    }
}
