//! Runs the JavaScript in its settings. The README is its manual.

#![cfg(target_arch = "wasm32")]

mod engine;
mod globals;
mod host;
mod json;
mod promises;
mod thrown;

use engine::Script;
use wadmit_sdk::{Error, Request, Result};

fn admit(request: &Request, script: &Script) -> Result {
    script.admit(request).map_err(Error::without_place)
}

wadmit_sdk::plugin!(admit);
