//! The one memory budget of a process.
//!
//! Whatever grows takes a [`Charge`] before it allocates. A request's charges go to its
//! [`Account`], and wait when there is no room. What nothing charges for, such as the program
//! itself, is measured and taken off the room that is left.
//!
//! Like the allocator, the budget is global. It has no limit until [`start`] gives it one.

mod account;
pub mod allocator;
mod budget;
mod cgroup;
mod charge;
mod holdings;
mod ledger;
mod monitor;
mod purpose;
mod queue;
#[cfg(test)]
mod tests;

use std::num::NonZero;

pub use account::{Account, Idle, PathShare};
pub use budget::{Budget, Usage};
pub use cgroup::cgroup_limit;
pub use charge::Charge;
pub use purpose::Purpose;
pub use queue::Exhausted;

const MIB: usize = 1 << 20;

static BUDGET: Budget = Budget::unlimited();

/// The budget of this process.
pub fn budget() -> &'static Budget {
    &BUDGET
}

/// Keeps this process under `limit` bytes from now on. Call it before any other thread starts.
pub fn start(limit: usize) -> std::io::Result<()> {
    BUDGET.set_limit(limit);
    allocator::tune(limit, threads());
    monitor::start(&BUDGET)
}

/// How many threads to give a pool of them. Each has a stack and buffers that nothing charges for,
/// so their number follows the limit and not the size of the node.
pub fn threads() -> usize {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    threads_for(cores, BUDGET.limit())
}

fn threads_for(cores: usize, limit: usize) -> usize {
    cores.min((limit / (256 * MIB)).clamp(2, 8))
}
