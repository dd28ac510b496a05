//! The AdmissionReview on the wire. No I/O.

mod notes;
mod reply;
mod request;

pub use notes::Notes;
pub use reply::{Decision, Reply};
pub use request::{Malformed, Operation, Request, Version};
