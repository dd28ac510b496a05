//! Declarative test cases for built modules.

mod expect;
mod file;
#[cfg(feature = "fuzzing")]
pub(super) mod fuzzing;
mod junit;
mod runner;
mod update;

pub use file::{CaseFile, SCHEMA, find};
pub use junit::junit;
pub use runner::{Runner, Suite};
