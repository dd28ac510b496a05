//! Keeps calls waiting in a lookup for as long as a test likes.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use futures_util::future::BoxFuture;
use tokio::{sync::Semaphore, task::JoinSet, time::Instant};
use wadmit_core::failure::Cause;
use wadmit_memory::Account;
use wadmit_sandbox::{Guest, Input, Lookups, Share};

use super::{input, outcome};
use crate::support::eventually;

pub const LOOK_UP: &str = "(drop (call $lookup (i32.const 0) (i32.const 2)))";

/// Holds every lookup until it is opened.
pub struct Gate {
    reached: AtomicUsize,
    passes: Semaphore,
}

impl Lookups for Gate {
    fn answer<'a>(&'a self, _: &'a [u8], _: Instant, _: &'a Account) -> BoxFuture<'a, String> {
        self.reached.fetch_add(1, SeqCst);
        Box::pin(async {
            _ = self.passes.acquire().await.map(|pass| pass.forget());
            "{}".to_owned()
        })
    }
}

impl Gate {
    pub fn closed() -> Arc<Self> {
        Arc::new(Self { reached: AtomicUsize::new(0), passes: Semaphore::new(0) })
    }

    pub fn open(&self) {
        self.passes.close();
    }

    pub fn let_one_by(&self) {
        self.passes.add_permits(1);
    }

    /// Calls each of `guests` at once, on one path.
    pub fn send<'a>(
        self: &Arc<Self>,
        guests: impl Iterator<Item = &'a Arc<Guest>>,
    ) -> JoinSet<Result<bool, Cause>> {
        let share = Share::default();
        self.send_on(guests.map(|guest| (guest.clone(), share.clone())))
    }

    /// Calls each guest at once, on the path that has that share.
    pub fn send_on(
        self: &Arc<Self>,
        calls: impl Iterator<Item = (Arc<Guest>, Share)>,
    ) -> JoinSet<Result<bool, Cause>> {
        let calls = calls.map(|(guest, share)| {
            let input = Input { lookups: self.clone(), share, ..input() };
            async move { outcome(&guest.call(input).await) }
        });
        calls.collect()
    }

    /// Waits for this many calls to reach it, and sees that no more have.
    pub async fn holds(&self, calls: usize) {
        let reached = async || {
            Some(self.reached.load(SeqCst)).filter(|count| *count >= calls).ok_or("too few")
        };
        assert_eq!(eventually("the calls to start", reached).await, calls);
    }
}
