//! Making code of a module's bytes, once for each digest.

use std::sync::Arc;

use parking_lot::Mutex;
use wadmit_core::weak_map::WeakMap;

use crate::{
    abi::Abi,
    compile::{footprint, resident, room_to_load},
    compiled::Compiled,
    engine::Engine,
    error::LoadError,
    job::{Job, blocking},
    module::{ModuleFile, Outline},
    program::{Code, Globals, Module, Snapshot},
    split, wasi,
};

impl Module {
    /// Starts to compile what `read` gives, unless a module with that digest is held already.
    ///
    /// `read` may block, and may take `reading_bytes` of memory. It is called again when the module's
    /// turn to compile comes, so that the modules that wait hold none. Each `team` has turns of its own.
    pub async fn load(
        engine: &Arc<Engine>,
        team: Option<&str>,
        reading_bytes: usize,
        read: impl Fn() -> Result<ModuleFile, LoadError> + Send + Sync + 'static,
    ) -> Result<Arc<Self>, LoadError> {
        let (read, quota) = (Arc::new(read), engine.quota(team));
        let (first, turn) = (read.clone(), quota.turn_to_read().await);
        let memory = room_to_load(reading_bytes).await?;
        let identify =
            move || first().map(|file| (file.sha256, file.wasm.len(), footprint(&file.wasm)));
        let (sha256, bytes, footprint) = blocking(identify).await?;
        drop((turn, memory));

        if let Some(module) =
            engine.modules.get(&sha256).filter(|it| !is_worth_retrying(&it.code.lock()))
        {
            return Ok(module);
        }
        // Before the job can be shared, so that nobody who joins it waits in another's queue.
        let turn = Arc::new(quota.turn_to_compile(bytes, footprint).await?);
        let compile = || {
            let (engine, read, sha256) = (engine.clone(), read.clone(), sha256.clone());
            let (quota, turn) = (quota.clone(), turn.clone());
            Job::spawn(async move {
                let memory = room_to_load(footprint).await?;
                blocking(move || {
                    let _held = (turn, memory);
                    let file = read().ok().filter(|file| file.sha256 == sha256);
                    let changed = || LoadError::unavailable("it changed while it was being read");
                    let code = Code::build(&engine, file.ok_or_else(changed)?)?;
                    let bytes = code.resident.bytes() + code.initial.resident.bytes();
                    quota.keep(code, bytes)
                })
                .await
            })
        };
        let new = || Self { sha256: sha256.clone(), code: Mutex::new(compile()) };
        let module = engine.modules.get_or(sha256.clone(), new);
        let mut code = module.code.lock();
        if is_worth_retrying(&code) {
            *code = compile();
        }
        drop(code);
        Ok(module)
    }
}

fn is_worth_retrying(code: &Job<Arc<Code>>) -> bool {
    matches!(code.result(), Some(Err(LoadError::Unavailable(_))))
}

impl Code {
    fn build(engine: &Engine, ModuleFile { sha256, wasm }: ModuleFile) -> Result<Self, LoadError> {
        let outline = Outline::of(&wasm)?;
        let abi = outline.abi()?;
        let initializes = outline.has_start
            || abi == Abi::Rego
            || abi.initializers().iter().any(|name| outline.exports.contains(name));
        let imports = outline.imports.iter().filter(|import| **import != split::IMPORTED_MEMORY);
        let imports = imports.map(|&(module, name)| (module.into(), name.into()));
        let (imports, metadata) = (Vec::from_iter(imports), outline.metadata);
        let Compiled { code: compiled, data, layout: parts } = Compiled::of(engine, &sha256, wasm)?;
        let initial = Snapshot::of(data, Vec::new(), !initializes)?;
        let entry = compiled.get_export(abi.entry());
        let signature = entry.as_ref().and_then(|entry| entry.func());
        if signature
            .is_none_or(|entry| (entry.params().len(), entry.results().len()) != abi.arity())
        {
            return Err(LoadError::unfit(format!("`{}` has the wrong signature", abi.entry())));
        }
        if compiled.get_export("memory").is_none_or(|memory| memory.memory().is_none()) {
            return Err(LoadError::no_memory());
        }
        let can_run_inline =
            abi == Abi::V1 && imports.iter().all(|(module, _)| module == abi.import_module());
        let index = |name: &str| compiled.get_export_index(name).expect("it is exported");
        Ok(Self {
            abi,
            linker: wasi::complete(&engine.linker, &compiled),
            inline_linker: can_run_inline.then(|| engine.inline_linker.clone()),
            imports,
            entry: index(abi.entry()),
            memory: parts.memory,
            mutable_globals: parts.globals.iter().map(|name| index(name)).collect(),
            can_snapshot: parts.can_snapshot,
            initial: Arc::new(initial),
            metadata,
            programs: WeakMap::default(),
            shared_snapshots: WeakMap::default(),
            configuring: WeakMap::default(),
            resident: resident(&compiled, 1)?,
            compiled,
        })
    }
}

impl Snapshot {
    /// `data` is a data module, as [`split::split`] makes them. This blocks.
    pub fn new(
        engine: &Engine,
        data: &[u8],
        globals: Globals,
        initialized: bool,
    ) -> Result<Self, LoadError> {
        Self::of(engine.compiler.data(data)?, globals, initialized)
    }

    fn of(data: wasmtime::Module, globals: Globals, initialized: bool) -> Result<Self, LoadError> {
        let memory = data.get_export_index(split::MEMORY).expect("a data module exports it");
        // Once in the module, and once in the file that instances map.
        Ok(Self { resident: resident(&data, 2)?, data, memory, globals, initialized })
    }
}
