//! How long a request may take.

use std::time::Duration;

use wadmit_core::limits::LONGEST_TIMEOUT;

/// The part of the API server's `timeout` that plugins get.
///
/// The API server rounds the time that it has left up to a whole second, and has been counting
/// since before it connected. Short timeouts cannot spare that second, and give up a quarter.
pub(super) fn budget(timeout: Duration) -> Duration {
    let timeout = timeout.min(LONGEST_TIMEOUT);
    timeout - (timeout / 4).min(Duration::from_millis(1250))
}

#[test]
fn plugins_get_less_than_the_api_server_waits() {
    let budgets = [1, 2, 10, 3600].map(|seconds| budget(Duration::from_secs(seconds)).as_millis());
    assert_eq!(budgets, [750, 1500, 8750, 28_750]);
}
