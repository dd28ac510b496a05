//! Waiting for a condition.

use std::{
    fmt::Debug,
    time::{Duration, Instant},
};

/// Long enough for a machine that is busy with much else.
pub const PATIENCE: Duration = Duration::from_secs(180);

/// Polls until `probe` gives `Ok`. Its last `Err` says what was seen instead.
pub async fn eventually<T, E: Debug>(
    what: &str,
    mut probe: impl AsyncFnMut() -> Result<T, E>,
) -> T {
    let started = Instant::now();
    let mut pause = Duration::from_millis(20);
    loop {
        match probe().await {
            Ok(value) => return value,
            Err(seen) => assert!(started.elapsed() < PATIENCE, "gave up on {what}: {seen:#?}"),
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(400));
    }
}
