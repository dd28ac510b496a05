//! What wadmit decides without I/O. Nothing here is async, or knows wasmtime or a Kubernetes client.
//!
//! This crate exists for the `wadmit` binary, and is no public interface. Plugin authors want
//! `wadmit-sdk`. `docs/architecture.md` is the map.

pub mod config;
pub mod denial;
pub mod digest;
pub mod expr;
pub mod failure;
pub mod guard;
pub mod json;
pub mod kinds;
pub mod limits;
pub mod lookup;
pub mod matching;
pub mod names;
pub mod oci;
pub mod review;
pub mod schema;
pub mod selector;
pub mod validate;
pub mod verdict;
pub mod weak_map;
pub mod yaml;
