//! One owner's turns to load modules, and its part of the memory that they keep.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::LoadError;

/// Larger modules take many seconds and much memory. They queue apart, so that no small one waits.
const SMALL_BYTES: usize = 4 << 20;
const SMALL_AT_ONCE: usize = 2;
const LARGE_AT_ONCE: usize = 1;
const READS_AT_ONCE: usize = 2;

pub(crate) struct Quota {
    reads: Arc<Semaphore>,
    small: Arc<Semaphore>,
    large: Arc<Semaphore>,
    /// The host's memory limit, if the owner is a team.
    limit: Option<usize>,
    /// Code and snapshots, each with its size.
    kept: Mutex<Vec<(Weak<dyn Send + Sync>, usize)>>,
}

impl Quota {
    pub fn new(limit: Option<usize>) -> Self {
        let [reads, small, large] =
            [READS_AT_ONCE, SMALL_AT_ONCE, LARGE_AT_ONCE].map(Semaphore::new).map(Arc::new);
        Self { reads, small, large, limit, kept: Mutex::default() }
    }

    pub async fn turn_to_read(&self) -> OwnedSemaphorePermit {
        self.reads.clone().acquire_owned().await.expect("it is never closed")
    }

    /// To be held for as long as a module of this many `bytes` is being compiled, which takes
    /// `footprint` of memory.
    pub async fn turn_to_compile(
        &self,
        bytes: usize,
        footprint: usize,
    ) -> Result<OwnedSemaphorePermit, LoadError> {
        if self.limit.is_some_and(|limit| footprint > limit / 2) {
            return Err(LoadError::unavailable(format!(
                "compiling it takes {} MiB, and a team may take half of the host's memory limit",
                footprint >> 20
            )));
        }
        let queue = if bytes > SMALL_BYTES { &self.large } else { &self.small };
        Ok(queue.clone().acquire_owned().await.expect("it is never closed"))
    }

    /// Counts `bytes` for as long as `it` lives. A team gets half of what all modules may hold.
    pub fn keep<T: Send + Sync + 'static>(&self, it: T, bytes: usize) -> Result<Arc<T>, LoadError> {
        let (it, mut kept) = (Arc::new(it), self.kept.lock());
        kept.retain(|(it, _)| it.strong_count() > 0);
        let total = bytes + kept.iter().map(|(_, bytes)| bytes).sum::<usize>();
        if self.limit.is_some_and(|limit| total > limit / 4) {
            let why = "the team's modules would hold over a quarter of the host's memory limit";
            return Err(LoadError::unavailable(why));
        }
        kept.push((Arc::<T>::downgrade(&it), bytes));
        Ok(it)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use crate::{Engine, Options};

    #[tokio::test]
    async fn a_team_that_has_taken_all_its_turns_has_taken_nobody_elses() {
        let engine = Engine::new(Options::default()).unwrap();
        let turn = |team| engine.quota(team).turn_to_compile(5 << 20, 0).now_or_never();
        let _held = turn(Some("a")).unwrap().unwrap();
        assert_eq!([Some("a"), Some("b"), None].map(|it| turn(it).is_some()), [false, true, true]);
    }
}
