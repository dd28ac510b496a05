//! A module made ready for its calls: code that is compiled once, and a snapshot for each settings.

use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;
use tokio::sync::Semaphore;
use wadmit_core::{
    json::{Document, Node},
    weak_map::WeakMap,
};
use wadmit_memory::Charge;
use wasm_encoder::MemoryType;
use wasmtime::{Extern, Func, Instance, Linker, ModuleExport, Store, Val};

use crate::{abi::Abi, job::Job, logs::LogLine, rego::profile::Profile, state::CallState};

/// The module of one digest, which may still be compiling or may have failed to. While this is
/// held, loading the same bytes again compiles nothing.
pub struct Module {
    pub(crate) sha256: String,
    pub(crate) code: Mutex<Job<Arc<Code>>>,
}

pub(crate) struct Code {
    pub abi: Abi,
    pub compiled: wasmtime::Module,
    pub resident: Charge,
    pub linker: Linker<CallState>,
    /// `None` unless its calls can run [inline](crate::inline).
    pub inline_linker: Option<Linker<CallState>>,
    /// The module and name of each import but the last, which is the memory.
    pub imports: Vec<(String, String)>,
    pub entry: ModuleExport,
    pub memory: MemoryType,
    pub mutable_globals: Vec<ModuleExport>,
    pub can_snapshot: bool,
    /// The state before any code has run.
    pub initial: Arc<Snapshot>,
    pub metadata: Option<serde_json::Value>,
    /// By program name, settings and memory limit.
    pub programs: WeakMap<(String, String, usize), Program>,
    /// By program name, for an ABI whose guests are initialized without their settings.
    pub shared_snapshots: WeakMap<String, Snapshot>,
    /// Bounds how many settings are being configured at once, by team.
    pub configuring: WeakMap<Option<String>, Semaphore>,
}

pub(crate) type Globals = Vec<(ModuleExport, Val)>;

/// What an instance starts from.
pub(crate) struct Snapshot {
    pub data: wasmtime::Module,
    pub resident: Charge,
    pub memory: ModuleExport,
    pub globals: Globals,
    /// False if the instance still has to run its initializers.
    pub initialized: bool,
}

/// A module that has accepted its settings.
pub struct Program {
    pub(crate) module: Arc<Module>,
    pub(crate) code: Arc<Code>,
    pub(crate) snapshot: Arc<Snapshot>,
    pub(crate) settings: String,
    pub(crate) memory_bytes: usize,
    pub(crate) needs: Option<Document>,
    pub(crate) rego: Option<Arc<Profile>>,
    pub(crate) logs: Vec<LogLine>,
}

impl Program {
    /// The grants that the plugin says its settings need.
    pub fn needs(&self) -> Option<Node<'_>> {
        self.needs.as_ref().map(Document::root)
    }

    /// As JSON.
    pub fn settings(&self) -> &str {
        &self.settings
    }

    /// What it logged while it was configured.
    pub fn logs(&self) -> &[LogLine] {
        &self.logs
    }

    /// The memory that it took to configure, and so the least limit under which it runs.
    pub fn memory_bytes(&self) -> usize {
        self.memory_bytes
    }

    /// Makes an instance in the state that `configure` leaves, and gives its entry point.
    pub(crate) async fn instantiate(&self, store: &mut Store<CallState>) -> wasmtime::Result<Func> {
        let (instance, entry) = self.code.instantiate(&self.snapshot, store).await?;
        store.data_mut().rego.clone_from(&self.rego);
        if !self.snapshot.initialized {
            self.code.abi.initialize(store, instance).await?;
            // What it answered and logged while configuring was dealt with at load.
            let state = store.data_mut();
            (state.answer, state.logs, state.selected) = Default::default();
        }
        Ok(entry)
    }
}

impl Code {
    /// Runs none of the guest's code.
    pub async fn instantiate(
        &self,
        snapshot: &Snapshot,
        store: &mut Store<CallState>,
    ) -> wasmtime::Result<(Instance, Func)> {
        let data = Instance::new_async(&mut *store, &snapshot.data, &[]).await?;
        let memory = data.get_module_export(&mut *store, &snapshot.memory);
        store.data_mut().memory = memory.clone().and_then(Extern::into_memory);
        let mut imports = SmallVec::<[_; 16]>::with_capacity(self.imports.len() + 1);
        let inline = self.inline_linker.as_ref().filter(|_| store.data().is_inline);
        let linker = inline.unwrap_or(&self.linker);
        for (module, name) in &self.imports {
            imports.push(linker.get(&mut *store, module, name)?);
        }
        imports.extend(memory);
        let instance = Instance::new_async(&mut *store, &self.compiled, &imports).await?;
        store.data_mut().instance = Some(instance);
        for (export, value) in &snapshot.globals {
            let global = instance.get_module_export(&mut *store, export);
            let global = global.and_then(Extern::into_global).expect("splitting exported it");
            global.set(&mut *store, *value)?;
        }
        let entry = instance.get_module_export(store, &self.entry).and_then(Extern::into_func);
        Ok((instance, entry.expect("the entry point was checked at load")))
    }
}
