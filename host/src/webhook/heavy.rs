//! The host's own work on large objects, which cannot be interrupted as a guest can.

use std::sync::Arc;

use tokio::{
    sync::Semaphore,
    time::{Instant, timeout_at},
};
use wadmit_core::failure::{Cause, Failure};

/// Runs one path's large jobs, two at a time, on threads that serve neither I/O nor guests.
#[derive(Clone)]
pub(super) struct Heavy(Arc<Semaphore>);

impl Heavy {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(2)))
    }

    /// Runs `work` right here unless it is `large`.
    pub async fn run<T: Send + 'static>(
        &self,
        large: bool,
        deadline: Instant,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Failure> {
        if !large {
            return Ok(work());
        }
        let aside = async {
            // The place is held until the work ends, even if nobody waits for it by then.
            let place = self.0.clone().acquire_owned().await;
            tokio::task::spawn_blocking(move || (work(), place).0).await
        };
        let late = |_| Failure::new(Cause::Timeout, "the guard was still at work at the deadline");
        let panicked =
            |_| Failure::new(Cause::BadPatch, "the host panicked while guarding the patch");
        timeout_at(deadline, aside).await.map_err(late)?.map_err(panicked)
    }
}
