//! The sandbox, with tiny guests of one behaviour each.

mod abi;
mod gate;
mod inline;
mod limits;
mod loading;
mod panics;
mod shares;
mod wasi;

use std::{
    path::Path,
    sync::{Arc, LazyLock},
};

use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tokio::time::Instant;
use wadmit_core::{config::Source, failure::Cause, review::Request, verdict::Verdict};
use wadmit_memory::Account;
use wadmit_sandbox::{
    Called, Engine, Guest, Input, LoadError, Lookups, Module, ModuleFile, Options, Program,
};

use crate::support::{self, PATIENCE, Review, config, merged, pod, webhook};

static ENGINE: LazyLock<Arc<Engine>> = LazyLock::new(|| Engine::new(Options::default()).unwrap());

/// A module with all of the ABI imported, `$allow` and `$deny` defined, and `admit` as its code.
/// `more` may start with further imports.
fn module(more: &str, admit: &str) -> Vec<u8> {
    support::wat(&format!(
        r#"(module
          (import "wadmit_v1" "request" (func $request (param i32 i32) (result i32)))
          (import "wadmit_v1" "settings" (func $settings (result i32)))
          (import "wadmit_v1" "lookup" (func $lookup (param i32 i32) (result i32)))
          (import "wadmit_v1" "take" (func $take (param i32 i32)))
          (import "wadmit_v1" "now" (func $now (result i64)))
          (import "wadmit_v1" "respond" (func $respond (param i32 i32)))
          (import "wadmit_v1" "log" (func $log (param i32 i32 i32)))
          {more}
          (memory (export "memory") 2)
          (data (i32.const 0) "{{\"allowed\":true}}")
          (data (i32.const 32) "{{\"allowed\":false}}")
          (func $allow (call $respond (i32.const 0) (i32.const 16)))
          (func $deny (call $respond (i32.const 32) (i32.const 17)))
          (func $show (param $len i32)
            (call $take (i32.const 4096) (local.get $len))
            (call $log (i32.const 2) (i32.const 4096) (local.get $len)))
          (func (export "wadmit_v1_admit") (local $n i32) {admit}))"#
    ))
}

/// Code that runs `body` this many times.
fn times(count: usize, body: &str) -> String {
    format!(
        "(local.set $n (i32.const {count}))
         (loop $again {body} (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))"
    )
}

async fn load_with(wasm: &[u8], keys: Value) -> Result<Arc<Guest>, LoadError> {
    load_into(&ENGINE, wasm, keys).await
}

async fn load_into(
    engine: &Arc<Engine>,
    wasm: &[u8],
    keys: Value,
) -> Result<Arc<Guest>, LoadError> {
    let plugin = merged(json!({"module": "m.wasm", "limits": {"timeout": "28s"}}), keys);
    let text = config([webhook("/p", [plugin])]).to_string();
    let config = Source::parse(text.as_bytes(), Path::new("config.yaml")).unwrap().config;
    let spec = wadmit::webhook::spec(&config.webhooks[0].plugins[0]);
    let wasm = wasm.to_vec();
    let module = Module::load(engine, None, wasm.len(), move || ModuleFile::new(&wasm)).await?;
    let program = Program::load(engine, &module, &spec).await?;
    Ok(Arc::new(Guest::new(engine, program, &spec)))
}

async fn load(more: &str, admit: &str) -> Arc<Guest> {
    load_with(&module(more, admit), json!({})).await.unwrap()
}

async fn run(more: &str, admit: &str) -> Called {
    load(more, admit).await.call(input()).await
}

/// Finds every query's length.
struct Measuring;

impl Lookups for Measuring {
    fn answer<'a>(&'a self, query: &'a [u8], _: Instant, _: &'a Account) -> BoxFuture<'a, String> {
        Box::pin(async { json!({"found": query.len()}).to_string() })
    }
}

fn input() -> Input {
    let request = Request::parse(Review::create(pod("web")).0.to_string().into()).unwrap();
    let deadline = Instant::now() + PATIENCE;
    let (lookups, share) = (Arc::new(Measuring), Default::default());
    let account = wadmit_memory::budget().account();
    Input { request: Arc::new(request), changed: None, lookups, share, account, deadline }
}

/// Whether it allowed, or why it failed.
fn outcome(called: &Called) -> Result<bool, Cause> {
    let answer = called.result.as_ref().map_err(|failure| failure.cause)?;
    Ok(matches!(answer.verdict, Verdict::Allow(_)))
}

fn logged(called: &Called) -> Vec<&str> {
    called.logs.iter().map(|line| line.text.as_str()).collect()
}
