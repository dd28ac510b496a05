//! The objects of one watched resource, in order of namespace and name.

use std::{collections::BTreeMap, sync::Arc};

use wadmit_core::lookup::Object;

use super::platforms::Platforms;

#[derive(Default)]
pub(super) struct Store {
    namespaces: BTreeMap<Box<str>, BTreeMap<Box<str>, Arc<Object>>>,
    pub platforms: Platforms,
    bytes: usize,
}

impl Store {
    pub fn get(&self, namespace: &str, name: &str) -> Option<&Arc<Object>> {
        self.namespaces.get(namespace)?.get(name)
    }

    /// The objects in one namespace, or in all.
    pub fn within(&self, namespace: Option<&str>) -> impl Iterator<Item = &Arc<Object>> {
        let one = namespace.and_then(|namespace| self.namespaces.get(namespace));
        let all = namespace.is_none().then(|| self.namespaces.values());
        one.into_iter().chain(all.into_iter().flatten()).flat_map(BTreeMap::values)
    }

    pub fn insert(&mut self, object: Arc<Object>) {
        // Most node events are heartbeats, which change nothing that is kept.
        if self.same_as(&object).is_some() {
            return;
        }
        self.remove(&object);
        self.bytes += object.bytes();
        self.platforms.insert(&object);
        let names = self.namespaces.entry(object.namespace.clone()).or_default();
        names.insert(object.name.clone(), object);
    }

    /// Removes whatever has this object's namespace and name.
    pub fn remove(&mut self, object: &Object) {
        let Some(names) = self.namespaces.get_mut(&object.namespace) else { return };
        if let Some(old) = names.remove(&object.name) {
            self.bytes -= old.bytes();
            self.platforms.remove(&old);
        }
        if names.is_empty() {
            self.namespaces.remove(&object.namespace);
        }
    }

    /// The stored object, if it is equal to this one.
    pub fn same_as(&self, object: &Object) -> Option<&Arc<Object>> {
        self.get(&object.namespace, &object.name).filter(|stored| stored.json == object.json)
    }

    pub fn len(&self) -> usize {
        self.namespaces.values().map(BTreeMap::len).sum()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}
