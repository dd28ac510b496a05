//! A module made ready for its calls: compiled, linked, configured and snapshotted.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{sync::Semaphore, time::Instant};
use wasmtime::{Extern, Func, Instance, InstancePre, ModuleExport, Store, Val};
use wasmtime_wizer::{InstanceState, SnapshotVal, ValType, Wizer};

use super::{
    Cause, Engine, Failure, LoadError, LogLine, ModuleFile,
    abi::Abi,
    compile::compile,
    lane::Pace,
    module::Outline,
    state::{Setup, State},
    wapc, wasi,
};
use crate::json::Document;

/// For initializing, which happens off the request path and may compile a plugin's own rules.
const CONFIGURE_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Program {
    pub abi: Abi,
    linked: Linked,
    /// False where there is no snapshot, so that each call has to initialize its own instance.
    pub initialized: bool,
    pub needs: Option<Document>,
    pub metadata: Option<serde_json::Value>,
    pub logs: Vec<LogLine>,
}

/// The programs in use, so that none is compiled twice. One that is not in use is freed.
#[derive(Default)]
pub(super) struct Programs(Mutex<HashMap<(String, String, usize), Weak<Program>>>);

impl Programs {
    /// A program of this module that fits any settings: a waPC guest gets them with each call.
    fn with_any_settings(&self, sha256: &str, memory_limit: usize) -> Option<Arc<Program>> {
        let programs = self.0.lock();
        let same = programs.iter().filter(|(key, _)| key.0 == sha256 && key.2 == memory_limit);
        same.filter_map(|(_, program)| program.upgrade()).find(|it| it.abi == Abi::Wapc)
    }
}

impl Program {
    pub async fn load(
        engine: &Engine,
        file: ModuleFile,
        setup: &Arc<Setup>,
    ) -> Result<Arc<Self>, LoadError> {
        let key = (file.sha256, setup.settings.clone(), setup.memory_limit);
        if let Some(program) = engine.programs.0.lock().get(&key).and_then(Weak::upgrade) {
            return Ok(program);
        }
        let program = Arc::new(match engine.programs.with_any_settings(&key.0, key.2) {
            Some(other) => other.reconfigure(engine, setup).await?,
            None => Self::build(engine, &file.wasm, setup).await?,
        });
        let mut programs = engine.programs.0.lock();
        programs.retain(|_, program| program.strong_count() > 0);
        programs.insert(key, Arc::downgrade(&program));
        Ok(program)
    }

    async fn build(engine: &Engine, wasm: &[u8], setup: &Arc<Setup>) -> Result<Self, LoadError> {
        let outline = Outline::of(wasm)?;
        let abi = outline.abi().map_err(LoadError::Unsupported)?;
        let initializes = outline.has_start
            || abi.initializers().iter().any(|name| outline.exports.contains(name));
        let wizer = Wizer::new();
        // Wizer refuses modules whose state it cannot capture, such as those that change tables.
        let instrumented = initializes.then(|| wizer.instrument(wasm).ok()).flatten();
        let first = instrumented.as_ref().map_or(wasm, |(_, wasm)| wasm);
        let first = Linked::compile(engine, abi, first.to_vec()).await?;

        let slot = engine.lane(false).slots.acquire().await;
        let mut store = configuring(engine, setup);
        let started = async {
            let (instance, entry) = first.instantiate(&mut store).await?;
            abi.initialize(&mut store, instance).await.map(|()| (instance, entry))
        };
        let (instance, entry) =
            started.await.map_err(|error| LoadError::Initialize(failure(&error, &store)))?;
        let snapshot = match &instrumented {
            Some((context, _)) => {
                wizer.snapshot(context, &mut Running(&mut store, instance)).await.ok()
            }
            None => None,
        };
        let needs = abi.check_settings(&mut store, entry).await?;
        let logs = store.data_mut().logs.finish();
        drop((store, slot));

        let initialized = snapshot.is_some() || !initializes;
        let linked = match snapshot {
            Some(wasm) => Linked::compile(engine, abi, wasm).await?,
            None => first,
        };
        let needs = needs.or_else(|| wapc::metadata::needs(outline.metadata.as_ref()?));
        Ok(Self { abi, linked, initialized, needs, metadata: outline.metadata, logs })
    }

    /// The same code, once it has accepted other settings.
    async fn reconfigure(&self, engine: &Engine, setup: &Arc<Setup>) -> Result<Self, LoadError> {
        let _slot = engine.lane(false).slots.acquire().await;
        let mut store = configuring(engine, setup);
        let entry = self.instantiate(&mut store).await;
        let entry = entry.map_err(|error| LoadError::Initialize(failure(&error, &store)))?;
        self.abi.check_settings(&mut store, entry).await?;
        Ok(Self {
            linked: self.linked.clone(),
            needs: self.metadata.as_ref().and_then(wapc::metadata::needs),
            metadata: self.metadata.clone(),
            logs: store.data_mut().logs.finish(),
            ..*self
        })
    }

    /// Makes an instance in the state that `configure` leaves, and gives its entry point.
    pub async fn instantiate(&self, store: &mut Store<State>) -> wasmtime::Result<Func> {
        let (instance, entry) = self.linked.instantiate(store).await?;
        if !self.initialized {
            self.abi.initialize(store, instance).await?;
            // What it answered and logged while configuring was dealt with at load.
            let state = store.data_mut();
            (state.answer, state.logs, state.selected) = Default::default();
        }
        Ok(entry)
    }
}

fn configuring(engine: &Engine, setup: &Arc<Setup>) -> Store<State> {
    let pace = Pace::new(Arc::new(Semaphore::new(1)));
    State::store(engine, setup.clone(), Instant::now() + CONFIGURE_TIMEOUT, pace)
}

/// Why the guest in `store` stopped with `error`.
pub(super) fn failure(error: &wasmtime::Error, store: &Store<State>) -> Failure {
    let mut failure = Failure::from_stop(error);
    if failure.cause == Cause::Trap {
        failure.guest_text = store.data().logs.last_words();
    }
    failure
}

#[derive(Clone)]
struct Linked {
    pre: InstancePre<State>,
    memory: ModuleExport,
    entry: ModuleExport,
}

impl Linked {
    async fn compile(engine: &Engine, abi: Abi, wasm: Vec<u8>) -> Result<Self, LoadError> {
        let (wasmtime, config) = (engine.linker.engine().clone(), engine.compiler.clone());
        let compiling = tokio::task::spawn_blocking(move || {
            let module = compile(&wasmtime, &config, &wasm)?;
            // Otherwise the first request would pay for this.
            module.initialize_copy_on_write_image().map(|()| module)
        });
        let module = compiling.await.map_err(LoadError::invalid)?.map_err(LoadError::invalid)?;
        let unfit =
            |what| LoadError::Unsupported(format!("the module does not fit the ABI: {what}"));
        let entry = module.get_export(abi.entry());
        let signature = entry.as_ref().and_then(|entry| entry.func());
        if signature
            .is_none_or(|entry| (entry.params().len(), entry.results().len()) != abi.arity())
        {
            return Err(unfit(format!("`{}` has the wrong signature", abi.entry())));
        }
        if module.get_export("memory").is_none_or(|memory| memory.memory().is_none()) {
            return Err(unfit("`memory` is not a memory".into()));
        }
        let index =
            |name| module.get_export_index(name).ok_or_else(|| unfit(format!("no `{name}`")));
        let pre = wasi::complete(&engine.linker, &module).instantiate_pre(&module);
        let pre = pre.map_err(|error| unfit(format!("{error:#}")))?;
        Ok(Self { pre, memory: index("memory")?, entry: index(abi.entry())? })
    }

    async fn instantiate(&self, store: &mut Store<State>) -> wasmtime::Result<(Instance, Func)> {
        let instance = self.pre.instantiate_async(&mut *store).await?;
        let memory = instance.get_module_export(&mut *store, &self.memory);
        store.data_mut().memory = memory.and_then(Extern::into_memory);
        let entry = instance.get_module_export(store, &self.entry).and_then(Extern::into_func);
        Ok((instance, entry.expect("the entry point was checked at load")))
    }
}

/// Shows Wizer an instance, through the exports that Wizer added to its module.
struct Running<'a>(&'a mut Store<State>, Instance);

impl InstanceState for Running<'_> {
    async fn global_get(&mut self, name: &str, _: ValType) -> SnapshotVal {
        let global = self.1.get_global(&mut *self.0, name).expect("Wizer exported this global");
        match global.get(&mut *self.0) {
            Val::I32(value) => SnapshotVal::I32(value),
            Val::I64(value) => SnapshotVal::I64(value),
            Val::F32(value) => SnapshotVal::F32(value),
            Val::F64(value) => SnapshotVal::F64(value),
            Val::V128(value) => SnapshotVal::V128(value.as_u128()),
            _ => unreachable!("Wizer refuses modules with mutable references"),
        }
    }

    async fn memory_contents(&mut self, name: &str, contents: impl FnOnce(&[u8]) + Send) {
        let memory = self.1.get_memory(&mut *self.0, name).expect("Wizer exported this memory");
        contents(memory.data(&*self.0));
    }
}
