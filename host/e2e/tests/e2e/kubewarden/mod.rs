//! Kubewarden's policies, built on its Rust SDK and in Go.

mod access_reviews;
mod cluster;
mod signatures;

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

/// A pod that has the `context` policy make this host call.
fn asking(call: &str, about: impl ToString) -> Value {
    let annotations = json!({"ask": call, "about": about.to_string()});
    merged(pod("p"), json!({"metadata": {"namespace": "own", "annotations": annotations}}))
}

/// What the `context` policy on `path` makes of the answer.
async fn ask(host: &Host, path: &str, call: &str, about: impl ToString) -> String {
    host.admit(path, &Review::create(asking(call, about))).await.denial()
}

fn context(path: &str, grants: Value) -> Value {
    merged(webhook(path, [module("context", grants)]), json!({"timeoutSeconds": 30}))
}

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
