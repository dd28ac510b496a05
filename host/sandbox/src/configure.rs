//! Making a program of a module: giving it its settings and taking its snapshot.

use std::{pin::pin, sync::Arc, time::Duration};

use tokio::{
    sync::Semaphore,
    time::{Instant, timeout},
};
use wadmit_core::{failure::Failure, json::Document};
use wasmtime::{Extern, Instance, ModuleExport, PoolConcurrencyLimitError, Store, Trap};

use crate::{
    compile::room_to_load,
    engine::Engine,
    error::LoadError,
    guest::Spec,
    job::blocking,
    lane::{TimeSlice, Turns},
    logs::LogLine,
    program::{Code, Globals, Module, Program, Snapshot},
    rego::profile::Profile,
    split::data_module,
    state::{CallState, Setup},
    wapc,
};

/// For initializing, which happens off the request path and may compile a plugin's own rules.
const CONFIGURE_TIMEOUT: Duration = Duration::from_secs(10);

/// One owner's settings of one module that are configured at once. Each holds a few copies of its memory.
const CONFIGURING: usize = 2;

/// After this, settings that are still being configured no longer hold up the module's others.
const TURN: Duration = Duration::from_secs(1);

/// What one run of the initializers left.
struct Configured {
    /// A data module and the globals' values, if there was a snapshot to take.
    state: Option<(Vec<u8>, Globals)>,
    memory_bytes: usize,
    needs: Option<Document>,
    rego: Option<Arc<Profile>>,
    logs: Vec<LogLine>,
}

impl Program {
    /// Waits for `module` to compile, and configures it off the threads that serve requests.
    /// Dropping the future stops the guest.
    pub async fn load(
        engine: &Arc<Engine>,
        module: &Arc<Module>,
        spec: &Spec,
    ) -> Result<Arc<Self>, LoadError> {
        let compiling = module.code.lock().clone();
        let code = compiling.wait().await?;
        let key = (spec.program_name.clone(), spec.settings.clone(), spec.memory_bytes);
        if let Some(program) = code.programs.get(&key) {
            return Ok(program);
        }
        let turns = code.configuring.get_or(spec.team.clone(), || Semaphore::new(CONFIGURING));
        let turn = turns.acquire().await;
        let mut building = pin!(Self::build(engine, module, &code, spec));
        let in_turn = timeout(TURN, &mut building).await;
        drop(turn);
        let program = match in_turn {
            Ok(program) => program?,
            Err(_) => building.await?,
        };
        Ok(code.programs.get_or(key, || program))
    }

    async fn build(
        engine: &Arc<Engine>,
        module: &Arc<Module>,
        code: &Arc<Code>,
        spec: &Spec,
    ) -> Result<Self, LoadError> {
        let shared = code.shared_snapshots.get(&spec.program_name);
        let mut snapshot = shared.unwrap_or_else(|| code.initial.clone());
        let running = configure(engine.clone(), code.clone(), snapshot.clone(), spec.setup());
        let Configured { state, memory_bytes, needs, rego, logs } =
            engine.spawn_on_lane(false, running).await.ok_or(LoadError::Panicked)??;
        if let Some((data, globals)) = state {
            let quota = engine.quota(spec.team.as_deref());
            let (engine, memory) = (engine.clone(), room_to_load(4 * data.len()).await?);
            let take = move || {
                let _held = memory;
                Snapshot::new(&engine, &data, globals, true)
            };
            let taken = blocking(take).await?;
            let bytes = taken.resident.bytes();
            snapshot = if code.abi.initializes_with_settings() {
                quota.keep(taken, bytes)?
            } else {
                code.shared_snapshots.get_or(spec.program_name.clone(), || taken)
            };
        }
        let needs = needs.or_else(|| wapc::metadata::needs(code.metadata.as_ref()?));
        let (module, code, settings) = (module.clone(), code.clone(), spec.settings.clone());
        Ok(Self { module, code, snapshot, settings, memory_bytes, needs, rego, logs })
    }
}

async fn configure(
    engine: Arc<Engine>,
    code: Arc<Code>,
    from: Arc<Snapshot>,
    setup: Arc<Setup>,
) -> Result<Configured, LoadError> {
    let _slot = engine.lane(false).slots.acquire().await;
    let slice = TimeSlice::new(Turns::new(1));
    let mut store = engine.store(setup, Instant::now() + CONFIGURE_TIMEOUT, slice, false);
    let (instance, entry) = code.instantiate(&from, &mut store).await.map_err(|error| {
        if error.is::<Failure>() || error.is::<Trap>() || error.is::<PoolConcurrencyLimitError>() {
            LoadError::Initialize(store.data().failure(&error))
        } else {
            LoadError::unfit(error)
        }
    })?;
    let memory = store.data().memory.expect("it has been instantiated");
    let mut state = None;
    if !from.initialized {
        let initialized = code.abi.initialize(&mut store, instance).await;
        initialized.map_err(|error| LoadError::Initialize(store.data().failure(&error)))?;
        if code.can_snapshot {
            let size = memory.data_size(&store);
            let held = store.data_mut().limiter.hold(2 * size).await;
            held.map_err(LoadError::unavailable)?;
            let data = data_module(code.memory, memory.data(&store));
            state = Some((data, globals(&code, instance, &mut store)));
        }
    }
    let needs = code.abi.check_settings(&mut store, entry, code.metadata.as_ref()).await?;
    let (rego, logs) = (store.data_mut().rego.take(), store.data_mut().logs.finish());
    Ok(Configured { state, memory_bytes: memory.data_size(&store), needs, rego, logs })
}

fn globals(code: &Code, instance: Instance, store: &mut Store<CallState>) -> Globals {
    let read = |export: &ModuleExport| {
        let global = instance.get_module_export(&mut *store, export).and_then(Extern::into_global);
        (*export, global.expect("splitting exported it").get(&mut *store))
    };
    code.mutable_globals.iter().map(read).collect()
}
