//! The one wasmtime engine of a process, with its pool, clock and threads.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tokio::{sync::Semaphore, time::Instant};
use wadmit_core::{
    limits::{PATH_INSTANCES, PLUGIN_MEMORY_BYTES, RESERVED_PATHS, SHARED_INSTANCES},
    weak_map::WeakMap,
};
use wasmtime::{Config, Enabled, Linker, PoolingAllocationConfig, Store, WasmFeatures};

use crate::{
    abi,
    cache::Cache,
    compile::Compiler,
    lane::{Lane, TimeSlice},
    limiter::{GUEST_STACK_BYTES, TABLE_ELEMENTS},
    program::Module,
    quota::Quota,
    residue::{Kept, Residue},
    share::WaitingCalls,
    state::{CallState, Setup},
    ticker::Ticker,
    v1,
};

/// Instances at once. Each slot reserves 4 GiB of address space, and no memory until it is used.
const SLOTS: usize = SHARED_INSTANCES + RESERVED_SLOTS + SHADOW_SLOTS;
const RESERVED_SLOTS: usize = PATH_INSTANCES * RESERVED_PATHS;
const SHADOW_SLOTS: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Keeps compiled code from one run to the next.
    pub cache: Option<Arc<Cache>>,
    /// Let Linux 6.7 and later say which pages a call changed, so that only those are restored.
    /// Asking costs about as much as restoring all of a small plugin's memory.
    pub pagemap_scan: bool,
    /// Count each call's instructions. Too slow to serve with; it makes cost testable.
    pub count_fuel: bool,
    /// How many enforcing calls may wait at once. `None` where they hold no connections.
    pub waiting_calls: Option<usize>,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot start wasmtime: {0:#}")]
    Wasmtime(wasmtime::Error),
    #[error("cannot start a thread: {0}")]
    Thread(#[from] std::io::Error),
}

pub struct Engine {
    pub(crate) linker: Linker<CallState>,
    pub(crate) inline_linker: Linker<CallState>,
    pub(crate) ticker: Ticker,
    pub(crate) compiler: Compiler,
    pub(crate) cache: Option<Arc<Cache>>,
    /// By digest.
    pub(crate) modules: WeakMap<String, Module>,
    /// By team.
    quotas: Mutex<HashMap<Option<String>, Arc<Quota>>>,
    pub(crate) count_fuel: bool,
    pub(crate) residue: Residue,
    enforcing: Lane,
    shadow: Lane,
    /// The slots behind every path's [`Share`](crate::Share).
    pub(crate) reserved: Semaphore,
    pub(crate) waiting: WaitingCalls,
}

impl Engine {
    pub fn new(options: Options) -> Result<Arc<Self>, StartError> {
        let mut compiler = base(&options);
        let kept = Kept::by_each_of(SLOTS);
        let engine = pooled(compiler.clone(), &options, kept).or_else(|error| {
            tracing::warn!(
                error = format!("{error:#}"),
                "cannot reserve address space for the pooling allocator; falling back to \
                 on-demand instances, which are several times slower"
            );
            wasmtime::Engine::new(on_demand(&mut compiler))
        });
        let engine = engine.map_err(StartError::Wasmtime)?;
        let linker = abi::linker(&engine).map_err(StartError::Wasmtime)?;
        let cores = wadmit_memory::threads();
        Ok(Arc::new(Self {
            linker,
            inline_linker: v1::inline_linker(&engine).map_err(StartError::Wasmtime)?,
            compiler: Compiler::new(&engine, compiler),
            residue: Residue::new(&engine, kept),
            ticker: Ticker::start(engine)?,
            modules: WeakMap::default(),
            quotas: Mutex::default(),
            cache: options.cache,
            count_fuel: options.count_fuel,
            // Half the cores at most go to plugins that run long, so the rest can always serve.
            enforcing: Lane::new("wadmit-slow", cores.div_ceil(2), SHARED_INSTANCES, || ())?,
            shadow: Lane::new("wadmit-shadow", 1, SHADOW_SLOTS, lower_priority)?,
            reserved: Semaphore::new(RESERVED_SLOTS),
            waiting: WaitingCalls::new(options.waiting_calls.unwrap_or(usize::MAX)),
        }))
    }

    /// A store for one call, whose guest is stopped at `deadline`.
    pub(crate) fn store(
        &self,
        setup: Arc<Setup>,
        deadline: Instant,
        slice: TimeSlice,
        is_inline: bool,
    ) -> Store<CallState> {
        let (engine, ticking) = (self.linker.engine(), self.ticker.keep_ticking());
        let mut store = CallState::store(engine, ticking, setup, deadline, slice, is_inline);
        if self.count_fuel {
            store.set_fuel(u64::MAX).expect("the engine was built to count fuel");
        }
        store
    }

    pub(crate) fn quota(&self, team: Option<&str>) -> Arc<Quota> {
        let new = || Arc::new(Quota::new(team.map(|_| wadmit_memory::budget().limit())));
        self.quotas.lock().entry(team.map(Into::into)).or_insert_with(new).clone()
    }

    pub(crate) fn lane(&self, shadow: bool) -> &Lane {
        if shadow { &self.shadow } else { &self.enforcing }
    }

    /// Runs `work` on threads that serve no I/O: a shadow plugin's on its own, at a low priority.
    /// Dropping the future stops it. `None` if it panicked.
    pub async fn spawn_on_lane<T: Send + 'static>(
        &self,
        shadow: bool,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Option<T> {
        self.lane(shadow).run(work).await
    }
}

/// Makes this thread yield the processor to every other. Only Linux has a nice value for each thread.
fn lower_priority() {
    if cfg!(target_os = "linux")
        && let Err(error) = rustix::process::setpriority_process(None, 10)
    {
        tracing::debug!(%error, "shadow plugins run at the host's own priority");
    }
}

fn base(options: &Options) -> Config {
    let mut config = Config::new();
    config
        // The compiler turns this on for the threads that it starts.
        .parallel_compilation(false)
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

fn pooled(mut config: Config, options: &Options, kept: Kept) -> wasmtime::Result<wasmtime::Engine> {
    let slots = SLOTS as u32;
    let pagemap_scan = options.pagemap_scan && PoolingAllocationConfig::is_pagemap_scan_available();
    let mut pool = PoolingAllocationConfig::new();
    // A call has one instance for its code and one for its memory.
    pool.total_core_instances(2 * slots)
        .total_memories(slots)
        .total_tables(slots)
        .total_stacks(slots)
        .max_memory_size(PLUGIN_MEMORY_BYTES)
        .table_elements(TABLE_ELEMENTS)
        // Only a check. It grows with a module's functions, and Go has many.
        .max_core_instance_size(8 << 20)
        // Idle slots that stay tied to their modules, before another module takes one over.
        .max_unused_warm_slots(32)
        .pagemap_scan(if pagemap_scan { Enabled::Auto } else { Enabled::No });
    kept.apply(&mut config, &mut pool);
    let engine = wasmtime::Engine::new(config.allocation_strategy(pool))?;
    tracing::debug!(slots, pagemap_scan, "instance pool reserved");
    Ok(engine)
}

/// Address space is short, so memories get what they use and the code checks its bounds.
fn on_demand(config: &mut Config) -> &Config {
    config.memory_reservation(0).memory_guard_size(64 << 10).memory_reservation_for_growth(8 << 20)
}
