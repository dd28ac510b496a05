//! Which schemas are wanted and which are held, within a bound on memory. No I/O.

use std::{
    collections::HashMap,
    fmt,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use wadmit_core::schema::Schema;
use wadmit_memory::{Charge, Purpose, budget};

/// Requests choose the names, so there is a limit to how many wait and how long each is.
const WANTED: usize = 2048;
const NAME_BYTES: usize = 512;

pub(super) type Kinds = HashMap<String, Arc<Schema>>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct GroupVersion {
    pub group: String,
    pub version: String,
}

impl GroupVersion {
    pub fn new(group: &str, version: &str) -> Self {
        Self { group: group.into(), version: version.into() }
    }

    /// From `api/v1` or `apis/apps/v1`.
    pub fn from_path(path: &str) -> Option<Self> {
        match Vec::from_iter(path.split('/'))[..] {
            ["api", version] => Some(Self::new("", version)),
            ["apis", group, version] => Some(Self::new(group, version)),
            _ => None,
        }
    }
}

impl fmt::Display for GroupVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.group.is_empty() { "" } else { "/" };
        write!(f, "{}{slash}{}", self.group, self.version)
    }
}

pub(super) struct SchemaCache {
    slots: HashMap<GroupVersion, Slot>,
    /// Wanted as soon as they are published. A version may be `*`.
    patterns: Vec<GroupVersion>,
    /// The patterns have been held against what is published.
    is_reconciled: bool,
    capacity: usize,
    /// Counts up with each reconciliation, which is fine enough to tell what is least used.
    round: u64,
}

enum Slot {
    Wanted,
    Held(Held),
    /// Made room for another. Only a request brings it back, or warming would undo that at once.
    Evicted,
}

struct Held {
    url: String,
    kinds: Kinds,
    memory: Charge,
    used: AtomicU64,
}

impl SchemaCache {
    pub fn new(capacity: usize) -> Self {
        Self {
            slots: HashMap::new(),
            patterns: Vec::new(),
            is_reconciled: true,
            capacity,
            round: 0,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.slots.is_empty() && self.patterns.is_empty()
    }

    pub fn get(&self, group: &str, version: &str) -> Option<&Kinds> {
        let Slot::Held(held) = self.slots.get(&GroupVersion::new(group, version))? else {
            return None;
        };
        held.used.store(self.round, Relaxed);
        Some(&held.kinds)
    }

    /// Whether it was not wanted or held already.
    pub fn want(&mut self, group: &str, version: &str) -> bool {
        let name = GroupVersion::new(group, version);
        let is_new = match self.slots.get(&name) {
            None => self.slots.len() < WANTED && group.len() + version.len() <= NAME_BYTES,
            Some(slot) => matches!(slot, Slot::Evicted),
        };
        if is_new {
            self.slots.insert(name, Slot::Wanted);
        }
        is_new
    }

    pub fn warm(&mut self, patterns: Vec<GroupVersion>) {
        self.is_reconciled &= patterns == self.patterns;
        self.patterns = patterns;
    }

    /// What is warmed and not here: the patterns themselves, until it is known what they match.
    pub fn missing(&self) -> Vec<&GroupVersion> {
        if !self.is_reconciled {
            return self.patterns.iter().collect();
        }
        let wanted = self.slots.iter().filter(|(_, slot)| matches!(slot, Slot::Wanted));
        wanted.map(|(name, _)| name).filter(|name| self.is_warmed(name)).collect()
    }

    fn is_warmed(&self, name: &GroupVersion) -> bool {
        self.patterns.iter().any(|pattern| {
            (pattern.group == "*" || pattern.group == name.group)
                && (pattern.version == "*" || pattern.version == name.version)
        })
    }

    /// Drops what is no longer `published` under its URL, and says what to fetch from where.
    pub fn reconcile(
        &mut self,
        published: &HashMap<GroupVersion, String>,
    ) -> Vec<(GroupVersion, String)> {
        (self.round, self.is_reconciled) = (self.round + 1, true);
        self.slots.retain(|name, _| published.contains_key(name));
        let mut due = Vec::new();
        for (name, url) in published {
            let is_due = match self.slots.get(name) {
                None => self.is_warmed(name),
                Some(Slot::Wanted) => true,
                Some(Slot::Held(held)) => held.url != *url,
                Some(Slot::Evicted) => false,
            };
            if is_due {
                self.slots.insert(name.clone(), Slot::Wanted);
                due.push((name.clone(), url.clone()));
            }
        }
        // The core group first: an aggregated API can be slow to answer.
        due.sort_by_key(|(name, _)| name.group.len());
        due
    }

    /// False if `kinds` alone are too large. They are then held as empty, so as not to be refetched.
    pub fn put(&mut self, name: &GroupVersion, url: String, kinds: Kinds) -> bool {
        let bytes: usize = kinds.values().map(|schema| schema.bytes()).sum();
        let fits = bytes <= self.capacity;
        let (kinds, bytes) = if fits { (kinds, bytes) } else { Default::default() };
        while self.held().map(|(_, held)| held.memory.bytes()).sum::<usize>() + bytes
            > self.capacity
            && let Some((idlest, _)) = self.held().min_by_key(|(_, held)| held.used.load(Relaxed))
        {
            self.slots.insert(idlest.clone(), Slot::Evicted);
        }
        let used = AtomicU64::new(self.round);
        let mut memory = budget().charge(Purpose::Caches);
        memory.set(bytes);
        self.slots.insert(name.clone(), Slot::Held(Held { url, kinds, memory, used }));
        fits
    }

    /// Stops answering from what is held, until it has been fetched again.
    pub fn invalidate(&mut self) {
        for slot in self.slots.values_mut().filter(|slot| matches!(slot, Slot::Held(_))) {
            *slot = Slot::Wanted;
        }
    }

    fn held(&self) -> impl Iterator<Item = (&GroupVersion, &Held)> {
        self.slots.iter().filter_map(|(name, slot)| match slot {
            Slot::Held(held) => Some((name, held)),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use wadmit_core::{json::Document, schema::OpenApi};

    use super::*;

    fn widget() -> Schema {
        let names = serde_json::json!([{"group": "a", "version": "v1", "kind": "Widget"}]);
        let widget =
            serde_json::json!({"type": "object", "x-kubernetes-group-version-kind": names});
        let all = serde_json::json!({"components": {"schemas": {"Widget": widget}}});
        let document = Document::parse(all.to_string()).unwrap();
        OpenApi::new(document.root()).kinds("a", "v1").next().unwrap().1
    }

    fn kinds() -> Kinds {
        [("Widget".into(), Arc::new(widget()))].into()
    }

    fn published(groups: &[&str], hash: &str) -> HashMap<GroupVersion, String> {
        groups.iter().map(|group| (GroupVersion::new(group, "v1"), hash.into())).collect()
    }

    /// One round of the background task; gives the groups that it fetched.
    fn round(cache: &mut SchemaCache, published: &HashMap<GroupVersion, String>) -> Vec<String> {
        let due = cache.reconcile(published).into_iter();
        due.map(|(name, url)| (cache.put(&name, url, kinds()), name.group).1).collect()
    }

    #[test]
    fn only_what_is_wanted_or_warmed_is_fetched_and_only_once() {
        let (mut cache, all) = (SchemaCache::new(usize::MAX), published(&["a", "bb", "ccc"], "1"));
        cache.warm(vec![GroupVersion::new("a", "*"), GroupVersion::new("ccc", "v2")]);
        assert!(cache.want("bb", "v1") && !cache.want("bb", "v1"));
        assert_eq!(round(&mut cache, &all), ["a", "bb"]);
        assert!(round(&mut cache, &all).is_empty());
    }

    #[test]
    fn only_what_is_warmed_and_published_is_missing_until_it_is_fetched() {
        let (mut cache, all) = (SchemaCache::new(usize::MAX), published(&["a", "bb"], "1"));
        let missing =
            |cache: &SchemaCache| Vec::from_iter(cache.missing().iter().map(|it| it.to_string()));
        cache.warm(vec![GroupVersion::new("a", "*"), GroupVersion::new("absent", "v1")]);
        cache.want("bb", "v1");
        assert_eq!(missing(&cache), ["a/*", "absent/v1"]);
        cache.reconcile(&all);
        assert_eq!(missing(&cache), ["a/v1"]);
        round(&mut cache, &all);
        assert_eq!(missing(&cache), [""; 0]);
    }

    #[test]
    fn a_changed_or_unconfirmed_schema_stops_answering_before_it_is_fetched_again() {
        let mut cache = SchemaCache::new(usize::MAX);
        cache.want("a", "v1");
        round(&mut cache, &published(&["a"], "1"));
        assert_eq!(cache.reconcile(&published(&["a"], "2")).len(), 1);
        assert!(cache.get("a", "v1").is_none());

        round(&mut cache, &published(&["a"], "2"));
        assert!(cache.get("a", "v1").is_some());
        cache.invalidate();
        assert!(cache.get("a", "v1").is_none());
        assert_eq!(round(&mut cache, &published(&["a"], "2")), ["a"]);
    }

    #[test]
    fn the_least_used_makes_room_and_comes_back_only_for_a_request() {
        let (mut cache, all) =
            (SchemaCache::new(2 * widget().bytes()), published(&["a", "bb", "c"], "1"));
        cache.warm(vec![GroupVersion::new("a", "v1"), GroupVersion::new("bb", "v1")]);
        round(&mut cache, &all);
        round(&mut cache, &all);
        assert!(cache.get("a", "v1").is_some() && cache.get("bb", "v2").is_none());
        cache.want("c", "v1");
        assert_eq!(round(&mut cache, &all), ["c"]);
        assert!(cache.get("a", "v1").is_some() && cache.get("bb", "v1").is_none());
        assert!(round(&mut cache, &all).is_empty());
        assert!(cache.want("bb", "v1"));
        assert_eq!(round(&mut cache, &all), ["bb"]);
    }

    #[test]
    fn a_document_beyond_the_whole_bound_is_not_kept_or_fetched_again() {
        for (capacity, kept) in [(widget().bytes(), 1), (widget().bytes() - 1, 0)] {
            let (mut cache, all) = (SchemaCache::new(capacity), published(&["a"], "1"));
            cache.want("a", "v1");
            round(&mut cache, &all);
            assert_eq!(cache.get("a", "v1").map(Kinds::len), Some(kept));
            assert!(round(&mut cache, &all).is_empty());
        }
    }

    #[test]
    fn made_up_groups_take_bounded_room_and_are_forgotten() {
        let mut cache = SchemaCache::new(usize::MAX);
        assert!(!cache.want(&"g".repeat(NAME_BYTES), "v1"));
        let taken = (0..2 * WANTED).filter(|group| cache.want(&group.to_string(), "v1")).count();
        assert_eq!(taken, WANTED);
        assert!(round(&mut cache, &published(&["a"], "1")).is_empty());
        assert!(cache.is_idle());
    }
}
