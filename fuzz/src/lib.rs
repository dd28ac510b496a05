//! What each fuzz target checks.
//!
//! The host's parsers are included as source, so that neither wasmtime nor kube has to be built.

// Only the parsing half of each included module is called.
#![allow(dead_code, unused_imports)]

#[path = "../../host/src/config/mod.rs"]
mod config;
#[path = "../../host/src/guard/mod.rs"]
mod guard;
#[path = "../../host/src/json/mod.rs"]
mod json;
#[path = "../../host/src/limits.rs"]
mod limits;
#[path = "../../host/src/names.rs"]
mod names;
#[path = "../../host/src/guard/tests/oracle.rs"]
mod oracle;
#[path = "../../host/src/review/mod.rs"]
mod review;
#[path = "../../host/src/schema/mod.rs"]
mod schema;
#[path = "../../host/src/selector/mod.rs"]
mod selector;
#[path = "../../host/src/shape/mod.rs"]
mod shape;
#[path = "../../host/src/yaml/mod.rs"]
mod yaml;

pub mod documents;
pub mod lookup;
pub mod patches;
pub mod sandbox;
pub mod sdk;
pub mod texts;
