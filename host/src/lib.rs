//! The wadmit host: an admission webhook server whose logic lives in WebAssembly plugins.
//!
//! This library exists for the `wadmit` binary, its tests and its benchmarks, and only what those
//! use is public. Plugin authors want `wadmit-sdk`. `docs/architecture.md` is the map.

pub mod cli;
mod cluster;
mod condition;
pub mod config;
pub mod crypto;
mod files;
mod guard;
mod import;
pub mod json;
pub mod limits;
pub mod lookup;
mod names;
mod offline;
mod project;
pub mod review;
pub mod sandbox;
mod schema;
mod selector;
mod server;
mod shape;
pub mod webhook;
pub mod yaml;
