//! Tests that need only the binary, compiled modules and TLS. The others are in `host/e2e`.

mod bundled;
mod doctor;
mod groups;
mod kubewarden;
mod lookup;
mod manifests;
mod modes;
mod modules;
mod offline;
mod operations;
mod project;
mod sandbox;
mod script;
mod sdk;
mod serve;
mod teams;

use wadmit_harness as support;
