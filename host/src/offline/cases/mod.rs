//! Declarative test cases for built modules.

mod expect;
mod file;
mod junit;
mod runner;
mod update;

use expect::{Expect, Observed, Verdict};
pub use file::{Case, CaseFile, SCHEMA, find};
pub use junit::junit;
pub use runner::{Runner, Suite};
