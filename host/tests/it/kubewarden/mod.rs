//! The edges of Kubewarden's ABI, with guests in WebAssembly text.

mod abi;
mod command;
mod import;
mod loading;

use serde_json::{Value, json};

use crate::support::*;

/// A waPC guest in WebAssembly text. `{NAME}` in its code is the address and length of that text.
struct Wapc {
    validate: String,
    validate_settings: String,
    /// Further fields of the module.
    extra: String,
    texts: Vec<(&'static str, String)>,
}

/// Where a guest's payload is put.
const PAYLOAD: usize = 65536;

impl Wapc {
    fn validating(code: &str) -> Self {
        Self {
            validate: code.into(),
            validate_settings: "(call $respond {valid}) (i32.const 1)".into(),
            extra: String::new(),
            texts: Vec::new(),
        }
        .text("valid", json!({"valid": true}))
        .text("accept", json!({"accepted": true}))
    }

    fn answering(answer: impl ToString) -> Self {
        Self::validating("(call $respond {answer}) (i32.const 1)").text("answer", answer)
    }

    fn text(mut self, name: &'static str, text: impl ToString) -> Self {
        self.texts.push((name, text.to_string()));
        self
    }

    fn with(mut self, field: &str) -> Self {
        self.extra += field;
        self
    }

    fn build(&self) -> Vec<u8> {
        let Self { validate, validate_settings, extra, .. } = self;
        let mut module = format!(
            r#"(import "wapc" "__guest_request" (func $request (param i32 i32)))
            (import "wapc" "__guest_response" (func $respond (param i32 i32)))
            (import "wapc" "__guest_error" (func $error (param i32 i32)))
            (import "wapc" "__console_log" (func $log (param i32 i32)))
            (import "wapc" "__host_call" (func $host (param i32 i32 i32 i32 i32 i32 i32 i32) (result i32)))
            (import "wapc" "__host_error" (func $host_error (param i32)))
            (import "wapc" "__host_error_len" (func $host_error_len (result i32)))
            (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
            (memory (export "memory") 2)
            (func (export "__guest_call") (param $operation i32) (param $length i32) (result i32)
              (call $request (i32.const 0) (i32.const {PAYLOAD}))
              (if (result i32) (i32.eq (local.get $operation) (i32.const 8))
                (then {validate}) (else {validate_settings})))
            {extra}"#
        );
        module = module.replace("{payload}", &format!("(i32.const {PAYLOAD}) (local.get $length)"));
        for (index, (name, text)) in self.texts.iter().enumerate() {
            let at = format!("(i32.const {})", 1024 * (index + 1));
            module =
                module.replace(&format!("{{{name}}}"), &format!("{at} (i32.const {})", text.len()));
            module += &format!("(data {at} \"{}\")", escaped(text));
        }
        wat(&format!("(module {module})"))
    }
}

fn escaped(text: &str) -> String {
    text.bytes().map(|byte| format!("\\{byte:02x}")).collect()
}

/// The section that `kwctl annotate` adds.
fn metadata(value: Value) -> String {
    format!(r#"(@custom "io.kubewarden.metadata" "{}")"#, escaped(&value.to_string()))
}
