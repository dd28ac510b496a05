//! A rate limit for log lines that come in floods.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

const SECOND: Duration = Duration::from_secs(1);

/// Holds when the lines so far will have been paid for, and how many were skipped since the last.
#[derive(Default)]
pub struct Throttle(Mutex<(Option<Instant>, u64)>);

impl Throttle {
    /// `Some` for one line a second. It holds that line's `skipped` field, if any were.
    pub fn pass(&self) -> Option<Option<u64>> {
        self.pass_at(1, 1)
    }

    /// The same for `rate` lines a second, and up to `burst` at once after a pause. Neither is 0.
    pub fn pass_at(&self, rate: u32, burst: u32) -> Option<Option<u64>> {
        let (now, price) = (Instant::now(), SECOND / rate);
        let (paid_at, skipped) = &mut *self.0.lock();
        let owed = paid_at.map_or(Duration::ZERO, |at| at.saturating_duration_since(now));
        if owed > price * (burst - 1) {
            *skipped += 1;
            return None;
        }
        *paid_at = Some(now + owed + price);
        Some(Some(std::mem::take(skipped)).filter(|skipped| *skipped > 0))
    }
}

#[tokio::test(start_paused = true)]
async fn one_line_a_second_passes_and_counts_those_before_it() {
    let throttle = Throttle::default();
    assert_eq!([(); 3].map(|()| throttle.pass()), [Some(None), None, None]);
    for skipped in [Some(2), None] {
        tokio::time::sleep(SECOND).await;
        assert_eq!(throttle.pass(), Some(skipped));
    }
}

#[tokio::test(start_paused = true)]
async fn a_burst_passes_and_then_the_rate_and_a_long_pause_earns_only_another_burst() {
    let throttle = Throttle::default();
    for (pause, passed) in [(0, 50), (1, 10), (60, 50)] {
        tokio::time::sleep(SECOND * pause).await;
        assert_eq!((0..100).filter_map(|_| throttle.pass_at(10, 50)).count(), passed);
    }
}
