//! `run`, `test` and `audit`: the API server's part, played here, in front of the server's own code.

mod attempt;
pub mod audit;
mod call;
pub mod cases;
mod catalog;
mod changes;
pub mod diff;
pub mod doctor;
pub mod import;
pub mod input;
mod manifest;
mod matching;
mod passage;

pub use attempt::{Attempt, Circumstances};
pub use call::{Call, find, load};
pub use catalog::Catalog;
pub use passage::{Event, Passage};
