//! The host's own work on an object, which cannot be interrupted as a guest can.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use tokio::{
    sync::Semaphore,
    time::{Instant, timeout_at},
};
use wadmit_core::failure::{Cause, Failure};

/// Runs one path's large jobs, two at a time, on threads that serve neither I/O nor guests.
#[derive(Clone)]
pub(crate) struct BlockingPool(Arc<Semaphore>);

impl BlockingPool {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(2)))
    }

    /// Runs `work` right here unless it is `large`. Either way, a panic is a failure.
    pub async fn run<T: Send + 'static>(
        &self,
        large: bool,
        deadline: Instant,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let panicked =
            || Failure::new(Cause::BadPatch, "the host panicked while guarding the patch");
        if !large {
            // The guard changes nothing that outlives it.
            return catch_unwind(AssertUnwindSafe(work)).map_err(|_| panicked());
        }
        let job = async {
            // The permit is held until the work ends, even if nobody waits for it by then.
            let permit = self.0.clone().acquire_owned().await;
            tokio::task::spawn_blocking(move || (work(), permit).0).await
        };
        let late = |_| Failure::new(Cause::Timeout, "the guard was still at work at the deadline");
        timeout_at(deadline, job).await.map_err(late)?.map_err(|_| panicked())
    }
}

#[tokio::test]
async fn a_panic_is_a_failure_on_either_thread_and_costs_the_pool_nothing() {
    let (pool, deadline) =
        (BlockingPool::new(), Instant::now() + std::time::Duration::from_secs(60));
    for large in [false, true, true, true] {
        let failure = pool.run(large, deadline, || panic!("a bug in the guard")).await.unwrap_err();
        assert_eq!(failure.cause, Cause::BadPatch);
        assert_eq!(pool.run(large, deadline, || 1).await, Ok(1));
    }
}
