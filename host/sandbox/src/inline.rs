//! Running a guest on its thread's own stack.
//!
//! A guest can wait only on a fiber, and giving a fiber's pages back costs each call a system call.
//! Most calls never wait. So a call is first tried inline, and if it would have to wait for a lookup,
//! for memory or for its next turn, it starts again on a fiber. Up to then it has had no effect.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use futures_util::FutureExt;

/// How many of a plugin's calls go straight to a fiber once one has had to start again.
const CALLS_ON_FIBERS: u32 = 32;

/// Ends an inline call.
#[derive(Debug, thiserror::Error)]
#[error("the call has to wait")]
pub(crate) struct MustWait;

pub(crate) fn must_wait<T>() -> wasmtime::Result<T> {
    Err(wasmtime::Error::new(MustWait))
}

/// The result of `work`, if that needs no waiting.
pub(crate) fn at_once<T>(work: impl Future<Output = wasmtime::Result<T>>) -> wasmtime::Result<T> {
    work.now_or_never().unwrap_or_else(must_wait)
}

/// Keeps a plugin that often waits from being started twice for each request.
#[derive(Default)]
pub(crate) struct Backoff(AtomicU32);

impl Backoff {
    pub fn start(&self) {
        self.0.store(CALLS_ON_FIBERS, Relaxed);
    }

    /// Counts one call.
    pub fn is_over(&self) -> bool {
        self.0.fetch_update(Relaxed, Relaxed, |calls| calls.checked_sub(1)).is_err()
    }
}
