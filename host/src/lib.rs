//! The wadmit host: an admission webhook server whose logic lives in WebAssembly plugins.
//!
//! This library exists for the `wadmit` binary, its tests and its benchmarks, and only what those
//! use is public. Plugin authors want `wadmit-sdk`. `docs/architecture.md` is the map.

pub mod cli;
mod control;
pub mod crypto;
mod files;
pub mod kube;
pub mod lookup;
pub mod manifest_files;
pub mod modules;
mod net;
mod offline;
mod project;
mod registry;
mod server;
pub mod source;
mod throttle;
mod tls;
pub mod traces;
pub mod webhook;

pub use server::reserve_files;

/// The fuzz targets that need this crate's private parts.
#[cfg(feature = "fuzzing")]
pub mod fuzzing {
    pub use crate::{control::fuzzing::*, modules::fuzzing::*, offline::fuzzing::*};
}
