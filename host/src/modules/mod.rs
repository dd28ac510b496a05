//! Where a plugin's module comes from: a file, or a registry by way of the cache.

mod error;
mod file;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod layout;
mod pack;
mod pull;
pub(crate) mod signature;
mod tags;
mod turns;

pub use error::PullError;
pub(crate) use file::{advice_if_missing, bundled};
pub use file::{files, locate, read, reading_bytes};
pub(crate) use pack::{Layout, push};
pub use pull::{Pulled, Puller};
pub(crate) use tags::TagLease;
