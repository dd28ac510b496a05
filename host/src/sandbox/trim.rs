//! Hands freed memory back to the system. The host's only unsafe code.

/// Compiling a module takes many times its size for a moment, and glibc keeps all of that.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "malloc_trim has no safe wrapper")]
pub(super) fn trim() {
    // SAFETY: it takes no pointer, locks what it walks, and touches only memory that is free.
    unsafe { libc::malloc_trim(0) };
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(super) fn trim() {}
