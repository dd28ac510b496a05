//! Keeps glibc's allocator from holding on to memory that has been freed.
//!
//! By itself it makes eight arenas for each core, and each keeps what its largest job needed.

#![expect(unsafe_code, reason = "tuning glibc has no safe wrapper")]

/// Blocks from a 256th of the limit up go straight back to the system. Smaller ones are reused,
/// which spares all but the largest requests their page faults.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(crate) fn tune(limit: usize, threads: usize) {
    let block = (limit / 256).clamp(128 << 10, 16 << 20) as libc::c_int;
    for (key, value) in [
        (libc::M_ARENA_MAX, threads as libc::c_int + 1),
        (libc::M_MMAP_THRESHOLD, block),
        (libc::M_TRIM_THRESHOLD, 2 * block),
    ] {
        // SAFETY: it takes no pointer, and sets a number under the allocator's own lock.
        unsafe { libc::mallopt(key, value) };
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn tune(_: usize, _: usize) {}

/// Hands free pages back to the system. It takes milliseconds, so it is for after large jobs.
pub fn trim() {
    // SAFETY: it takes no pointer, locks what it walks, and touches only memory that is free.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
