//! Working out which item of the plugin's list is which item of the given one.
//!
//! Each step pairs what the steps before it left over, in time that is in line with the lists.

mod fingerprint;
mod identity;
mod likeness;

pub(super) use fingerprint::Fingerprints;
pub(super) use identity::Identity;
use identity::NAME;
use likeness::Features;

use super::{
    tree::{Map, Set, Tree},
    view::View,
};
use crate::json::Node;

/// How far past inserted items a diff looks for one that was renamed.
const LOOK_AHEAD: usize = 16;

pub(super) struct Pairing<'p, 'a> {
    given: &'p [Node<'a>],
    wanted: &'p [Tree<'a>],
    fingerprints: &'p mut Fingerprints,
    /// For each wanted item, the given item that it was written over or is an edit of.
    places: Vec<Option<usize>>,
    /// For each wanted item, its given item.
    pairs: Vec<Option<usize>>,
    taken: Vec<bool>,
}

impl<'p, 'a> Pairing<'p, 'a> {
    /// Starts with the items that no operation touched.
    pub fn new(
        given: &'p [Node<'a>],
        wanted: &'p [Tree<'a>],
        fingerprints: &'p mut Fingerprints,
    ) -> Self {
        let place =
            |item: &Tree<'_>| given.binary_search_by_key(&item.origin?.id(), |n| n.id()).ok();
        let places = wanted.iter().map(place).collect();
        let (pairs, taken) = (vec![None; wanted.len()], vec![false; given.len()]);
        let mut pairing = Self { given, wanted, fingerprints, places, pairs, taken };
        pairing.by_place_if(|this, new, _| !this.wanted[new].view().is_changed());
        pairing
    }

    /// For each wanted item, the index of its given item.
    pub fn finish(self) -> Vec<Option<usize>> {
        self.pairs
    }

    pub fn unpaired_given(&self) -> Vec<usize> {
        (0..self.given.len()).filter(|old| !self.taken[*old]).collect()
    }

    fn unpaired_wanted(&self) -> Vec<usize> {
        (0..self.wanted.len()).filter(|new| self.pairs[*new].is_none()).collect()
    }

    fn is_done(&self) -> bool {
        self.taken.iter().all(|taken| *taken) || self.pairs.iter().all(Option::is_some)
    }

    fn join(&mut self, new: usize, old: usize) {
        if self.pairs[new].is_none() && !self.taken[old] {
            self.pairs[new] = Some(old);
            self.taken[old] = true;
        }
    }

    /// Pairs equal items.
    pub fn as_set(&mut self) {
        self.by_key(|fingerprints, item| Some(fingerprints.of(item)));
    }

    /// Pairs the items of a list of maps or lists. `in_place` and `lossy` are the list's own.
    pub fn follow(&mut self, identity: Option<&Identity<'_>>, in_place: bool, lossy: bool) {
        if in_place && !lossy && identity.is_none_or(|identity| self.keeps(identity)) {
            return self.by_place();
        }
        self.as_set();
        if identity.is_some_and(|identity| identity.name_first) && self.names_are_distinct() {
            self.by_key(|fingerprints, item| NAME.of(item, fingerprints));
        }
        for key in identity.into_iter().flat_map(Identity::keys) {
            self.by_key(|fingerprints, item| key.of(item, fingerprints));
        }
        // Items that nothing names: all if the list has no identity, else those that lost theirs.
        let mut nameless = vec![false; self.wanted.len()];
        for new in self.unpaired_wanted() {
            let key = identity.and_then(|identity| identity.keys().next());
            nameless[new] =
                key.and_then(|key| key.of(self.wanted[new].view(), self.fingerprints)).is_none();
        }
        self.by_likeness(in_place, |new| nameless[new]);
        // Renamed, or overwritten by something that is no item at all, such as null.
        self.by_place_if(|this, new, old| {
            let item = &this.wanted[new];
            item.is_in_place() || item.view().kind() != this.given[old].kind()
        });
        let may_replace = |this: &mut Self, new: usize, old| {
            nameless[new] && this.likeness(new, old).may_replace()
        };
        self.by_place_if(may_replace);
        if !in_place {
            for (news, olds) in self.gaps().into_iter().filter(|(a, b)| a.len() == b.len()) {
                for (new, old) in news.into_iter().zip(olds) {
                    if may_replace(self, new, old) {
                        self.join(new, old);
                    }
                }
            }
        }
    }

    /// Pairs more, for a diff that must not say `remove` of an item that was only renamed.
    pub fn sparing_removals(&mut self) {
        self.by_likeness(false, |_| true);
        let mut gaps = self.gaps();
        if !self.pairs.iter().flatten().is_sorted() {
            gaps.push((self.unpaired_wanted(), self.unpaired_given()));
        }
        for (mut news, mut olds) in gaps {
            news.retain(|new| self.pairs[*new].is_none());
            olds.retain(|old| !self.taken[*old]);
            let mut rest = news.as_slice();
            for old in olds {
                let mut ahead = rest.iter().take(LOOK_AHEAD);
                if let Some(at) = ahead.position(|new| self.likeness(*new, old).loses_nothing()) {
                    self.join(rest[at], old);
                    rest = &rest[at + 1..];
                } else if self.given.len() > LOOK_AHEAD {
                    // Or every further item would be compared with these same few.
                    rest = rest.get(1..).unwrap_or_default();
                }
            }
        }
    }

    fn names_are_distinct(&mut self) -> bool {
        let mut seen = Set::default();
        let mut names =
            self.given.iter().filter_map(|old| NAME.of(View::Given(*old), self.fingerprints));
        names.all(|name| seen.insert(name))
    }

    /// Whether every edited item still has the identity that it had, or else a name all its own.
    fn keeps(&mut self, identity: &Identity<'_>) -> bool {
        let Some(key) = identity.keys().next() else { return true };
        let mut distinct = None;
        self.unpaired_wanted().into_iter().all(|new| {
            self.places[new].is_none_or(|old| {
                let both = [View::Given(self.given[old]), self.wanted[new].view()];
                let [was, is] = both.map(|item| key.of(item, self.fingerprints));
                was == is || {
                    let [was, is] = both.map(|item| NAME.of(item, self.fingerprints));
                    was.is_some()
                        && was == is
                        && *distinct.get_or_insert_with(|| self.names_are_distinct())
                }
            })
        })
    }

    pub fn by_place(&mut self) {
        self.by_place_if(|_, _, _| true);
    }

    fn by_place_if(&mut self, accept: impl Fn(&mut Self, usize, usize) -> bool) {
        for new in 0..self.wanted.len() {
            let old = self.places[new].filter(|old| self.pairs[new].is_none() && !self.taken[*old]);
            if let Some(old) = old.filter(|old| accept(self, new, *old)) {
                self.join(new, old);
            }
        }
    }

    /// Of items that share a key, each takes the one whose place it has, and the rest go in order.
    fn by_key(&mut self, key: impl Fn(&mut Fingerprints, View<'_>) -> Option<u64>) {
        if self.is_done() {
            return;
        }
        let mut old_keys = vec![None; self.given.len()];
        for old in self.unpaired_given() {
            old_keys[old] = key(self.fingerprints, View::Given(self.given[old]));
        }
        let mut new_keys = vec![None; self.wanted.len()];
        for new in self.unpaired_wanted() {
            new_keys[new] = key(self.fingerprints, self.wanted[new].view());
        }
        self.by_place_if(|_, new, old| new_keys[new].is_some() && new_keys[new] == old_keys[old]);

        let mut waiting: Map<u64, Vec<usize>> = Map::default();
        for old in self.unpaired_given().into_iter().rev() {
            if let Some(key) = old_keys[old] {
                waiting.entry(key).or_default().push(old);
            }
        }
        for new in self.unpaired_wanted() {
            if let Some(old) = new_keys[new].and_then(|key| waiting.get_mut(&key)?.pop()) {
                self.join(new, old);
            }
        }
    }

    fn likeness(&mut self, new: usize, old: usize) -> likeness::Likeness {
        let old = Features::of(View::Given(self.given[old]), self.fingerprints);
        old.compare(&Features::of(self.wanted[new].view(), self.fingerprints))
    }

    /// Pairs items by the values that only one given item has, the most alike first.
    fn by_likeness(&mut self, in_place: bool, is_eligible: impl Fn(usize) -> bool) {
        let mut eligible = self.unpaired_wanted();
        eligible.retain(|new| is_eligible(*new));
        if self.is_done() || eligible.is_empty() {
            return;
        }
        let given = self.given.iter().map(|old| Features::of(View::Given(*old), self.fingerprints));
        let given: Vec<_> = given.collect();
        let owners = likeness::Owners::of(&given);
        let mut candidates = Vec::new();
        for new in eligible {
            let features = Features::of(self.wanted[new].view(), self.fingerprints);
            let Some(old) = owners.likeliest(&features, |old| !self.taken[old]) else { continue };
            let likeness = given[old].compare(&features);
            // An item that an operation inserted is a new one unless it is plainly a copy.
            let inserted = in_place && self.places[new].is_none();
            let is_same = if inserted { likeness.is_copy() } else { likeness.is_akin() };
            if is_same {
                candidates.push((likeness.rank(), self.places[new] != Some(old), new, old));
            }
        }
        candidates.sort_unstable();
        candidates.into_iter().for_each(|(_, _, new, old)| self.join(new, old));
    }

    /// The leftover wanted and given items that follow the same paired item.
    fn gaps(&self) -> Vec<(Vec<usize>, Vec<usize>)> {
        let anchors = self.pairs.iter().enumerate();
        let starts = anchors.filter_map(|(new, old)| Some((new + 1, (*old)? + 1)));
        let gap = |(new, old): (usize, usize)| {
            let news = (new..self.pairs.len()).take_while(|new| self.pairs[*new].is_none());
            let olds = (old..self.taken.len()).take_while(|old| !self.taken[*old]);
            (Vec::from_iter(news), Vec::from_iter(olds))
        };
        std::iter::once((0, 0))
            .chain(starts)
            .map(gap)
            .filter(|(news, _)| !news.is_empty())
            .collect()
    }
}
