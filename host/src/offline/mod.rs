//! `run`, `test` and `audit`: the API server's part, played here, in front of the server's own code.

pub mod audit;
mod call;
pub mod cases;
mod catalog;
mod changes;
pub mod diff;
pub mod doctor;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
pub mod import;
pub mod input;
mod manifest;
mod patch;
mod registration;
mod request;
pub mod rewrite;
mod sent;
mod subresource;
mod trace;
mod workload;

pub use call::{Call, errors, find, has_no_rules, load, warnings};
pub use catalog::Catalog;
pub use registration::Registration;
pub use request::{RequestOverrides, SimulatedRequest};
pub use trace::{AdmissionTrace, Event};
pub use workload::admit_descendants;
