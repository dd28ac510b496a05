//! Compiling a module without keeping the memory that it took. The host's only unsafe code.

#![expect(unsafe_code, reason = "loading compiled code and tuning glibc have no safe wrappers")]

use wasmtime::{Config, Engine, Module};

/// Compiles `wasm` for `engine`, whose settings `config` must share.
///
/// An engine keeps, for each core, buffers as large as the largest function that it has compiled
/// needed. So one that is thrown away does the work.
pub(crate) fn compile(engine: &Engine, config: &Config, wasm: &[u8]) -> wasmtime::Result<Module> {
    let code = frugally(|| Engine::new(config)?.precompile_module(wasm))?;
    // SAFETY: these are the very bytes that wasmtime has just compiled, and they never left memory.
    unsafe { Module::deserialize(engine, code) }
}

/// Runs `work`, and hands what it freed back to the system, where glibc would keep it by thread.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn frugally<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: these take no pointer, lock what they walk, and touch only memory that is free.
    let (set, trim) =
        (|key, bytes| unsafe { libc::mallopt(key, bytes) }, || unsafe { libc::malloc_trim(0) });
    set(libc::M_TRIM_THRESHOLD, 128 << 10);
    let done = work();
    trim();
    // Setting either stops glibc from adapting both. With less, large requests would fault in
    // fresh pages each time.
    set(libc::M_MMAP_THRESHOLD, 16 << 20);
    set(libc::M_TRIM_THRESHOLD, 32 << 20);
    done
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn frugally<T>(work: impl FnOnce() -> T) -> T {
    work()
}
