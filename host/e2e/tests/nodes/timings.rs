//! How long each step took and what became of its writes, as rows for `docs/nodes.md`.

use std::time::{Duration, Instant};

use crate::traffic::Write;

/// Prints its table when dropped, so that a failed test still shows how far it came.
#[derive(Default)]
pub struct Timings {
    rows: String,
}

impl Timings {
    pub fn add(&mut self, step: &str, took: Duration, writes: &[Write]) {
        let failed = writes.iter().filter(|write| write.result.is_err()).count();
        self.rows += &format!("| {step} | {} | {} | {failed} |\n", took.as_secs(), writes.len());
    }
}

impl Drop for Timings {
    fn drop(&mut self) {
        println!("\n| Step | Seconds | Writes | Failed |\n|---|--:|--:|--:|\n{}", self.rows);
    }
}

pub async fn timed(step: impl Future<Output = ()>) -> Duration {
    let started = Instant::now();
    step.await;
    started.elapsed()
}
