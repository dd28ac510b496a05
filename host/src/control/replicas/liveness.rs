//! Which Leases have run out.
//!
//! The times written in a Lease are never read: its holder's clock may be hours off. A Lease has
//! run out when this replica has watched it stay the same for its whole duration.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

pub(super) struct Observation<'a> {
    pub name: &'a str,
    pub version: &'a str,
    pub duration: Duration,
}

#[derive(Default)]
pub(super) struct Liveness {
    unchanged_since: BTreeMap<String, (String, Instant)>,
}

impl Liveness {
    /// The names of those that have run out.
    pub fn observe<'a>(&mut self, now: Instant, leases: &[Observation<'a>]) -> Vec<&'a str> {
        let mut before = std::mem::take(&mut self.unchanged_since);
        let mut expired = Vec::new();
        for lease in leases {
            let same = before.remove(lease.name).filter(|(version, _)| version == lease.version);
            let (version, since) = same.unwrap_or_else(|| (lease.version.to_owned(), now));
            if now - since >= lease.duration {
                expired.push(lease.name);
            }
            self.unchanged_since.insert(lease.name.to_owned(), (version, since));
        }
        expired
    }

    /// While the API server is away nobody can renew, so that silence must not count.
    pub fn lost_contact(&mut self) {
        self.unchanged_since.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_expired(liveness: &mut Liveness, start: Instant, second: u64, version: &str) -> bool {
        let lease = Observation { name: "a", version, duration: Duration::from_secs(15) };
        !liveness.observe(start + Duration::from_secs(second), &[lease]).is_empty()
    }

    #[test]
    fn a_lease_runs_out_after_staying_the_same_for_its_duration() {
        let (mut liveness, start) = (Liveness::default(), Instant::now());
        let expired = [(0, "1"), (14, "1"), (20, "2"), (34, "2"), (35, "2"), (36, "3")]
            .map(|(second, version)| is_expired(&mut liveness, start, second, version));
        assert_eq!(expired, [false, false, false, false, true, false]);
    }

    #[test]
    fn silence_while_the_api_server_is_away_does_not_count() {
        let (mut liveness, start) = (Liveness::default(), Instant::now());
        assert!(!is_expired(&mut liveness, start, 0, "1"));
        liveness.lost_contact();
        assert!(!is_expired(&mut liveness, start, 600, "1"));
        assert!(is_expired(&mut liveness, start, 615, "1"));
    }
}
