//! A guest's memory: how far it may grow, and checked access to it.

use std::{ops::Range, sync::Arc};

use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout_at},
};
use wasmtime::{Caller, Extern, ResourceLimiterAsync};

use super::{
    Cause, Failure,
    engine::TABLE_ELEMENTS,
    state::{State, out_of_time},
};
use crate::limits::OWN_GROWTH_BYTES;

/// Instances share their first pages until they write to them. No runtime starts with more than
/// this unless it has a heap in there, so the rest counts as growth.
const SHARED_START_BYTES: usize = 16 << 20;

/// Traps a guest that grows too far, instead of refusing quietly, so that the cause is known.
pub(super) struct Limiter {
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
            return Failure::stop(Cause::Memory, detail);
        }
        if current == 0 {
            self.own += desired.min(SHARED_START_BYTES);
        }
        if desired > self.own && self.place.is_none() {
            let waiting = timeout_at(self.deadline, self.large_calls.clone().acquire_owned());
            let Ok(Ok(place)) = waiting.await else {
                return Failure::stop(
                    Cause::Overload,
                    "still waiting for memory that its other calls hold",
                );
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
            return Failure::stop(
                Cause::Memory,
                format!("asked for a table of {desired} elements"),
            );
        }
        Ok(true)
    }
}

/// A guest's memory, in which any pointer or length may be a lie.
pub(super) struct GuestMemory<'a>(&'a mut [u8]);

/// Borrows the calling guest's memory and the host's state together.
pub(super) fn split<'a>(
    caller: &'a mut Caller<'_, State>,
) -> wasmtime::Result<(GuestMemory<'a>, &'a mut State)> {
    // The engine looks at the clock in loops and on entering functions, but not between host calls.
    if caller.data().is_late() {
        return out_of_time();
    }
    // A start function calls the host before the instance has been handed over.
    let memory =
        caller.data().memory.or_else(|| caller.get_export("memory").and_then(Extern::into_memory));
    let Some(memory) = memory else { return Failure::stop(Cause::Trap, "exports no memory") };
    let (bytes, state) = memory.data_and_store_mut(caller);
    Ok((GuestMemory(bytes), state))
}

/// A host function whose cost grows with its input. A run of them gives way as a loop does.
pub(super) fn paced<'a, R: Send>(
    mut caller: Caller<'a, State>,
    work: impl FnOnce(GuestMemory<'_>, &mut State) -> wasmtime::Result<R> + Send + 'a,
) -> Box<dyn Future<Output = wasmtime::Result<R>> + Send + 'a> {
    Box::new(async move {
        caller.data_mut().keep_pace().await;
        let (memory, state) = split(&mut caller)?;
        work(memory, state)
    })
}

impl GuestMemory<'_> {
    fn range(&self, ptr: u32, len: usize) -> wasmtime::Result<Range<usize>> {
        let start = ptr as usize;
        match start.checked_add(len) {
            Some(end) if end <= self.0.len() => Ok(start..end),
            _ => {
                Failure::stop(Cause::Trap, "passed the host a pointer or length outside its memory")
            }
        }
    }

    pub fn read(&self, ptr: u32, len: u32) -> wasmtime::Result<&[u8]> {
        Ok(&self.0[self.range(ptr, len as usize)?])
    }

    pub fn slice_mut(&mut self, ptr: u32, len: usize) -> wasmtime::Result<&mut [u8]> {
        let range = self.range(ptr, len)?;
        Ok(&mut self.0[range])
    }

    pub fn write(&mut self, ptr: u32, bytes: &[u8]) -> wasmtime::Result<()> {
        self.slice_mut(ptr, bytes.len())?.copy_from_slice(bytes);
        Ok(())
    }
}
