//! Sites for the offline commands, with a module that answers as its settings say.

use serde_json::{Value, json};

use crate::{
    command::Output,
    objects::{config, merged, pod, webhook},
    site::Site,
    tools::wat,
};

/// Answers with its settings, and compiles in no time. `before` runs first.
pub fn parrot(before: &str) -> Vec<u8> {
    wat(&format!(
        r#"(module
          (import "wadmit_v1" "request" (func $request (param i32 i32) (result i32)))
          (import "wadmit_v1" "settings" (func $settings (result i32)))
          (import "wadmit_v1" "take" (func $take (param i32 i32)))
          (import "wadmit_v1" "log" (func $log (param i32 i32 i32)))
          (import "wadmit_v1" "respond" (func $respond (param i32 i32)))
          (memory (export "memory") 1)
          (func $taken (param $length i32) (result i32 i32)
            (call $take (i32.const 0) (local.get $length)) (i32.const 0) (local.get $length))
          (func (export "wadmit_v1_admit") {before} (call $respond (call $taken (call $settings)))))"#
    ))
}

/// With these webhooks in `wadmit.yaml`, and the modules of [`answering`] and [`logging`].
pub fn site(webhooks: impl IntoIterator<Item = Value>) -> Site {
    let site = Site::empty();
    let log = "(call $log (i32.const 2) (call $taken (call $request (i32.const 0) (i32.const 0))))";
    site.write("parrot.wasm", parrot(""));
    site.write("logger.wasm", parrot(log));
    site.write("wadmit.yaml", config(webhooks).to_string());
    site
}

pub fn answering(answer: Value) -> Value {
    json!({"module": "parrot.wasm", "settings": answer, "limits": {"timeout": "8s"}})
}

pub fn allowing() -> Value {
    answering(json!({"allowed": true}))
}

pub fn denying(message: &str) -> Value {
    answering(json!({"allowed": false, "message": message}))
}

pub fn adding(path: &str, value: Value) -> Value {
    answering(json!({"allowed": true, "patch": [{"op": "add", "path": path, "value": value}]}))
}

/// Logs each request, and allows it.
pub fn logging() -> Value {
    json!({"module": "logger.wasm", "settings": {"allowed": true}, "limits": {"timeout": "8s"}})
}

/// JSON values one after another.
pub fn stream(objects: impl IntoIterator<Item = Value>) -> String {
    objects.into_iter().map(|object| format!("{object}\n")).collect()
}

pub fn labelling() -> Site {
    site([webhook("/p", [adding("/metadata/labels", json!({"team": "no"}))])])
}

pub fn hook(path: &str, fields: Value) -> Value {
    merged(webhook(path, [allowing()]), fields)
}

/// For each object, the paths that were called.
pub fn called(output: &Output) -> Vec<String> {
    let paths = |account: &str| {
        let lines =
            account.lines().filter(|line| line.starts_with("  /") && !line.contains("not called"));
        lines.map(|line| line.trim().split(':').next().unwrap()).collect::<Vec<_>>().join(" ")
    };
    output.stdout.rsplit_once("\n\n").unwrap().0.split("\n\n").map(paths).collect()
}

pub fn pod_in(namespace: &str) -> Value {
    merged(pod("a"), json!({"metadata": {"namespace": namespace}}))
}
