//! The wadmit host: an admission webhook server whose logic lives in WebAssembly plugins.
//!
//! This library exists for the `wadmit` binary and its tests. Plugin authors want `wadmit-sdk`.

pub mod cluster;
mod condition;
pub mod config;
mod files;
pub mod guard;
mod import;
pub mod json;
pub mod limits;
pub mod lookup;
mod offline;
mod project;
pub mod review;
pub mod schema;
pub mod selector;
mod shape;
pub mod yaml;

pub mod cli;
pub mod crypto;
pub mod sandbox;
pub mod server;
pub mod webhook;
