//! The commands that need no server: run, test, audit and the plugin author's loop.

mod audit;
mod cases;
mod choosing;
mod docs;
mod go;
mod requests;
mod run;
mod tools;
mod tutorial;
mod yaml;

use serde_json::{Value, json};

use crate::support::{Output, Site, config, wat};

/// Answers with its settings, and compiles in no time. `before` runs first.
fn parrot(before: &str) -> Vec<u8> {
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
fn site(webhooks: impl IntoIterator<Item = Value>) -> Site {
    let site = Site::empty();
    let log = "(call $log (i32.const 2) (call $taken (call $request (i32.const 0) (i32.const 0))))";
    site.write("parrot.wasm", parrot(""));
    site.write("logger.wasm", parrot(log));
    site.write("wadmit.yaml", config(webhooks).to_string());
    site
}

fn answering(answer: Value) -> Value {
    json!({"module": "parrot.wasm", "settings": answer, "limits": {"timeout": "8s"}})
}

fn allowing() -> Value {
    answering(json!({"allowed": true}))
}

fn denying(message: &str) -> Value {
    answering(json!({"allowed": false, "message": message}))
}

fn adding(path: &str, value: Value) -> Value {
    answering(json!({"allowed": true, "patch": [{"op": "add", "path": path, "value": value}]}))
}

/// Logs each request, and allows it.
fn logging() -> Value {
    json!({"module": "logger.wasm", "settings": {"allowed": true}, "limits": {"timeout": "8s"}})
}

/// The objects that `wadmit run -o object` printed.
fn objects(output: &Output) -> Vec<Value> {
    let documents = wadmit_core::yaml::parse(output.stdout.as_bytes()).unwrap();
    documents.into_iter().map(|document| document.value).collect()
}

/// JSON values one after another.
fn stream(objects: impl IntoIterator<Item = Value>) -> String {
    objects.into_iter().map(|object| format!("{object}\n")).collect()
}
