//! The objects of one watched resource, in order of namespace and name.

use std::{collections::BTreeMap, sync::Arc};

use wadmit_core::lookup::{CacheSpec, Condition, Object};

use super::{index::Index, platforms::Platforms};

#[derive(Default)]
pub(super) struct Store {
    namespaces: BTreeMap<Box<str>, BTreeMap<Box<str>, Arc<Object>>>,
    pub platforms: Platforms,
    index: Index,
    bytes: usize,
}

impl Store {
    pub fn new(spec: &CacheSpec) -> Self {
        Self { index: Index::new(spec), ..Self::default() }
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<&Arc<Object>> {
        self.namespaces.get(namespace)?.get(name)
    }

    /// The objects in one namespace, or in all.
    pub fn within(&self, namespace: Option<&str>) -> impl Iterator<Item = &Arc<Object>> {
        let one = namespace.and_then(|namespace| self.namespaces.get(namespace));
        let all = namespace.is_none().then(|| self.namespaces.values());
        one.into_iter().chain(all.into_iter().flatten()).flat_map(BTreeMap::values)
    }

    /// Among these are all objects of the namespace that meet the conditions.
    pub fn candidates(
        &self,
        namespace: Option<&str>,
        conditions: &[Condition],
    ) -> Vec<Arc<Object>> {
        let mut lists: Vec<_> =
            conditions.iter().filter_map(|each| self.index.find(each)).collect();
        // Going through them all in step finds the shortest, and takes no longer than that one.
        let mut within = self.within(namespace);
        let shortest = loop {
            let ended = lists.iter_mut().position(|list| list.next().is_none());
            if ended.is_some() || lists.is_empty() || within.next().is_none() {
                break ended;
            }
        };
        let mut lists = conditions.iter().filter_map(|each| self.index.find(each));
        let Some(list) = shortest.and_then(|at| lists.nth(at)) else {
            return self.within(namespace).cloned().collect();
        };
        let here = list.filter(|each| namespace.is_none_or(|it| it == &*each.namespace));
        let mut found: Vec<_> = here.cloned().collect();
        // An object may have several of the values.
        found.sort_unstable_by_key(Arc::as_ptr);
        found.dedup_by(|a, b| Arc::ptr_eq(a, b));
        found
    }

    pub fn insert(&mut self, object: Arc<Object>) {
        // Most node events are heartbeats, which change nothing that is kept.
        if self.same_as(&object).is_some() {
            return;
        }
        self.remove(&object);
        self.bytes += object.bytes();
        self.platforms.insert(&object);
        self.index.insert(&object);
        let names = self.namespaces.entry(object.namespace.clone()).or_default();
        names.insert(object.name.clone(), object);
    }

    /// Removes whatever has this object's namespace and name.
    pub fn remove(&mut self, object: &Object) {
        let Some(names) = self.namespaces.get_mut(&object.namespace) else { return };
        if let Some(old) = names.remove(&object.name) {
            self.bytes -= old.bytes();
            self.platforms.remove(&old);
            self.index.remove(&old);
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

#[cfg(test)]
mod tests {
    use serde_json::json;
    use wadmit_core::lookup::{Pointer, Query};

    use super::*;

    fn object(number: usize, hosts: &[&str]) -> Arc<Object> {
        let metadata =
            json!({"name": format!("o{number}"), "namespace": format!("n{}", number / 10)});
        let text = json!({"metadata": metadata, "class": "all", "hosts": hosts}).to_string();
        Arc::new(spec().object(&text, "v1", "Thing").unwrap())
    }

    fn spec() -> CacheSpec {
        let mut spec = CacheSpec::default();
        spec.index.extend(["/hosts/*", "/class"].map(|text| Pointer::parse(text).unwrap()));
        spec
    }

    #[test]
    fn a_query_reads_only_its_rarest_indexed_value_or_its_namespace() {
        let mut store = Store::new(&spec());
        (0..1000).for_each(|at| store.insert(object(at, &[&format!("a{at}"), &format!("b{at}")])));
        for (namespace, conditions, read) in [
            (None, json!({"/hosts/*": ["a7", "b7", "a8", "none"]}), 2),
            (None, json!({"/kind": ["Thing"], "/class": ["all"], "/hosts/*": ["a7"]}), 1),
            (None, json!({"/hosts/*": []}), 0),
            (Some("n1"), json!({"/hosts/*": ["a7", "a17"]}), 1),
            (Some("n1"), json!({"/class": ["all"]}), 10),
            (None, json!({"/hosts/0": ["a7"]}), 1000),
        ] {
            let query = json!({"resource": "things", "where": conditions}).to_string();
            let Ok(Query::List { filter, .. }) = Query::parse(query.as_bytes()) else { panic!() };
            assert_eq!(store.candidates(namespace, filter.conditions()).len(), read, "{query}");
        }
    }

    #[test]
    fn the_index_counts_in_the_size_and_keeps_nothing_that_has_gone() {
        let (mut store, first, second) =
            (Store::new(&spec()), object(1, &["a", "a", "b"]), object(1, &["c"]));
        store.insert(first.clone());
        let unindexed = CacheSpec::default().object(&first.json, "v1", "Thing").unwrap();
        assert!(store.bytes() > unindexed.bytes());
        store.insert(second.clone());
        assert_eq!(Arc::strong_count(&first), 1);
        store.remove(&first);
        assert_eq!((store.bytes(), Arc::strong_count(&second)), (0, 1));
    }
}
