//! What the pool of instances keeps resident between calls.
//!
//! Restoring a page by copying spares the next call a page fault, but a slot never gives such a page
//! back. So how much a slot keeps follows from the memory limit, and a slot is charged for from its
//! first use on.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use wadmit_memory::{Charge, Purpose, budget};
use wasmtime::{Config, PoolingAllocationConfig, PoolingAllocatorMetrics};

/// As deep as an ordinary call goes. The rest of a stack is given back, or a plugin that recurses
/// would leave a mebibyte in every slot.
const STACK_BYTES: usize = 16 << 10;

/// The part of the limit that the pool gets none of.
const NEEDED_ELSEWHERE: usize = 192 << 20;

/// The bytes that one slot keeps.
#[derive(Clone, Copy)]
pub(crate) struct Kept {
    memory: usize,
    table: usize,
}

impl Kept {
    pub fn by_each_of(slots: usize) -> Self {
        let all = budget().limit().saturating_sub(NEEDED_ELSEWHERE) / 8 * 3;
        let memory = (all / slots).min(2 << 20) & !0xffff;
        Self { memory, table: (memory / 32).next_multiple_of(4 << 10).max(4 << 10) }
    }

    pub fn apply(self, config: &mut Config, pool: &mut PoolingAllocationConfig) {
        config.async_stack_zeroing(true);
        pool.linear_memory_keep_resident(self.memory)
            .table_keep_resident(self.table)
            .async_stack_keep_resident(STACK_BYTES);
    }
}

pub(crate) struct Residue {
    kept: Kept,
    /// `None` without a pool.
    pool: Option<PoolingAllocatorMetrics>,
    slots_used: AtomicUsize,
    charge: Mutex<Charge>,
}

impl Residue {
    pub fn new(engine: &wasmtime::Engine, kept: Kept) -> Self {
        let (pool, charge) = (engine.pooling_allocator_metrics(), budget().charge(Purpose::Pool));
        Self { kept, pool, slots_used: AtomicUsize::new(0), charge: Mutex::new(charge) }
    }

    /// Call it while an instance is alive, and so still charged for in full.
    pub fn update(&self) {
        let Some(pool) = &self.pool else { return };
        let used = pool.memories() + pool.unused_warm_memories() as usize;
        if used > self.slots_used.load(Relaxed) {
            let mut charge = self.charge.lock();
            let used = self.slots_used.fetch_max(used, Relaxed).max(used);
            charge.set(used * (self.kept.memory + self.kept.table + STACK_BYTES));
        }
    }
}
