//! Things that plugins share for as long as any of them uses one.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

pub(super) struct WeakMap<K, V>(Mutex<HashMap<K, Weak<V>>>);

impl<K: Eq + Hash, V> WeakMap<K, V> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn get_or(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        let mut all = self.0.lock();
        all.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            all.retain(|_, value| value.strong_count() > 0);
            let value = Arc::new(make());
            all.insert(key, Arc::downgrade(&value));
            value
        })
    }

    pub fn in_use(&self) -> Vec<Arc<V>> {
        self.0.lock().values().filter_map(Weak::upgrade).collect()
    }
}
