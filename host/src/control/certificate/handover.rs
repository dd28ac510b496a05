//! One replica's side of a change of CA, whether it comes from the Secret or from files.
//!
//! The replica asks for the new CA to be published, serves the new certificate only once it has
//! been, and goes on asking for the old CA for the overlap, on behalf of peers that lag.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::identity::{Ca, Identity};

/// A certificate to serve, with the CAs to publish for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub identity: Identity,
    /// `None` for files that came with no CA.
    pub signer: Option<Ca>,
    pub cas: Vec<Ca>,
}

#[derive(Default)]
pub struct Handover {
    overlap: Duration,
    serving: Option<Candidate>,
    waiting: Option<Candidate>,
    /// With the moment each was last served.
    outgoing: BTreeMap<Ca, Instant>,
}

impl Handover {
    pub fn new(overlap: Duration) -> Self {
        Self { overlap, ..Self::default() }
    }

    pub fn offer(&mut self, offer: Candidate) {
        self.waiting = (self.serving.as_ref() != Some(&offer)).then_some(offer);
    }

    /// Takes up the waiting offer if that is safe. `clock` is the API server's, if it is known.
    /// `trusted` is `None` when this host does not publish CAs, and so has none to wait for.
    pub fn advance(
        &mut self,
        now: Instant,
        clock: Option<Timestamp>,
        trusted: Option<&BTreeSet<Ca>>,
    ) {
        self.outgoing.retain(|_, served| now - *served < self.overlap);
        let is_valid = |it: &Candidate| clock.is_none_or(|clock| it.identity.is_valid_at(clock));
        let is_safe = |next: &mut Candidate| {
            let Some(serving) = self.serving.as_ref().filter(|it| is_valid(it)) else {
                return true;
            };
            let is_trusted = next.signer.as_ref().zip(trusted).is_none_or(|(signer, trusted)| {
                serving.signer == next.signer || trusted.contains(signer)
            });
            is_trusted && is_valid(next)
        };
        if let Some(next) = self.waiting.take_if(is_safe) {
            let previous = self.serving.replace(next).and_then(|offer| offer.signer);
            self.outgoing.extend(previous.map(|ca| (ca, now)));
        }
    }

    pub fn serving(&self) -> Option<&Candidate> {
        self.serving.as_ref()
    }

    pub fn is_waiting(&self) -> bool {
        self.waiting.is_some()
    }

    /// The CAs that this replica needs in every `caBundle`.
    pub fn cas(&self) -> Vec<Ca> {
        let offered = self.serving.iter().chain(&self.waiting).flat_map(|offer| &offer.cas);
        let cas: BTreeSet<_> = offered.chain(self.outgoing.keys()).collect();
        cas.into_iter().cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::{
        super::{
            Trust,
            issue::{Pair, samples::*},
            stored::Stored,
        },
        *,
    };

    const OVERLAP: Duration = Duration::from_secs(300);

    fn offer() -> Candidate {
        Stored::new(pair()).offer()
    }

    /// Two replicas, a round every 2 s, and API servers that see a new bundle 4 s late. The second
    /// replica gets the new files `lag` seconds after the first, and if `cut_off` its Lease has
    /// run out, so nobody knows what it serves.
    fn replace_the_ca(lag: u64, cut_off: bool) {
        let (old, new, start) = (offer(), offer(), Instant::now());
        let mut replicas = [(); 2].map(|()| {
            let mut handover = Handover::new(OVERLAP);
            handover.offer(old.clone());
            handover.advance(start, Some(day(1)), None);
            (handover, Trust::new(Duration::from_secs(10)))
        });
        let mut bundles = vec![old.cas.clone(); 3];
        for second in (0..800).step_by(2) {
            let now = start + Duration::from_secs(second);
            for ((handover, trust), delay) in replicas.iter_mut().zip([0, lag]) {
                if second >= delay {
                    handover.offer(new.clone());
                }
                let trusted = trust.observe(now, &handover.cas(), &bundles[bundles.len() - 1..]);
                handover.advance(now, Some(day(1)), Some(&trusted));
                let signer = handover.serving().unwrap().signer.as_ref().unwrap();
                for bundle in &bundles[bundles.len() - 3..] {
                    assert!(bundle.contains(signer), "a handshake fails at {second} s");
                }
            }
            let heard = &replicas[..if cut_off { 1 } else { 2 }];
            bundles.push(heard.iter().flat_map(|(handover, _)| handover.cas()).collect());
        }
        for (handover, _) in &replicas {
            assert_eq!((handover.serving(), &handover.cas()), (Some(&new), &new.cas));
        }
    }

    #[test]
    fn no_handshake_fails_while_one_replica_lags_up_to_two_minutes() {
        for lag in [0, 2, 12, 120] {
            replace_the_ca(lag, false);
            replace_the_ca(lag, true);
        }
    }

    #[test]
    fn a_new_ca_or_a_later_start_is_waited_for_only_while_the_old_certificate_is_valid() {
        let (old, now, nothing) = (offer(), Instant::now(), BTreeSet::new());
        let waits = |next: Candidate, clock| {
            let mut handover = Handover::new(OVERLAP);
            for offer in [old.clone(), next] {
                handover.offer(offer);
                handover.advance(now, clock, Some(&nothing));
            }
            handover.is_waiting()
        };
        assert!(waits(offer(), Some(day(89))) && waits(offer(), None));
        assert!(!waits(offer(), Some(day(90))) && !waits(offer(), Some(day(-1))));
        let renewed = |on| {
            let identity = Pair::issue(HOST, day(on), VALIDITY).unwrap().identity;
            Candidate { identity, ..old.clone() }
        };
        assert!(!waits(renewed(1), Some(day(1))));
        assert!(waits(renewed(2), Some(day(1))), "it is not valid yet");
    }
}
