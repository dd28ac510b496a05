//! The one wasmtime engine of a process, with its pool, clock and threads.

use std::{num::NonZero, sync::Arc};

use thread_priority::{ThreadPriority, set_current_thread_priority};
use wasmtime::{Config, Enabled, Linker, PoolingAllocationConfig, WasmFeatures};

use super::{abi, lane::Lane, program::Programs, state::State, ticker::Ticker};
use crate::limits::PLUGIN_MEMORY_BYTES;

/// Instances at once. Each slot reserves 4 GiB of address space, and no memory until it is used.
const ENFORCING_SLOTS: usize = 448;
const SHADOW_SLOTS: usize = 64;

/// Go modules, the largest seen, have about 20,000.
pub(super) const TABLE_ELEMENTS: usize = 100_000;

/// Enough for a guest to recurse through an object at the nesting limit.
const GUEST_STACK_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Let Linux 6.7 and later say which pages a call changed, so that only those are restored.
    /// Asking costs more than restoring all of a small plugin's memory.
    pub pagemap_scan: bool,
    /// Count each call's instructions. Too slow to serve with; it makes cost testable.
    pub count_fuel: bool,
}

pub struct Engine {
    pub(super) linker: Linker<State>,
    /// The settings of the linker's engine, but for its pool.
    pub(super) compiler: Config,
    pub(super) ticker: Ticker,
    pub(super) programs: Programs,
    pub(super) count_fuel: bool,
    enforcing: Lane,
    shadow: Lane,
}

impl Engine {
    pub fn new(options: Options) -> anyhow::Result<Arc<Self>> {
        let mut compiler = base(options);
        let engine = pooled(compiler.clone(), options).or_else(|error| {
            tracing::warn!(
                error = format!("{error:#}"),
                "cannot reserve address space for the pooling allocator; falling back to \
                 on-demand instances, which are several times slower"
            );
            wasmtime::Engine::new(on_demand(&mut compiler))
        });
        let engine = engine.map_err(|error| anyhow::anyhow!("cannot start wasmtime: {error:#}"))?;
        let linker = abi::linker(&engine).map_err(|error| anyhow::anyhow!("{error:#}"))?;
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Ok(Arc::new(Self {
            linker,
            compiler,
            ticker: Ticker::start(engine)?,
            programs: Programs::default(),
            count_fuel: options.count_fuel,
            // Half the cores at most go to plugins that run long, so the rest can always serve.
            enforcing: Lane::new("wadmit-slow", cores.div_ceil(2), ENFORCING_SLOTS, || ())?,
            shadow: Lane::new("wadmit-shadow", 1, SHADOW_SLOTS, step_back)?,
        }))
    }

    pub(super) fn lane(&self, shadow: bool) -> &Lane {
        if shadow { &self.shadow } else { &self.enforcing }
    }

    /// Runs `work` on threads that serve no I/O: a shadow plugin's on its own, at a low priority.
    /// Dropping the future stops it. `None` if it panicked.
    pub async fn aside<T: Send + 'static>(
        &self,
        shadow: bool,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Option<T> {
        self.lane(shadow).run(work).await
    }
}

/// Makes this thread yield the processor to every other: nice 10 on Linux.
fn step_back() {
    let low = 24u8.try_into().map_or(ThreadPriority::Min, ThreadPriority::Crossplatform);
    if let Err(error) = set_current_thread_priority(low) {
        tracing::debug!(%error, "shadow plugins run at the host's own priority");
    }
}

fn base(options: Options) -> Config {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .consume_fuel(options.count_fuel)
        .max_wasm_stack(GUEST_STACK_BYTES)
        // Host functions, lookups included, run on what the guest leaves of this.
        .async_stack_size(8 * GUEST_STACK_BYTES)
        // Plugins report their own panics; nothing here reads a backtrace or unwinds through one.
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false)
        .native_unwind_info(false)
        // Modules from Go 1.26 need function references.
        .wasm_features(WasmFeatures::FUNCTION_REFERENCES, true)
        // One 32-bit memory is what limits and the ABI are about.
        .wasm_features(WasmFeatures::MULTI_MEMORY | WasmFeatures::MEMORY64, false);
    config
}

fn pooled(mut config: Config, options: Options) -> wasmtime::Result<wasmtime::Engine> {
    let slots = (ENFORCING_SLOTS + SHADOW_SLOTS) as u32;
    let pagemap_scan = options.pagemap_scan && PoolingAllocationConfig::is_pagemap_scan_available();
    let mut pool = PoolingAllocationConfig::new();
    pool.total_core_instances(slots)
        .total_memories(slots)
        .total_tables(slots)
        .total_stacks(slots)
        .max_memory_size(PLUGIN_MEMORY_BYTES)
        .table_elements(TABLE_ELEMENTS)
        // Only a check. It grows with a module's functions, and Go has many.
        .max_core_instance_size(8 << 20)
        // Restoring pages by copying spares the next call its page faults.
        .linear_memory_keep_resident(2 << 20)
        .table_keep_resident(64 << 10)
        // Each idle slot that stays tied to its module holds up to the two amounts above.
        .max_unused_warm_slots(32)
        .pagemap_scan(if pagemap_scan { Enabled::Auto } else { Enabled::No });
    let engine = wasmtime::Engine::new(config.allocation_strategy(pool))?;
    tracing::debug!(slots, pagemap_scan, "instance pool reserved");
    Ok(engine)
}

/// Address space is short, so memories get what they use and the code checks its bounds.
fn on_demand(config: &mut Config) -> &Config {
    config.memory_reservation(0).memory_guard_size(64 << 10).memory_reservation_for_growth(8 << 20)
}
