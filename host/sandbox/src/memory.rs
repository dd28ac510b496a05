//! Checked access to a guest's memory.

use std::ops::Range;

use wadmit_core::failure::Cause;
use wasmtime::{AsContextMut, Caller, StoreContextMut};

use crate::{
    inline::must_wait,
    state::CallState,
    trap::{out_of_time, stop},
};

/// A guest's memory, in which any pointer or length may be a lie.
pub(crate) struct GuestMemory<'a>(&'a mut [u8]);

/// Borrows the calling guest's memory and the host's state together.
pub(crate) fn split<'a>(
    caller: &'a mut Caller<'_, CallState>,
) -> wasmtime::Result<(GuestMemory<'a>, &'a mut CallState)> {
    of_store(caller.as_context_mut())
}

/// The same where the host calls the guest.
pub(crate) fn of_store(
    caller: StoreContextMut<'_, CallState>,
) -> wasmtime::Result<(GuestMemory<'_>, &mut CallState)> {
    // The engine looks at the clock in loops and on entering functions, but not between host calls.
    if caller.data().is_late() {
        return out_of_time();
    }
    let Some(memory) = caller.data().memory else { return stop(Cause::Trap, "has no memory") };
    let (bytes, state) = memory.data_and_store_mut(caller);
    Ok((GuestMemory(bytes), state))
}

/// A host function whose cost grows with its input. A run of them gives way as a loop does.
pub(crate) fn yielding<'a, R: Send>(
    mut caller: Caller<'a, CallState>,
    work: impl FnOnce(GuestMemory<'_>, &mut CallState) -> wasmtime::Result<R> + Send + 'a,
) -> Box<dyn Future<Output = wasmtime::Result<R>> + Send + 'a> {
    Box::new(async move {
        caller.data_mut().yield_if_due().await;
        let (memory, state) = split(&mut caller)?;
        work(memory, state)
    })
}

/// The same in a call that runs [inline](crate::inline), and so cannot give way.
pub(crate) fn within_slice<R>(
    mut caller: Caller<'_, CallState>,
    work: impl FnOnce(GuestMemory<'_>, &mut CallState) -> wasmtime::Result<R>,
) -> wasmtime::Result<R> {
    let (memory, state) = split(&mut caller)?;
    if state.is_due_to_yield() { must_wait() } else { work(memory, state) }
}

/// The host function by which a guest answers, in either ABI.
pub(crate) fn respond(
    mut caller: Caller<'_, CallState>,
    (ptr, len): (u32, u32),
) -> Box<dyn Future<Output = wasmtime::Result<()>> + Send + '_> {
    Box::new(async move {
        let (memory, state) = split(&mut caller)?;
        state.respond(memory.read(ptr, len)?).await
    })
}

impl GuestMemory<'_> {
    fn range(&self, ptr: u32, len: usize) -> wasmtime::Result<Range<usize>> {
        let start = ptr as usize;
        match start.checked_add(len) {
            Some(end) if end <= self.0.len() => Ok(start..end),
            _ => stop(Cause::Trap, "passed the host a pointer or length outside its memory"),
        }
    }

    pub fn read(&self, ptr: u32, len: u32) -> wasmtime::Result<&[u8]> {
        Ok(&self.0[self.range(ptr, len as usize)?])
    }

    /// A C string, without its end.
    pub fn until_nul(&self, ptr: u32) -> wasmtime::Result<&[u8]> {
        let rest = &self.0[self.range(ptr, 0)?.start..];
        Ok(&rest[..memchr::memchr(0, rest).unwrap_or(rest.len())])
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
