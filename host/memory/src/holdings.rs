//! What one account and its path hold, and the priority that follows from it.
//!
//! The counters are atomic only so that they can be shared. They change under the budget's lock.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

use crate::{
    MIB,
    ledger::{Ledger, Priority},
    purpose::Purpose,
};

/// A request that holds more than this, beside a fresh instance, is a large one from then on.
const SMALL_REQUEST_BYTES: usize = 4 * MIB;

#[derive(Default)]
pub(crate) struct PathHoldings {
    held: AtomicUsize,
    /// The part of that which is [`Purpose::WORK`].
    work: AtomicUsize,
}

pub(crate) struct Holdings {
    /// Lower is older.
    pub number: u64,
    pub large: AtomicBool,
    pub instance_bytes: AtomicUsize,
    path: Option<Arc<PathHoldings>>,
    is_shadow: bool,
    held: [AtomicUsize; Purpose::ALL.len()],
}

impl Holdings {
    pub fn new(number: u64, path: Option<Arc<PathHoldings>>, is_shadow: bool) -> Self {
        let (large, instance_bytes, held) = Default::default();
        Self { number, large, instance_bytes, path, is_shadow, held }
    }

    pub fn held(&self, purposes: &[Purpose]) -> usize {
        purposes.iter().map(|purpose| self.held[*purpose as usize].load(Relaxed)).sum()
    }

    pub fn total(&self) -> usize {
        self.held(&Purpose::ALL)
    }

    pub fn path_total(&self) -> usize {
        self.path.as_ref().map_or(0, |path| path.held.load(Relaxed))
    }

    /// Where it stands when it asks for `more`.
    pub fn priority(&self, ledger: &Ledger, purpose: Purpose, more: usize) -> Priority {
        let Some(path) = &self.path else {
            return if self.is_shadow { Priority::Shadow } else { Priority::Loading };
        };
        let (own, held) = (self.total(), path.held.load(Relaxed));
        // An instance can be larger than a path's share, and the path must still run one at a time.
        let works_alone =
            || purpose.is_work() && path.work.load(Relaxed) == self.held(&Purpose::WORK);
        if self.large.load(Relaxed) || self.is_past_small(own + more) {
            Priority::Large
        } else if held <= own || works_alone() || held + more <= ledger.path_share() {
            Priority::Reserved
        } else {
            Priority::Small
        }
    }

    fn is_past_small(&self, bytes: usize) -> bool {
        bytes > SMALL_REQUEST_BYTES + self.instance_bytes.load(Relaxed)
    }

    pub fn add(&self, ledger: &mut Ledger, purpose: Purpose, bytes: usize) {
        ledger.charged.0[purpose as usize] += bytes;
        self.adjust(purpose, |held| held + bytes);
        if self.is_past_small(self.total()) {
            self.large.store(true, Relaxed);
        }
        if ledger.is_busy() {
            ledger.wake_monitor();
        }
    }

    pub fn remove(&self, ledger: &mut Ledger, purpose: Purpose, bytes: usize) {
        ledger.charged.0[purpose as usize] -= bytes;
        self.adjust(purpose, |held| held - bytes);
    }

    fn adjust(&self, purpose: Purpose, change: impl Fn(usize) -> usize) {
        let path = self.path.as_ref().map(|path| &path.held);
        let work = self.path.as_ref().filter(|_| purpose.is_work()).map(|path| &path.work);
        for held in path.into_iter().chain(work).chain([&self.held[purpose as usize]]) {
            held.store(change(held.load(Relaxed)), Relaxed);
        }
    }
}
