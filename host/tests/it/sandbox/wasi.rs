//! WASI gives a name, a clock, randomness and a log, and nothing else.

use wadmit_core::failure::Cause;
use wadmit_sandbox::{Called, Level};

use super::{logged, outcome, run};

const IMPORTS: &str = r#"
    (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "fd_prestat_get" (func $prestat (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "path_open" (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "sock_accept" (func $accept (param i32 i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "environ_sizes_get" (func $environ (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "clock_time_get" (func $clock (param i32 i64 i32) (result i32)))
    (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
    (import "wasi_snapshot_preview1" "args_sizes_get" (func $sizes (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "args_get" (func $args (param i32 i32) (result i32)))
    (func $is (param i32 i32) (if (i32.ne (local.get 0) (local.get 1)) (then unreachable)))
    ;; Two buffers, "one\nt" and "wo\n".
    (data (i32.const 100) "\74\00\00\00\05\00\00\00\79\00\00\00\03\00\00\00one\ntwo\n")"#;

async fn wasi(admit: &str) -> Called {
    run(IMPORTS, admit).await
}

fn print(fd: u32) -> String {
    format!("(call $write (i32.const {fd}) (i32.const 100) (i32.const 2) (i32.const 200))")
}

#[tokio::test]
async fn there_are_no_files_sockets_or_environment() {
    let zeros = |count| "(i32.const 0) ".repeat(count);
    let admit = format!(
        "(call $is (call $open {} (i64.const 0) (i64.const 0) {}) (i32.const 52))
         (call $is (call $accept {}) (i32.const 52))
         (call $is (call $read {}) (i32.const 52))
         (call $is (call $prestat (i32.const 3) (i32.const 200)) (i32.const 8))
         (call $is {} (i32.const 8))
         (call $is (call $environ (i32.const 100) (i32.const 104)) (i32.const 0))
         (call $is (i64.eqz (i64.load (i32.const 100))) (i32.const 1))
         (call $allow)",
        zeros(5),
        zeros(2),
        zeros(3),
        zeros(4),
        print(3),
    );
    assert_eq!(outcome(&wasi(&admit).await), Ok(true));
}

#[tokio::test]
async fn the_one_argument_is_the_modules_name() {
    let admit = "
        (memory.fill (i32.const 200) (i32.const 1) (i32.const 200))
        (call $is (call $sizes (i32.const 200) (i32.const 204)) (i32.const 0))
        (call $is (i32.load (i32.const 200)) (i32.const 1))
        (call $is (i32.load (i32.const 204)) (i32.const 2))
        (call $is (call $args (i32.const 208) (i32.const 300)) (i32.const 0))
        (call $is (i32.load8_u (i32.const 301)) (i32.const 0))
        (call $log (i32.const 2) (i32.load (i32.const 208)) (i32.const 1))";
    assert_eq!(logged(&wasi(admit).await), ["m"]);
}

#[tokio::test]
async fn printing_goes_to_the_log_and_explains_an_exit() {
    let called = wasi(&format!("(drop {}) (call $allow)", print(1))).await;
    assert_eq!((logged(&called), called.logs[0].level), (vec!["one", "two"], Level::Info));

    let failure =
        wasi(&format!("(drop {}) (call $exit (i32.const 2))", print(2))).await.result.unwrap_err();
    assert_eq!(
        (failure.cause, failure.to_string()),
        (Cause::Trap, "exited with status 2: one\ntwo".into())
    );

    let flood = wasi(&format!("(loop $again (drop {}) (br $again))", print(1))).await;
    assert_eq!(outcome(&flood), Err(Cause::LogFlood));
}

#[tokio::test]
async fn randomness_differs_from_call_to_call() {
    let admit = "(drop (call $random (i32.const 200) (i32.const 64))) (call $log (i32.const 2) (i32.const 200) (i32.const 64))";
    assert_ne!(logged(&wasi(admit).await), logged(&wasi(admit).await));
}

#[tokio::test]
async fn a_sleep_passes_on_the_clock_unless_it_would_pass_the_deadline() {
    let sleep = |nanoseconds: u64| {
        format!(
            "(i32.store (i32.const 316) (i32.const 1)) (i64.store (i32.const 324) (i64.const {nanoseconds}))
             (drop (call $clock (i32.const 1) (i64.const 1) (i32.const 200)))
             (call $is (call $poll (i32.const 300) (i32.const 400) (i32.const 1) (i32.const 500)) (i32.const 0))
             (drop (call $clock (i32.const 1) (i64.const 1) (i32.const 208)))
             (if (i64.ge_u (i64.sub (i64.load (i32.const 208)) (i64.load (i32.const 200))) (i64.const {nanoseconds}))
               (then (call $allow)))"
        )
    };
    assert_eq!(outcome(&wasi(&sleep(20_000_000)).await), Ok(true));
    assert_eq!(outcome(&wasi(&sleep(u64::MAX)).await), Err(Cause::Timeout));
}
