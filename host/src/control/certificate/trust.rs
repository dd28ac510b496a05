//! Which CAs every API server can be taken to trust by now.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use super::identity::Ca;

pub(in crate::control) struct Trust {
    settle: Duration,
    /// Each CA that every bundle holds, and from when it counts. `None` before the first reading.
    published: Option<BTreeMap<Ca, Instant>>,
}

impl Trust {
    pub fn new(settle: Duration) -> Self {
        Self { settle, published: None }
    }

    /// The CAs that all of `bundles` have held for the settle time, or since the first reading.
    /// With nothing registered no call can fail, so all that are `wanted` count at once.
    pub fn observe(&mut self, now: Instant, wanted: &[Ca], bundles: &[Vec<Ca>]) -> BTreeSet<Ca> {
        let before = self.published.take().filter(|_| !bundles.is_empty());
        let counts_from = |ca| match &before {
            Some(before) => before.get(ca).copied().unwrap_or(now + self.settle),
            None => now,
        };
        let published = (bundles.first().map_or(wanted, Vec::as_slice).iter())
            .filter(|ca| bundles.iter().all(|bundle| bundle.contains(ca)))
            .map(|ca| (ca.clone(), counts_from(ca)));
        let published = self.published.insert(published.collect());
        published.iter().filter(|(_, from)| **from <= now).map(|(ca, _)| ca.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::{super::issue::samples::pair, *};

    #[test]
    fn a_ca_is_trusted_once_every_bundle_has_held_it_for_the_settle_time() {
        let (old, both) = {
            let old = pair().signer;
            (vec![old.clone()], vec![old, pair().signer])
        };
        let (mut trust, start) = (Trust::new(Duration::from_secs(10)), Instant::now());
        let mut at = |seconds, bundles: [&Vec<Ca>; 2]| {
            let now = start + Duration::from_secs(seconds);
            trust.observe(now, &both, &bundles.map(Clone::clone)).len()
        };
        assert_eq!(at(0, [&old, &old]), 1);
        assert_eq!(at(20, [&both, &old]), 1);
        assert_eq!(at(22, [&both, &both]), 1);
        assert_eq!(at(31, [&both, &both]), 1);
        assert_eq!(at(32, [&both, &both]), 2);
    }
}
