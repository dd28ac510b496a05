//! What calls that wait cannot take from other paths, or from their own plugin.

use std::{iter::repeat_n, sync::Arc, thread, time::Duration};

use futures_util::future::BoxFuture;
use serde_json::json;
use tokio::time::{Instant, sleep};
use wadmit_core::{failure::Cause, limits::*};
use wadmit_memory::Account;
use wadmit_sandbox::{Engine, Guest, Input, Lookups, Options, Share};

use super::{
    gate::{Gate, LOOK_UP},
    input, load, load_into, logged, module, times,
};
use crate::support::eventually;

/// This many paths, each with a plugin that makes one lookup.
async fn paths(engine: &Arc<Engine>, count: usize, mode: &str) -> Vec<(Arc<Guest>, Share)> {
    let (wasm, mut paths) = (module("", &format!("{LOOK_UP} (call $allow)")), Vec::new());
    while paths.len() < count {
        let guest = load_into(engine, &wasm, json!({"mode": mode})).await.unwrap();
        paths.push((guest, Share::default()));
    }
    paths
}

#[tokio::test]
async fn a_path_has_instances_while_shadow_plugins_and_a_hundred_paths_hold_all_that_they_can() {
    let engine = Engine::new(Options::default()).unwrap();
    let (shadow, greedy, healthy) = (
        paths(&engine, 3, "shadow").await,
        paths(&engine, 100, "enforce").await,
        paths(&engine, 1, "enforce").await,
    );
    let (mut gates, mut running) = (Vec::new(), Vec::new());
    for (paths, calls, instances) in [
        (&shadow, 65, 64),
        (&greedy, 800, SHARED_INSTANCES + 100 * PATH_INSTANCES),
        (&healthy, 10, PATH_INSTANCES),
    ] {
        let gate = Gate::closed();
        running.push(gate.send_on(paths.iter().cycle().take(calls).cloned()));
        gate.holds(instances).await;
        gates.push(gate);
    }
    for (gate, calls) in gates.iter().zip(running).rev() {
        gate.open();
        assert!(calls.join_all().await.iter().all(|outcome| *outcome == Ok(true)));
    }
}

#[tokio::test]
async fn when_too_many_calls_wait_the_path_with_the_most_makes_room() {
    let engine = Engine::new(Options { waiting_calls: Some(10), ..Options::default() }).unwrap();
    let paths = paths(&engine, 2, "enforce").await;
    let gates = [Gate::closed(), Gate::closed()];
    let mut first = gates[0].send_on(repeat_n(paths[0].clone(), 10));
    gates[0].holds(10).await;
    let mut second = gates[1].send_on(repeat_n(paths[1].clone(), 7));
    for (calls, shed) in [(&mut first, 5), (&mut second, 2)] {
        for _ in 0..shed {
            assert_eq!(calls.join_next().await.unwrap().unwrap(), Err(Cause::Overload));
        }
    }
    for (gate, calls) in gates.iter().zip([first, second]) {
        gate.open();
        assert_eq!(calls.join_all().await, [Ok(true); 5]);
    }
}

/// Answers, many time slices later, with the name of the thread that asked.
struct Slow;

impl Lookups for Slow {
    fn answer<'a>(&'a self, _: &'a [u8], _: Instant, _: &'a Account) -> BoxFuture<'a, String> {
        let thread = thread::current().name().unwrap().to_owned();
        Box::pin(async {
            sleep(Duration::from_millis(20)).await;
            thread
        })
    }
}

/// Waits for a call of `guest` that makes its last lookup on this thread, and so not in a lane.
/// A busy machine can make any one call outlast its slice.
async fn stays_on_this_thread(guest: &Arc<Guest>) {
    eventually("a call that stays on its thread", async || {
        let called = guest.call(Input { lookups: Arc::new(Slow), ..input() }).await;
        if logged(&called).last().copied() == thread::current().name() {
            Ok(())
        } else {
            Err(called)
        }
    })
    .await;
}

const SHOW_LOOKUP: &str = "(call $show (call $lookup (i32.const 0) (i32.const 2)))";

#[tokio::test]
async fn waiting_for_a_lookup_does_not_use_up_a_time_slice() {
    stays_on_this_thread(&load("", &format!("{} (call $allow)", times(3, SHOW_LOOKUP))).await)
        .await;
}

#[tokio::test]
async fn a_call_that_ran_long_and_now_waits_does_not_send_the_next_to_the_lane() {
    // Runs for 50 ms if its first lookup gives two bytes, as only the gate's does.
    let admit = format!(
        "(if (i32.eq (call $lookup (i32.const 0) (i32.const 2)) (i32.const 2)) (then
           (local.set $n (i32.wrap_i64 (call $now)))
           (loop $again (br_if $again
             (i32.lt_u (i32.sub (i32.wrap_i64 (call $now)) (local.get $n)) (i32.const 50))))))
         {SHOW_LOOKUP} (call $allow)"
    );
    let (guest, gate) = (load("", &admit).await, Gate::closed());
    let running = gate.send([&guest].into_iter());
    gate.holds(1).await;
    gate.let_one_by();
    gate.holds(2).await;
    stays_on_this_thread(&guest).await;
    gate.open();
    assert_eq!(running.join_all().await, [Ok(true)]);
}
