//! A guest's memory: how far it may grow, and checked access to it.

use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use wasmtime::{Caller, Extern, ResourceLimiter};

use super::{Cause, Failure, engine::TABLE_ELEMENTS, state::State};
use crate::limits::{OWN_GROWTH_BYTES, SHARED_GROWTH_FACTOR};

/// Traps a guest that grows too far, instead of refusing quietly, so that the cause is known.
pub(super) struct Limiter {
    limit: usize,
    /// What all of this plugin's calls have grown by, beyond what each may on its own.
    shared: Arc<AtomicUsize>,
    grown: usize,
    charged: usize,
}

impl Limiter {
    pub fn new(limit: usize, shared: Arc<AtomicUsize>) -> Self {
        Self { limit, shared, grown: 0, charged: 0 }
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(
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
        // The first size is the snapshot's, whose pages all instances share.
        if current > 0 {
            self.grown += desired - current;
            let more = self.grown.saturating_sub(OWN_GROWTH_BYTES) - self.charged;
            self.charged += more;
            if more > 0
                && self.shared.fetch_add(more, Relaxed) + more > limit * SHARED_GROWTH_FACTOR
            {
                let detail = format!(
                    "its calls in flight together asked for more than {SHARED_GROWTH_FACTOR} times limits.memory"
                );
                return Failure::stop(Cause::Memory, detail);
            }
        }
        Ok(true)
    }

    fn table_growing(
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

impl Drop for Limiter {
    fn drop(&mut self) {
        self.shared.fetch_sub(self.charged, Relaxed);
    }
}

/// A guest's memory, in which any pointer or length may be a lie.
pub(super) struct GuestMemory<'a>(&'a mut [u8]);

/// Borrows the calling guest's memory and the host's state together.
pub(super) fn split<'a>(
    caller: &'a mut Caller<'_, State>,
) -> wasmtime::Result<(GuestMemory<'a>, &'a mut State)> {
    // A start function calls the host before the instance has been handed over.
    let memory =
        caller.data().memory.or_else(|| caller.get_export("memory").and_then(Extern::into_memory));
    let Some(memory) = memory else { return Failure::stop(Cause::Trap, "exports no memory") };
    let (bytes, state) = memory.data_and_store_mut(caller);
    Ok((GuestMemory(bytes), state))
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
