//! Turns to download, so that a slow registry ties up little of the memory that requests need.

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use wadmit_core::weak_map::WeakMap;

/// One queue has this many downloads at once, or fewer of those that take several turns.
const TURNS: usize = 4;
const BYTES_PER_TURN: usize = 4 << 20;

/// A queue for each team and registry, so that a stalled download holds up no other's.
#[derive(Default)]
pub(super) struct Turns(WeakMap<(Option<String>, String), Semaphore>);

impl Turns {
    pub async fn take(&self, team: Option<&str>, host: &str, bytes: usize) -> OwnedSemaphorePermit {
        let queue = self.0.get_or((team.map(Into::into), host.into()), || Semaphore::new(TURNS));
        let turns = bytes.div_ceil(BYTES_PER_TURN).clamp(1, TURNS);
        queue.acquire_many_owned(turns as u32).await.expect("it is never closed")
    }
}

#[test]
fn a_large_download_waits_only_for_those_of_its_own_team_and_registry() {
    use futures_util::FutureExt;

    let turns = Turns::default();
    let take = |team, host, mib: usize| turns.take(team, host, mib << 20).now_or_never();
    let held = [take(Some("a"), "r", 0).unwrap(), take(Some("a"), "r", 8).unwrap()];
    assert!(take(Some("a"), "r", 4).is_some() && take(Some("a"), "r", 5).is_none());
    for (team, host) in [(Some("b"), "r"), (None, "r"), (Some("a"), "s")] {
        assert!(take(team, host, 64).is_some());
    }
    drop(held);
    assert!(take(Some("a"), "r", 64).is_some());
}
