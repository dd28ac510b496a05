//! How far a guest's memory and tables may grow.

use std::sync::Arc;

use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout_at},
};
use wadmit_core::{failure::Cause, limits::OWN_GROWTH_BYTES};
use wasmtime::ResourceLimiterAsync;

use crate::trap::stop;

/// Go modules, the largest seen, have about 20,000.
pub(crate) const TABLE_ELEMENTS: usize = 100_000;

/// Instances share their first pages until they write to them. No runtime starts with more than
/// this unless it has a heap in there, so the rest counts as growth.
const SHARED_START_BYTES: usize = 16 << 20;

/// Traps a guest that grows too far, instead of refusing quietly, so that the cause is known.
pub(crate) struct Limiter {
    limit: usize,
    deadline: Instant,
    /// The size up to which this call needs no place among its plugin's large ones.
    own: usize,
    large_calls: Arc<Semaphore>,
    place: Option<OwnedSemaphorePermit>,
}

impl Limiter {
    pub fn new(limit: usize, large_calls: Arc<Semaphore>, deadline: Instant) -> Self {
        Self { limit, deadline, own: OWN_GROWTH_BYTES, large_calls, place: None }
    }
}

#[async_trait::async_trait]
impl ResourceLimiterAsync for Limiter {
    async fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let limit = self.limit;
        if desired > limit {
            let detail = format!("asked for {desired} bytes of memory; limits.memory is {limit}");
            return stop(Cause::Memory, detail);
        }
        if current == 0 {
            self.own += desired.min(SHARED_START_BYTES);
        }
        if desired > self.own && self.place.is_none() {
            let waiting = timeout_at(self.deadline, self.large_calls.clone().acquire_owned());
            let Ok(Ok(place)) = waiting.await else {
                return stop(Cause::Overload, "still waiting for memory that its other calls hold");
            };
            self.place = Some(place);
        }
        Ok(true)
    }

    async fn table_growing(
        &mut self,
        _: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if desired > TABLE_ELEMENTS {
            return stop(Cause::Memory, format!("asked for a table of {desired} elements"));
        }
        Ok(true)
    }
}
