//! How alike two items are, for lists whose items have no identity.

use std::{cmp::Reverse, collections::BTreeMap};

use super::fingerprint::Fingerprints;
use crate::{
    guard::{tree::Map, view::View},
    json::Kind,
};

/// Whatever lies deeper counts as one value, or nested lists would be read once for each level.
const DEPTH: usize = 5;

/// How much it says about two items that they differ in a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Weight {
    Quantity,
    Text,
    Name,
}

/// One value in an item. Its place leaves out list indices, so that inserting shifts nothing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Feature {
    place: u64,
    value: u64,
    weight: Weight,
}

/// Sorted.
pub(super) struct Features(Vec<Feature>);

impl Features {
    pub fn of(item: View<'_>, fingerprints: &mut Fingerprints) -> Self {
        let mut features = Self(Vec::new());
        features.gather(item, 0, false, 0, fingerprints);
        features.0.sort_unstable();
        features
    }

    fn gather(
        &mut self,
        value: View<'_>,
        place: u64,
        names: bool,
        depth: usize,
        prints: &mut Fingerprints,
    ) {
        if value.is_container() && depth < DEPTH {
            for item in value.items() {
                self.gather(item, prints.hash(place), false, depth + 1, prints);
            }
            for (key, child) in value.entries() {
                let names = matches!(&*key, "name" | "key");
                self.gather(child, prints.hash((place, &*key)), names, depth + 1, prints);
            }
        } else if !value.is_null() {
            let weight = match value.kind() {
                Kind::Number | Kind::Bool => Weight::Quantity,
                _ if names => Weight::Name,
                _ => Weight::Text,
            };
            self.0.push(Feature { place, value: prints.of(value), weight });
        }
    }

    /// Takes time in line with `new` alone: many new items may be compared with one huge old one.
    pub fn compare(&self, new: &Self) -> Likeness {
        let mut likeness = Likeness::default();
        for here in new.0.chunk_by(|a, b| a.place == b.place) {
            let old = &self.0[self.0.partition_point(|f| f.place < here[0].place)..];
            let old = &old[..old.partition_point(|f| f.place == here[0].place)];
            let count =
                |f: &Feature| old.partition_point(|o| o <= f) - old.partition_point(|o| o < f);
            let same: usize =
                here.chunk_by(|a, b| a == b).map(|run| run.len().min(count(&run[0]))).sum();
            let changed = old.len().min(here.len()) - same;
            likeness.same += same;
            likeness.changed += changed;
            if changed > 0 {
                likeness.gravest = likeness.gravest.max(Some(here[0].weight));
            }
        }
        likeness.lost = self.0.len() - likeness.same - likeness.changed;
        likeness.gained = new.0.len() - likeness.same - likeness.changed;
        likeness
    }
}

/// What became of an old item's values in a new one.
#[derive(Default)]
pub(super) struct Likeness {
    same: usize,
    changed: usize,
    lost: usize,
    gained: usize,
    /// Of the changes.
    gravest: Option<Weight>,
}

impl Likeness {
    pub fn loses_nothing(&self) -> bool {
        self.lost == 0
    }

    /// Most of what both have is the same, and no name in it differs.
    pub fn is_copy(&self) -> bool {
        self.same > 2 * self.changed && self.gravest < Some(Weight::Name)
    }

    /// Alike enough to be one item. It takes more if pairing them would carry fields over.
    pub fn is_akin(&self) -> bool {
        let doubtful = self.lost > 0 && self.gravest == Some(Weight::Text);
        self.same > 0
            && self.same >= self.changed + usize::from(doubtful)
            && self.gravest < Some(Weight::Name)
    }

    /// For an item that stands where the old one stood.
    pub fn may_replace(&self) -> bool {
        let only_loses = self.changed + self.gained == 0;
        only_loses || self.is_akin() || (self.loses_nothing() && self.gravest < Some(Weight::Name))
    }

    /// Lower is more alike.
    pub fn rank(&self) -> (Reverse<usize>, usize) {
        (Reverse(self.same), self.changed)
    }
}

/// For each value, the one given item that has it; `None` if several do.
pub(super) struct Owners(Map<Feature, Option<usize>>);

impl Owners {
    pub fn of(given: &[Features]) -> Self {
        let mut owners = Map::default();
        for (index, features) in given.iter().enumerate() {
            for feature in &features.0 {
                let owner = owners.entry(*feature).or_insert(Some(index));
                *owner = owner.filter(|owner| *owner == index);
            }
        }
        Self(owners)
    }

    /// The free item that owns most of `features`.
    pub fn likeliest(&self, features: &Features, is_free: impl Fn(usize) -> bool) -> Option<usize> {
        let mut votes = BTreeMap::<usize, usize>::new();
        let owners = features.0.iter().filter_map(|feature| *self.0.get(feature)?);
        owners
            .filter(|owner| is_free(*owner))
            .for_each(|owner| *votes.entry(owner).or_default() += 1);
        votes.into_iter().min_by_key(|(_, votes)| Reverse(*votes)).map(|(owner, _)| owner)
    }
}
