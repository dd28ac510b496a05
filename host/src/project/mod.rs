//! A plugin author's Rust project: making one, and building it.

mod build;
mod new;
mod paths;
mod settings;

pub use build::{Build, build};
pub use new::create;
