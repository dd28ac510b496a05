//! Integration tests.

pub mod support;

mod control_plane;
mod sandbox;
mod serve;
