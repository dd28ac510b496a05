//! The ledger and the queue, under one lock.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::{
    ledger::Ledger,
    purpose::{Amounts, Purpose},
    queue::Queue,
};

/// Far above any machine's memory, and far from overflowing.
const UNLIMITED: usize = usize::MAX / 16;

pub struct Budget {
    limit: AtomicUsize,
    pub(crate) accounts_opened: AtomicU64,
    pub(crate) state: Mutex<State>,
}

pub(crate) struct State {
    pub ledger: Ledger,
    pub queue: Queue,
}

/// A budget at one moment, for metrics.
pub struct Usage {
    pub charged: [(Purpose, usize); Purpose::ALL.len()],
    pub overhead: usize,
    pub waiting: usize,
    pub waits: u64,
    pub refusals: u64,
}

impl Budget {
    pub(crate) const fn unlimited() -> Self {
        let charged = Amounts([0; Purpose::ALL.len()]);
        let ledger =
            Ledger { limit: UNLIMITED, overhead: 0, charged, paths: 0, idle_monitor: None };
        Self {
            limit: AtomicUsize::new(UNLIMITED),
            accounts_opened: AtomicU64::new(0),
            state: Mutex::new(State { ledger, queue: Queue::new() }),
        }
    }

    pub(crate) fn set_limit(&self, bytes: usize) {
        self.limit.store(bytes.min(UNLIMITED), Relaxed);
        self.state.lock().ledger.limit = self.limit();
    }

    pub fn limit(&self) -> usize {
        self.limit.load(Relaxed)
    }

    pub fn usage(&self) -> Usage {
        let State { ledger, queue } = &*self.state.lock();
        Usage {
            charged: Purpose::ALL.map(|purpose| (purpose, ledger.charged.of(&[purpose]))),
            overhead: ledger.overhead,
            waiting: queue.waiters.len(),
            waits: queue.waits,
            refusals: queue.refusals,
        }
    }
}
