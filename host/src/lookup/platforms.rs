//! Which platforms a selector's nodes have, without a walk over all nodes for each pod.

use std::{
    collections::{BTreeMap, HashMap},
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

use parking_lot::Mutex;
use wadmit_core::{lookup::Object, selector::Selector};

/// Selectors come from tenants' pods, so only so many of them, of only such a size, are remembered.
const REMEMBERED: usize = 256;
const REMEMBERED_TEXT_BYTES: usize = 1024;

#[derive(Default)]
pub(super) struct Platforms {
    groups: BTreeMap<Box<str>, Group>,
    hasher: RandomState,
    /// For the selectors that the index cannot narrow. Emptied when a node changes.
    answers: Mutex<HashMap<String, Vec<Box<str>>>>,
}

/// The nodes of one platform.
#[derive(Default)]
struct Group {
    all: Vec<Arc<Object>>,
    /// By the hash of a label's key and value. A collision only adds candidates.
    with_label: HashMap<u64, Vec<Arc<Object>>>,
}

impl Platforms {
    pub fn insert(&mut self, node: &Arc<Object>) {
        let Some(platform) = &node.platform else { return };
        self.answers.get_mut().clear();
        let group = self.groups.entry(platform.clone()).or_default();
        group.all.push(node.clone());
        for label in node.labels() {
            let nodes = group.with_label.entry(self.hasher.hash_one(label));
            // Most distinct labels, such as the host name, are on one node only.
            nodes.or_insert_with(|| Vec::with_capacity(1)).push(node.clone());
        }
    }

    pub fn remove(&mut self, node: &Arc<Object>) {
        let Some(platform) = &node.platform else { return };
        let Some(group) = self.groups.get_mut(platform) else { return };
        self.answers.get_mut().clear();
        let is_emptied = |nodes: &mut Vec<Arc<Object>>| {
            nodes.retain(|each| !Arc::ptr_eq(each, node));
            nodes.is_empty()
        };
        for label in node.labels().map(|label| self.hasher.hash_one(label)) {
            if group.with_label.get_mut(&label).is_some_and(is_emptied) {
                group.with_label.remove(&label);
            }
        }
        if is_emptied(&mut group.all) {
            self.groups.remove(platform);
        }
    }

    /// Sorted and distinct.
    pub fn matching(&self, selector: &Selector) -> Vec<Box<str>> {
        let text = selector.to_string();
        if let Some(known) = self.answers.lock().get(&text) {
            return known.clone();
        }
        let matching = self.groups.iter().filter(|(_, group)| {
            self.candidates(group, selector).iter().any(|node| node.matches(selector))
        });
        let platforms: Vec<_> = matching.map(|(platform, _)| platform.clone()).collect();
        if text.len() <= REMEMBERED_TEXT_BYTES {
            let mut answers = self.answers.lock();
            if answers.len() >= REMEMBERED {
                answers.clear();
            }
            answers.insert(text, platforms.clone());
        }
        platforms
    }

    /// The nodes that carry the selector's rarest label.
    fn candidates<'a>(&self, group: &'a Group, selector: &Selector) -> &'a [Arc<Object>] {
        let carrying = selector.required_labels().map(|label| {
            group.with_label.get(&self.hasher.hash_one(label)).map_or(&[][..], Vec::as_slice)
        });
        carrying.min_by_key(|nodes| nodes.len()).unwrap_or(&group.all)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use wadmit_core::lookup::CacheSpec;

    use super::*;

    fn node(index: usize, arch: &str) -> Arc<Object> {
        let name = format!("n{index}");
        let labels = json!({"kubernetes.io/arch": arch, "host": name, "pool": "a"});
        let text = json!({"metadata": {"name": name, "labels": labels}}).to_string();
        Arc::new(CacheSpec::default().object(&text, "v1", "Node").unwrap())
    }

    #[test]
    fn a_selector_looks_only_at_the_nodes_with_its_rarest_label() {
        let mut platforms = Platforms::default();
        (0..100).for_each(|index| platforms.insert(&node(index, "amd64")));
        let candidates = |selector| {
            let selector = Selector::parse(selector).unwrap();
            platforms.candidates(&platforms.groups["linux/amd64"], &selector).len()
        };
        assert_eq!(candidates("pool=a,host=n7"), 1);
        assert_eq!(candidates("pool=b"), 0);
    }

    #[test]
    fn remembered_answers_follow_nodes_that_come_and_go() {
        let (mut platforms, arm) = (Platforms::default(), node(1, "arm64"));
        let pool = Selector::parse("pool=a").unwrap();
        platforms.insert(&node(0, "amd64"));
        assert_eq!(platforms.matching(&pool).join(" "), "linux/amd64");
        platforms.insert(&arm);
        assert_eq!(platforms.matching(&pool).join(" "), "linux/amd64 linux/arm64");
        platforms.remove(&arm);
        assert_eq!(platforms.matching(&pool).join(" "), "linux/amd64");
    }
}
