//! What is charged, and how much more each kind of request may have.
//!
//! The room is what the limit leaves once lasting and measured memory are taken off. Large
//! requests may fill part of it and small ones more. The rest is a reserve that paths share equally.

use std::thread::Thread;

use crate::{
    MIB,
    purpose::{Amounts, Purpose},
};

/// The reserve that a path needs: an instance of a small plugin, with its request.
const PATH_RESERVE_BYTES: usize = 3 * MIB;

/// Under a limit too low for the modules and caches, small requests are still answered.
const LEAST_ROOM_BYTES: usize = 8 * MIB;

/// An amount that makes no difference under this limit.
pub(crate) fn little(limit: usize) -> usize {
    limit / 32
}

pub(crate) struct Ledger {
    pub limit: usize,
    /// Resident memory that nothing is charged for.
    pub overhead: usize,
    pub charged: Amounts,
    pub paths: usize,
    /// The monitor's thread, while it waits for the budget to become busy.
    pub idle_monitor: Option<Thread>,
}

/// In the order in which they are served.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Priority {
    /// A small request on a path that is within its share of the reserve.
    Reserved,
    /// Work that is no request's. No flood of requests may keep out the config that would end it.
    Loading,
    Small,
    Large,
    Shadow,
}

impl Ledger {
    /// What requests and loads hold.
    pub fn in_flight(&self) -> usize {
        self.charged.total() - self.charged.of(&Purpose::LASTING)
    }

    /// Whether so much is in flight that the process must be measured often.
    pub fn is_busy(&self) -> bool {
        self.in_flight() > little(self.limit)
    }

    pub fn wake_monitor(&mut self) {
        self.idle_monitor.take().iter().for_each(Thread::unpark);
    }

    /// What they may hold. A sixteenth of the limit is left for what is spent between two
    /// measurements, and for the kernel's own memory.
    fn room(&self) -> usize {
        let taken = self.limit / 16 + self.overhead + self.charged.of(&Purpose::LASTING);
        self.limit.saturating_sub(taken).max(LEAST_ROOM_BYTES)
    }

    fn reserve(&self, room: usize) -> usize {
        (self.paths * PATH_RESERVE_BYTES).clamp(room / 8, room / 3)
    }

    pub fn path_share(&self) -> usize {
        self.reserve(self.room()) / self.paths.max(1)
    }

    /// How much may be in flight once a request of this priority has been charged.
    pub fn ceiling(&self, priority: Priority) -> usize {
        let room = self.room();
        match priority {
            Priority::Reserved => room,
            Priority::Loading => room - room / 8,
            Priority::Small => room - self.reserve(room),
            Priority::Large => room - self.reserve(room) - room / 8,
            Priority::Shadow => room / 2,
        }
    }

    /// The same for bodies alone, which must leave room for judging them.
    pub fn bodies_ceiling(&self, priority: Priority) -> usize {
        let ceiling = self.ceiling(priority);
        if priority == Priority::Reserved { ceiling } else { ceiling / 3 * 2 }
    }

    pub fn fits(&self, priority: Priority, purpose: Purpose, more: usize) -> bool {
        // Requests come and go too quickly to decide what is kept.
        let kept = [Purpose::Modules, Purpose::Caches];
        if kept.contains(&purpose) {
            return self.charged.of(&kept) + more <= self.limit / 2
                && (purpose != Purpose::Caches
                    || self.charged.of(&[purpose]) + more <= self.limit / 8 * 3);
        }
        self.in_flight() + more <= self.ceiling(priority)
            && (purpose != Purpose::Bodies
                || self.charged.of(&[purpose]) + more <= self.bodies_ceiling(priority))
    }
}
