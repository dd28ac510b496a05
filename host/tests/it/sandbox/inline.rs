//! Calls that begin on their thread's own stack.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::*;

/// Answers with the number of earlier lookups.
#[derive(Default)]
struct Counting(AtomicUsize);

impl Lookups for Counting {
    fn answer<'a>(&'a self, _: &'a [u8], _: Instant, _: &'a Account) -> BoxFuture<'a, String> {
        let earlier = self.0.fetch_add(1, Relaxed);
        Box::pin(async move { earlier.to_string() })
    }
}

#[tokio::test]
async fn a_call_that_starts_again_to_wait_logs_and_looks_up_only_once() {
    // It traps if it finds the mark of an earlier start.
    let admit = "(if (i32.load (i32.const 64)) (then unreachable))
        (i32.store (i32.const 64) (i32.const 1))
        (call $show (call $settings))
        (call $show (call $lookup (i32.const 0) (i32.const 16)))
        (call $allow)";
    let (guest, lookups) = (load("", admit).await, Arc::new(Counting::default()));
    for earlier in 0..100 {
        let called = guest.call(Input { lookups: lookups.clone(), ..input() }).await;
        assert_eq!(outcome(&called), Ok(true));
        assert_eq!(logged(&called)[1..], [earlier.to_string()]);
    }
}
