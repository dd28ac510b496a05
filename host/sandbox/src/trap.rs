//! Stopping a guest from a host function, and telling afterwards why a guest stopped.

use wadmit_core::failure::{Cause, Failure};
use wasmtime::{PoolConcurrencyLimitError, Trap};

/// Ends the guest's call with this failure, when returned from a host function.
pub(crate) fn stop<T>(cause: Cause, detail: impl Into<String>) -> wasmtime::Result<T> {
    Err(wasmtime::Error::new(Failure::new(cause, detail)))
}

pub(crate) fn out_of_time<T>() -> wasmtime::Result<T> {
    stop(Cause::Timeout, "still running at its timeout or the request's deadline")
}

/// Tells why a guest stopped, by the error's type and never by its text.
pub(crate) fn classify(error: &wasmtime::Error) -> Failure {
    if let Some(failure) = error.downcast_ref::<Failure>() {
        return failure.clone();
    }
    let cause = match error.downcast_ref::<Trap>() {
        Some(Trap::StackOverflow) => Cause::Stack,
        // Rust and C keep a stack of their own at the start of the memory, and run off it.
        Some(trap @ Trap::MemoryOutOfBounds) => {
            return Failure::new(Cause::Trap, format!("{trap}; its stack may have overflowed"));
        }
        None if error.is::<PoolConcurrencyLimitError>() => Cause::Overload,
        _ => Cause::Trap,
    };
    Failure::new(cause, error.root_cause().to_string())
}
