//! A rate limit for log lines that come in floods.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

const INTERVAL: Duration = Duration::from_secs(1);

/// Holds when the last line passed, and how many have been skipped since.
#[derive(Default)]
pub struct Throttle(Mutex<(Option<Instant>, u64)>);

impl Throttle {
    /// `Some` for one line a second. It holds that line's `skipped` field, if any were.
    pub fn pass(&self) -> Option<Option<u64>> {
        let (last, skipped) = &mut *self.0.lock();
        if last.is_some_and(|last| last.elapsed() < INTERVAL) {
            *skipped += 1;
            return None;
        }
        *last = Some(Instant::now());
        Some(Some(std::mem::take(skipped)).filter(|skipped| *skipped > 0))
    }
}

#[tokio::test(start_paused = true)]
async fn one_line_a_second_passes_and_counts_those_before_it() {
    let throttle = Throttle::default();
    assert_eq!([(); 3].map(|()| throttle.pass()), [Some(None), None, None]);
    for skipped in [Some(2), None] {
        tokio::time::sleep(INTERVAL).await;
        assert_eq!(throttle.pass(), Some(skipped));
    }
}
