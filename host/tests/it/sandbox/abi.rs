//! ABI version 1, and what one call can know of another.

use std::time::SystemTime;

use serde_json::json;
use wadmit_core::failure::Cause;

use super::{input, load, load_with, logged, module, outcome, run};
use crate::support::wat;

#[tokio::test]
async fn the_smallest_plugin_in_the_docs_allows() {
    let text = &crate::support::blocks("docs/abi.md", "wat")[0];
    let guest = load_with(&wat(text), json!({})).await.unwrap();
    assert_eq!(outcome(&guest.call(input()).await), Ok(true));
}

#[tokio::test]
async fn a_guest_reads_its_request_settings_and_lookups() {
    let data = r#"(data (i32.const 100) "/object/metadata/name/oldObject")"#;
    let admit = "
        (call $show (call $request (i32.const 100) (i32.const 21)))
        (call $show (call $request (i32.const 121) (i32.const 10)))
        (call $show (call $settings))
        (call $show (call $lookup (i32.const 100) (i32.const 7)))
        (if (i32.ne (call $request (i32.const 100) (i32.const 20)) (i32.const -1)) (then unreachable))
        (if (i32.ne (call $request (i32.const 101) (i32.const 6)) (i32.const -1)) (then unreachable))
        (call $allow)";
    let guest =
        load_with(&module(data, admit), json!({"settings": {"a": 9007199254740993_u64}})).await;
    let called = guest.unwrap().call(input()).await;
    assert_eq!(outcome(&called), Ok(true));
    assert_eq!(
        logged(&called),
        [r#""web""#, "null", r#"{"a":9007199254740993}"#, r#"{"found":7}"#]
    );
}

#[tokio::test]
async fn now_is_unix_time_in_milliseconds() {
    let before = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis();
    let check =
        format!("(i64.lt_u (i64.sub (call $now) (i64.const {before})) (i64.const 3600000))");
    assert_eq!(outcome(&run("", &format!("(if {check} (then (call $allow)))")).await), Ok(true));
}

#[tokio::test]
async fn bad_pointers_and_lengths_are_that_calls_failure() {
    for (ptr, len) in [(131_072, 1), (131_071, 2), (-1, 2), (0, -1), (i32::MAX, i32::MAX)] {
        let at = format!("(i32.const {ptr}) (i32.const {len})");
        let calls = [
            format!("(drop (call $request {at}))"),
            format!("(drop (call $lookup {at}))"),
            format!("(call $respond {at})"),
            format!("(call $log (i32.const 2) {at})"),
        ];
        for call in calls {
            assert_eq!(
                outcome(&run("", &format!("{call} (call $allow)")).await),
                Err(Cause::Trap),
                "{call}"
            );
        }
    }
    for (ptr, cap, expected) in
        [(131_070, 2, Ok(true)), (131_071, 2, Err(Cause::Trap)), (200, 1, Err(Cause::Trap))]
    {
        let admit = format!(
            "(drop (call $settings)) (call $take (i32.const {ptr}) (i32.const {cap})) (call $allow)"
        );
        assert_eq!(outcome(&run("", &admit).await), expected, "{admit}");
    }
}

#[tokio::test]
async fn a_crash_takes_back_an_allow_but_not_a_denial() {
    assert_eq!(outcome(&run("", "(call $allow) unreachable").await), Err(Cause::Trap));
    assert_eq!(outcome(&run("", "(call $deny) unreachable").await), Ok(false));
    assert_eq!(outcome(&run("", "(call $deny) (call $allow)").await), Ok(false));
}

/// Allows only if memory and globals are as `configure` left them, then scribbles on all of it.
#[tokio::test]
async fn every_call_starts_from_what_configure_left_and_sees_nothing_of_the_last() {
    let state = r#"
        (global $count (mut i32) (i32.const 0))
        (func (export "_initialize") (global.set $count (i32.const 10)))
        (func (export "wadmit_v1_configure")
          (call $show (call $lookup (i32.const 0) (i32.const 2)))
          (global.set $count (i32.sub (global.get $count) (call $request (i32.const 0) (i32.const 0))))
          (memory.fill (i32.const 4096) (i32.const 0) (i32.const 4096))
          (i32.store (i32.const 64) (i32.const 7)))"#;
    let admit = "
        (if (i32.ne (global.get $count) (i32.const 11)) (then unreachable))
        (if (i32.ne (i32.load (i32.const 64)) (i32.const 7)) (then unreachable))
        (if (i32.ne (memory.grow (i32.const 62)) (i32.const 2)) (then unreachable))
        (local.set $n (i32.const 72))
        (loop $again
          (if (i64.ne (i64.load (local.get $n)) (i64.const 0)) (then unreachable))
          (br_if $again (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 8))) (i32.const 0x400000))))
        (call $allow)
        (global.set $count (i32.const 99))
        (memory.fill (i32.const 0) (i32.const 0x55) (i32.const 0x400000))";
    let changes_tables = "(table 1 funcref) (func (table.set (i32.const 0) (ref.null func)))";
    let snapshotted = load(state, admit).await;
    let rerun = load(&format!("{state} {changes_tables}"), admit).await;
    assert!(snapshotted.starts_initialized() && !rerun.starts_initialized());
    assert!(snapshotted.program().logs()[0].text.contains("notGranted"));
    for _ in 0..20 {
        for guest in [&snapshotted, &rerun] {
            let called = guest.call(input()).await;
            assert_eq!((outcome(&called), logged(&called)), (Ok(true), vec![]));
        }
    }
}
