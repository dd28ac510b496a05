//! The rules that a plugin must follow when it edits a pod.

mod env;
mod images;
mod resources;
