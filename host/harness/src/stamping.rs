//! Modules that stamp objects with their version, and waits for a host to take up a change.

use serde_json::{Value, json};

use crate::{
    host::Host,
    objects::{merged, webhook},
    tools::wat,
    wait::eventually,
};

/// A module that sets `metadata.<field>` to `{"version": version}`.
pub fn stamping(field: &str, version: &str) -> Vec<u8> {
    stamping_with(field, version, "")
}

/// The same, with further WebAssembly text inside the module.
pub fn stamping_with(field: &str, version: &str, more: &str) -> Vec<u8> {
    let op =
        json!({"op": "add", "path": format!("/metadata/{field}"), "value": {"version": version}});
    let answer = json!({"allowed": true, "patch": [op]}).to_string();
    wat(&format!(
        r#"(module
            (import "wadmit_v1" "respond" (func $respond (param i32 i32)))
            (memory (export "memory") 80)
            (func (export "wadmit_v1_admit") (call $respond (i32.const 0) (i32.const {})))
            (data (i32.const 0) {answer:?})
            {more})"#,
        answer.len()
    ))
}

/// A module whose answer is its settings, which `configure` keeps. Given none, that never returns.
pub fn echoing(more: &str) -> Vec<u8> {
    wat(&format!(
        r#"(module
            (import "wadmit_v1" "settings" (func $settings (result i32)))
            (import "wadmit_v1" "take" (func $take (param i32 i32)))
            (import "wadmit_v1" "respond" (func $respond (param i32 i32)))
            (memory (export "memory") 1)
            (global $length (mut i32) (i32.const 0))
            (func (export "wadmit_v1_configure")
              (global.set $length (call $settings))
              (loop $hang (br_if $hang (i32.eq (global.get $length) (i32.const 2))))
              (call $take (i32.const 0) (global.get $length)))
            (func (export "wadmit_v1_admit") (call $respond (i32.const 0) (global.get $length)))
            {more})"#
    ))
}

/// A fail-closed webhook with one plugin: `/a` runs `a.wasm`.
pub fn fail_closed(path: &str) -> Value {
    let plugin = json!({"module": format!("{}.wasm", &path[1..]), "limits": {"timeout": "25s"}});
    merged(webhook(path, [plugin]), json!({"failurePolicy": "Fail", "timeoutSeconds": 30}))
}

/// Waits until the JSON at this pointer into `/status` has this text in it.
pub async fn status_says(host: &Host, pointer: &str, text: &str) {
    eventually(&format!("`{text}` at {pointer} in /status"), async || {
        let status = host.admin("/status").await.json();
        let found = status.pointer(pointer).is_some_and(|value| value.to_string().contains(text));
        if found { Ok(()) } else { Err(status.to_string()) }
    })
    .await;
}

pub async fn metric_becomes(host: &Host, name: &str, labels: &[(&str, &str)], want: f64) {
    eventually(&format!("{name}{labels:?} = {want}"), async || {
        let metrics = host.metrics().await;
        let is_exported = metrics.samples.iter().any(|sample| sample.name == name);
        let value = is_exported.then(|| metrics.sum(name, labels));
        if value == Some(want) { Ok(()) } else { Err(value) }
    })
    .await;
}
