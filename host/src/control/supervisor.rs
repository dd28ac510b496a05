//! Restarting background work that dies.
//!
//! Failing `/healthz` instead would have the kubelet stop every replica at once whenever the cause
//! is something that they all read. A replica whose work is failing still serves what it has.

use std::{panic::AssertUnwindSafe, time::Duration};

use futures_util::FutureExt;
use prometheus_client::{
    metrics::{counter::Counter, family::Family},
    registry::Registry,
};
use tokio::time::{Instant, sleep};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// Well within a Lease's default duration.
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

/// Work that lasts as long as the process.
pub trait Task: Send {
    /// Its label in the log and in metrics.
    const NAME: &str;

    /// Never returns. After a panic it is called again with `restarted`, and must make up for
    /// whatever it was in the middle of.
    fn run(&mut self, restarted: bool) -> impl Future<Output = ()> + Send;
}

#[derive(Clone, Default)]
pub struct Supervisor {
    restarts: Family<[(&'static str, &'static str); 1], Counter>,
}

impl Supervisor {
    pub fn new(registry: &mut Registry) -> Self {
        let this = Self::default();
        let help = "Times that background work died and was started again";
        registry.register("task_restarts", help, this.restarts.clone());
        this
    }

    pub fn spawn(&self, mut task: impl Task + 'static) {
        let this = self.clone();
        tokio::spawn(async move { this.run(&mut task).await });
    }

    /// Keeps `task` running until this future is dropped.
    pub async fn run<T: Task>(&self, task: &mut T) {
        let restarts = self.restarts.get_or_create_owned(&[("task", T::NAME)]);
        let mut pause = FIRST_PAUSE;
        loop {
            let started = Instant::now();
            _ = AssertUnwindSafe(task.run(restarts.get() > 0)).catch_unwind().await;
            restarts.inc();
            if started.elapsed() > LONGEST_PAUSE {
                pause = FIRST_PAUSE;
            }
            tracing::error!(task = T::NAME, ?pause, "background work died; restarting it");
            sleep(pause).await;
            pause = (2 * pause).min(LONGEST_PAUSE);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Works for each of these many seconds in turn, and panics after each.
    struct Flaky {
        lives: std::vec::IntoIter<u64>,
        born: Instant,
        starts: Vec<(u64, bool)>,
    }

    impl Task for Flaky {
        const NAME: &str = "flaky";

        async fn run(&mut self, restarted: bool) {
            self.starts.push((self.born.elapsed().as_secs(), restarted));
            let Some(seconds) = self.lives.next() else { return std::future::pending().await };
            sleep(Duration::from_secs(seconds)).await;
            panic!("a bug in background work");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn work_that_dies_is_restarted_with_its_state_after_a_growing_pause_and_counted() {
        let mut registry = Registry::default();
        let lives = vec![0, 0, 0, 0, 0, 100].into_iter();
        let mut task = Flaky { lives, born: Instant::now(), starts: Vec::new() };
        let supervisor = Supervisor::new(&mut registry);
        tokio::time::timeout(Duration::from_secs(3600), supervisor.run(&mut task))
            .await
            .unwrap_err();

        assert_eq!(task.starts, [0, 1, 3, 7, 15, 23, 124].map(|second| (second, second > 0)));
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).unwrap();
        assert!(text.contains("task_restarts_total{task=\"flaky\"} 6\n"), "{text}");
    }
}
