//! Kubewarden's policies, built on its Rust SDK and in Go.

mod cluster;

use std::fs;

use serde_json::json;

use crate::support::*;

#[test]
fn policies_on_the_rust_sdk_and_in_go_pass_their_cases() {
    let read = |name| fs::read_to_string(repo("host/tests/data").join(name)).unwrap();
    let site = Site::new(read("kubewarden/wadmit.yaml"));
    let cases = read("kubewarden/cases.yaml");
    let count = cases.matches("\n  - name:").count();
    site.write("tests/cases.yaml", format!("config: ../config.yaml\n{cases}"));
    site.write("reviews/pod-exec-connect.json", read("reviews/pod-exec-connect.json"));
    site.wadmit(["test", "tests/cases.yaml"]).run().ok().says(&format!("{count} passed"));
}

#[test]
fn each_use_of_a_module_has_its_settings_checked() {
    let uses = [("a", json!("edge")), ("b", json!("")), ("c", json!(7))]
        .map(|(name, tag)| module("no-latest", json!({"name": name, "settings": {"tag": tag}})));
    let site = Site::new(config([webhook("/p", uses)]));
    let checked = site.wadmit(["check", "--config", "config.yaml"]).run().exits(2);
    checked
        .says("plugin b on /p: the plugin rejects its settings: tag must not be empty")
        .says("invalid type: integer `7`")
        .says("2 problems");
}

#[test]
fn inspect_shows_the_metadata() {
    let site = Site::empty();
    site.write("p.wasm", policy("context"));
    site.wadmit(["inspect", "p.wasm"]).run().ok().says("waPC").says("kind: ConfigMap");
}
