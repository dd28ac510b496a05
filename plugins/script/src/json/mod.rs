//! JSON as JavaScript's values, and back, with nothing respelled on the way.
//!
//! A map or a list stays text until the script reaches it, and is written back as that text. So a
//! script pays only for what it reads.

mod numbers;
mod read;
mod shape;
mod write;

pub use shape::{Json, Unread};
