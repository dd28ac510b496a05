//! The AdmissionReview on the wire. No I/O.

mod request;

pub use request::{Malformed, Operation, Request, Version};
