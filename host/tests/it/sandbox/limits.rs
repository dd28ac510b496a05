//! The limits on one plugin, just inside and just outside.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use futures_util::future::BoxFuture;
use serde_json::json;
use tokio::{sync::Semaphore, task::JoinSet, time::Instant};
use wadmit::{
    limits::*,
    sandbox::{Cause, Guest, Input, Lookups},
};

use super::{input, load, load_with, logged, module, outcome, run, times};
use crate::support::eventually;

const PAGE: usize = 64 << 10;
const LOOK_UP: &str = "(drop (call $lookup (i32.const 0) (i32.const 2)))";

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

/// Holds every lookup until it is opened.
struct Gate {
    reached: AtomicUsize,
    open: Semaphore,
}

impl Lookups for Gate {
    fn answer<'a>(&'a self, _: &'a [u8], _: Instant) -> BoxFuture<'a, String> {
        self.reached.fetch_add(1, SeqCst);
        Box::pin(async { self.open.acquire().await.map(|_| "{}".to_owned()).unwrap() })
    }
}

/// Makes `calls` at once, of which `held` must reach their lookup and one must fail for `cause`.
async fn crowd(guest: Arc<Guest>, calls: usize, held: usize, cause: Cause) {
    let gate = Arc::new(Gate { reached: AtomicUsize::new(0), open: Semaphore::new(0) });
    let mut running = JoinSet::new();
    for _ in 0..calls {
        let (guest, input) = (guest.clone(), Input { lookups: gate.clone(), ..input() });
        running.spawn(async move { outcome(&guest.call(input).await) });
    }
    assert_eq!(running.join_next().await.unwrap().unwrap(), Err(cause));
    let reached =
        async || Some(gate.reached.load(SeqCst)).filter(|count| *count >= held).ok_or("too few");
    assert_eq!(eventually("the calls to start", reached).await, held);
    gate.open.add_permits(1);
    assert_eq!(running.join_all().await, vec![Ok(true); calls - 1]);
}

#[tokio::test]
async fn calls_run_and_queue_up_to_their_limits() {
    let guest = load("", &format!("{LOOK_UP} (call $allow)")).await;
    crowd(guest, CALLS_IN_FLIGHT + CALLS_QUEUED + 1, CALLS_IN_FLIGHT, Cause::Overload).await;
}

#[tokio::test]
async fn calls_in_flight_share_a_bound_on_their_growth() {
    // Each grows by its own share and a further half of the limit.
    let pages = (OWN_GROWTH_BYTES + (4 << 20)) / PAGE;
    let wasm =
        module("", &format!("(drop (memory.grow (i32.const {pages}))) {LOOK_UP} (call $allow)"));
    let guest = load_with(&wasm, json!({"limits": {"memory": "8Mi"}})).await.unwrap();
    let fit = 2 * SHARED_GROWTH_FACTOR;
    for _ in 0..2 {
        crowd(guest.clone(), fit + 1, fit, Cause::Memory).await;
    }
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
