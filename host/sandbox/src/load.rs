//! Making a program of a module: compiling it, initializing it and taking its snapshot.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;
use wasmtime::{Instance, Store, Val};
use wasmtime_wizer::{InstanceState, SnapshotVal, ValType, Wizer};

use crate::{
    abi::Abi,
    compile::compile,
    engine::Engine,
    error::LoadError,
    lane::{TimeSlice, Turns},
    module::{ModuleFile, Outline},
    program::{Linked, Program},
    state::{CallState, Setup},
    wapc, wasi,
};

/// For initializing, which happens off the request path and may compile a plugin's own rules.
const CONFIGURE_TIMEOUT: Duration = Duration::from_secs(10);

impl Program {
    pub async fn load(
        engine: &Engine,
        file: ModuleFile,
        setup: &Arc<Setup>,
    ) -> Result<Arc<Self>, LoadError> {
        let key = (file.sha256, setup.settings.clone(), setup.memory_limit);
        if let Some(program) = engine.programs.get(&key) {
            return Ok(program);
        }
        let program = Arc::new(match engine.programs.with_any_settings(&key.0, key.2) {
            Some(other) => other.reconfigure(engine, setup).await?,
            None => Self::build(engine, &file.wasm, setup).await?,
        });
        engine.programs.insert(key, &program);
        Ok(program)
    }

    async fn build(engine: &Engine, wasm: &[u8], setup: &Arc<Setup>) -> Result<Self, LoadError> {
        let outline = Outline::of(wasm)?;
        let abi = outline.abi()?;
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
            started.await.map_err(|error| LoadError::Initialize(store.data().failure(&error)))?;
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
        let entry = entry.map_err(|error| LoadError::Initialize(store.data().failure(&error)))?;
        self.abi.check_settings(&mut store, entry).await?;
        Ok(Self {
            linked: self.linked.clone(),
            needs: self.metadata.as_ref().and_then(wapc::metadata::needs),
            metadata: self.metadata.clone(),
            logs: store.data_mut().logs.finish(),
            ..*self
        })
    }
}

fn configuring(engine: &Engine, setup: &Arc<Setup>) -> Store<CallState> {
    let slice = TimeSlice::new(Turns::new(1));
    engine.store(setup.clone(), Instant::now() + CONFIGURE_TIMEOUT, slice)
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
}

/// Shows Wizer an instance, through the exports that Wizer added to its module.
struct Running<'a>(&'a mut Store<CallState>, Instance);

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
