//! Rego, as the real `opa` compiles it.

mod import;
mod modes;

use serde_json::{Value, json};

use crate::support::*;

fn opa(site: &Site) -> Cmd {
    Cmd::new(tool("opa", "opa")).dir(site.root())
}

/// The module for `source`, whose entrypoint is `rule`.
pub fn compiled(source: &str, rule: &str) -> Vec<u8> {
    let site = Site::empty();
    site.write("p.rego", source);
    opa(&site).args(["build", "-t=wasm", "-e", rule, "p.rego"]).run().ok();
    Cmd::new("tar").args(["-xzf", "bundle.tar.gz", "/policy.wasm"]).dir(site.root()).run().ok();
    std::fs::read(site.path("policy.wasm")).unwrap()
}
