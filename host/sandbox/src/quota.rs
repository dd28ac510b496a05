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
    /// The KiB that a team's compilations may take together.
    compiling: Arc<Semaphore>,
    /// The host's memory limit, if the owner is a team.
    limit: Option<usize>,
    /// Code and snapshots, each with its size.
    kept: Mutex<Vec<(Weak<dyn Send + Sync>, usize)>>,
}

impl Quota {
    pub fn new(limit: Option<usize>) -> Self {
        let [reads, small, large] =
            [READS_AT_ONCE, SMALL_AT_ONCE, LARGE_AT_ONCE].map(Semaphore::new).map(Arc::new);
        let compiling = Arc::new(Semaphore::new(limit.map_or(0, |limit| limit / 2) >> 10));
        Self { reads, small, large, compiling, limit, kept: Mutex::default() }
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
    ) -> Result<[OwnedSemaphorePermit; 2], LoadError> {
        if self.limit.is_some_and(|limit| footprint > limit / 2) {
            return Err(LoadError::unavailable(format!(
                "compiling it takes {} MiB, and a team may take half of the host's memory limit",
                footprint >> 20
            )));
        }
        let queue = if bytes > SMALL_BYTES { &self.large } else { &self.small };
        let turn = queue.clone().acquire_owned().await;
        let kib = self.limit.map_or(0, |_| (footprint >> 10) as u32);
        let memory = self.compiling.clone().acquire_many_owned(kib).await;
        Ok([turn, memory].map(|it| it.expect("it is never closed")))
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
    use std::{pin::pin, time::Duration};

    use futures_util::FutureExt;
    use tokio::time::timeout;

    use super::Quota;
    use crate::{Engine, Module, ModuleFile, Options};

    #[tokio::test]
    async fn a_team_that_has_taken_all_its_turns_holds_up_nobody_else_even_on_the_same_module() {
        let engine = Engine::new(Options::default()).unwrap();
        let quota = engine.quota(Some("a"));
        let _held = [quota.turn_to_compile(0, 0).await, quota.turn_to_compile(0, 0).await];
        let load = |team| Module::load(&engine, team, 0, || ModuleFile::new(b"\0asm\x01\0\0\0"));
        let mut queued = pin!(load(Some("a")));
        assert!(timeout(Duration::from_millis(200), &mut queued).await.is_err());
        for other in [Some("b"), None] {
            let code = load(other).await.unwrap().code.lock().clone();
            assert!(timeout(Duration::from_secs(60), code.wait()).await.is_ok());
        }
    }

    #[tokio::test]
    async fn a_teams_compilations_together_take_at_most_half_of_the_memory() {
        let quota = Quota::new(Some(100 << 20));
        let turn = |mib: usize| quota.turn_to_compile(0, mib << 20).now_or_never();
        let _held = turn(40).unwrap().unwrap();
        assert!(turn(10).unwrap().is_ok() && turn(11).is_none() && turn(51).unwrap().is_err());
    }
}
