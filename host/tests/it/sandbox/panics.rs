//! A panic in a host function is the failure of that call, on whichever thread it runs.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::json;
use tokio::time::Instant;
use wadmit_core::failure::Cause;
use wadmit_memory::Account;
use wadmit_sandbox::{Input, Lookups};

use super::{input, load_with, module, outcome};

const LOOKUP: &str = "(drop (call $lookup (i32.const 0) (i32.const 2)))";

/// Runs for 50 ms, which takes a call off the thread that started it.
const LINGER: &str = "(global.set $until (i64.add (call $now) (i64.const 50)))
    (loop $again (br_if $again (i64.lt_s (call $now) (global.get $until))))";

struct Panicking;

impl Lookups for Panicking {
    fn answer<'a>(&'a self, _: &'a [u8], _: Instant, _: &'a Account) -> BoxFuture<'a, String> {
        Box::pin(async { panic!("a bug in a lookup") })
    }
}

#[tokio::test]
async fn a_panic_fails_only_its_own_call_and_takes_no_denial_back() {
    for (mode, before) in [("enforce", ""), ("enforce", LINGER), ("shadow", "")] {
        for (code, expected, afterwards) in [
            (format!("{before} {LOOKUP} (call $allow)"), Err(Cause::Trap), Ok(true)),
            (format!("(call $deny) {before} {LOOKUP}"), Ok(false), Ok(false)),
        ] {
            let wasm = module("(global $until (mut i64) (i64.const 0))", &code);
            let guest = load_with(&wasm, json!({"mode": mode})).await.unwrap();
            let called = guest.call(Input { lookups: Arc::new(Panicking), ..input() }).await;
            assert_eq!(outcome(&called), expected, "{mode}: {code}");
            assert_eq!(outcome(&guest.call(input()).await), afterwards, "{mode}: {code}");
        }
    }
}
