//! The limits on one plugin, just inside and just outside.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::json;
use tokio::time::Instant;
use wadmit_core::{failure::Cause, limits::*};
use wadmit_memory::Account;
use wadmit_sandbox::{Input, Lookups};

use super::{
    gate::{Gate, LOOK_UP},
    input, load, load_with, logged, module, outcome, run, times,
};
use crate::support::eventually;

const PAGE: usize = 64 << 10;

#[tokio::test]
async fn memory_grows_to_its_limit() {
    for (pages, expected) in [(16, Ok(true)), (17, Err(Cause::Memory))] {
        let wasm =
            module("", &format!("(drop (memory.grow (i32.const {}))) (call $allow)", pages - 2));
        let guest = load_with(&wasm, json!({"limits": {"memory": "1Mi"}})).await.unwrap();
        assert_eq!(outcome(&guest.call(input()).await), expected);
    }
}

#[tokio::test]
async fn a_table_cannot_take_the_memory_instead() {
    let called = run(
        "(table 1 funcref)",
        "(drop (table.grow (ref.null func) (i32.const 99999999))) (call $allow)",
    );
    assert_eq!(outcome(&called.await), Err(Cause::Memory));
}

#[tokio::test]
async fn an_answer_is_taken_up_to_its_limit() {
    for (bytes, expected) in [(ANSWER_BYTES, Ok(true)), (ANSWER_BYTES + 1, Err(Cause::Answer))] {
        let admit = format!(
            "(drop (memory.grow (i32.const {}))) (memory.fill (i32.const 16) (i32.const 32) (i32.const {bytes}))
             (call $respond (i32.const 0) (i32.const {bytes}))",
            bytes / PAGE,
        );
        assert_eq!(outcome(&run("", &admit).await), expected);
    }
}

#[tokio::test]
async fn logs_are_kept_up_to_their_limits() {
    let flood = Err(Cause::LogFlood);
    for (lines, bytes, expected, kept) in [
        (LOG_LINES, 1, Ok(true), LOG_LINES),
        (LOG_LINES + 1, 0, flood, 8),
        (1, LOG_BYTES, Ok(true), 1),
        (1, LOG_BYTES + 1, flood, 0),
    ] {
        let log = format!("(call $log (i32.const 2) (i32.const 0) (i32.const {bytes}))");
        let called = run("", &format!("{} (call $allow)", times(lines, &log))).await;
        assert_eq!((outcome(&called), called.logs.len()), (expected, kept));
    }
}

#[tokio::test]
async fn lookups_past_their_number_or_size_are_refused_with_an_answer() {
    let show = |bytes| format!("(call $show (call $lookup (i32.const 0) (i32.const {bytes})))");
    let many = run("", &times(LOOKUPS_PER_CALL + 1, &show(2))).await;
    let large = run("", &(show(LOOKUP_QUERY_BYTES) + &show(LOOKUP_QUERY_BYTES + 1))).await;
    for answers in [&logged(&many)[LOOKUPS_PER_CALL - 1..], &logged(&large)] {
        assert!(answers[0].starts_with(r#"{"found":"#), "{answers:?}");
        assert!(answers[1].starts_with(r#"{"error":"tooLarge""#), "{answers:?}");
    }
}

#[tokio::test]
async fn calls_run_and_queue_up_to_their_limits() {
    let (guest, gate) = (load("", &format!("{LOOK_UP} (call $allow)")).await, Gate::closed());
    let mut running = gate.send(std::iter::repeat_n(&guest, CALLS_IN_FLIGHT + CALLS_QUEUED + 1));
    assert_eq!(running.join_next().await.unwrap().unwrap(), Err(Cause::Overload));
    gate.holds(CALLS_IN_FLIGHT).await;
    gate.open();
    assert_eq!(running.join_all().await, [Ok(true); CALLS_IN_FLIGHT + CALLS_QUEUED]);
}

#[tokio::test]
async fn a_run_of_host_calls_with_no_loop_still_times_out() {
    let import = r#"(import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))"#;
    let calls = "(drop (call $random (i32.const 4096) (i32.const 1048576)))".repeat(1000);
    let wasm = module(import, &format!("(drop (memory.grow (i32.const 16))) {calls}"));
    let guest = load_with(&wasm, json!({"limits": {"timeout": "20ms"}})).await.unwrap();
    assert_eq!(outcome(&guest.call(input()).await), Err(Cause::Timeout));
}

#[tokio::test]
async fn a_denial_stands_though_its_call_is_cut_off_or_its_answer_is_too_large() {
    /// Holds a lookup past every deadline, as a starved thread would.
    struct Never;
    impl Lookups for Never {
        fn answer<'a>(&'a self, _: &'a [u8], _: Instant, _: &'a Account) -> BoxFuture<'a, String> {
            Box::pin(std::future::pending())
        }
    }
    let outlast = "(local.set $n (i32.wrap_i64 (call $now)))
        (loop $again (br_if $again (i32.lt_u (i32.sub (i32.wrap_i64 (call $now)) (local.get $n)) (i32.const 300))))";
    let wasm = module("", &format!("(call $deny) {outlast} {LOOK_UP}"));
    let guest = load_with(&wasm, json!({"limits": {"timeout": "2s"}})).await.unwrap();
    assert_eq!(
        outcome(&guest.call(Input { lookups: Arc::new(Never), ..input() }).await),
        Ok(false)
    );

    let huge = format!(
        "(drop (memory.grow (i32.const 200))) (call $respond (i32.const 32) (i32.const {}))",
        ANSWER_BYTES + 1
    );
    assert_eq!(outcome(&run("", &huge).await), Ok(false));
}

#[tokio::test]
async fn what_a_looping_guest_logged_survives_its_timeout() {
    let wasm = module(
        "",
        "(call $log (i32.const 2) (i32.const 2) (i32.const 7)) (loop $again (br $again))",
    );
    let guest = load_with(&wasm, json!({"limits": {"timeout": "200ms"}})).await.unwrap();
    // A machine that is busy enough can hold the guest past the time it has to say so itself.
    eventually("the log of a call that timed out", async || {
        let called = guest.call(input()).await;
        assert_eq!(outcome(&called), Err(Cause::Timeout));
        if logged(&called) == ["allowed"] { Ok(()) } else { Err(called) }
    })
    .await;
}
