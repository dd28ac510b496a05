//! A module made ready for its calls: compiled, linked, configured and snapshotted.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use wadmit_core::json::Document;
use wasmtime::{Extern, Func, Instance, InstancePre, ModuleExport, Store};

use crate::{abi::Abi, logs::LogLine, state::CallState};

pub(crate) struct Program {
    pub abi: Abi,
    pub linked: Linked,
    /// False where there is no snapshot, so that each call has to initialize its own instance.
    pub initialized: bool,
    pub needs: Option<Document>,
    pub metadata: Option<serde_json::Value>,
    pub logs: Vec<LogLine>,
}

/// A module's digest, its settings and its memory limit.
pub(crate) type Key = (String, String, usize);

/// The programs in use, so that none is compiled twice. One that is not in use is freed.
#[derive(Default)]
pub(crate) struct Programs(Mutex<HashMap<Key, Weak<Program>>>);

impl Programs {
    pub fn get(&self, key: &Key) -> Option<Arc<Program>> {
        self.0.lock().get(key).and_then(Weak::upgrade)
    }

    pub fn insert(&self, key: Key, program: &Arc<Program>) {
        let mut programs = self.0.lock();
        programs.retain(|_, program| program.strong_count() > 0);
        programs.insert(key, Arc::downgrade(program));
    }

    /// A program of this module that fits any settings: a waPC guest gets them with each call.
    pub fn with_any_settings(&self, sha256: &str, memory_limit: usize) -> Option<Arc<Program>> {
        let programs = self.0.lock();
        let same = programs.iter().filter(|(key, _)| key.0 == sha256 && key.2 == memory_limit);
        same.filter_map(|(_, program)| program.upgrade()).find(|it| it.abi == Abi::Wapc)
    }
}

impl Program {
    /// Makes an instance in the state that `configure` leaves, and gives its entry point.
    pub async fn instantiate(&self, store: &mut Store<CallState>) -> wasmtime::Result<Func> {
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

#[derive(Clone)]
pub(crate) struct Linked {
    pub pre: InstancePre<CallState>,
    pub memory: ModuleExport,
    pub entry: ModuleExport,
}

impl Linked {
    pub async fn instantiate(
        &self,
        store: &mut Store<CallState>,
    ) -> wasmtime::Result<(Instance, Func)> {
        let instance = self.pre.instantiate_async(&mut *store).await?;
        let memory = instance.get_module_export(&mut *store, &self.memory);
        store.data_mut().memory = memory.and_then(Extern::into_memory);
        let entry = instance.get_module_export(store, &self.entry).and_then(Extern::into_func);
        Ok((instance, entry.expect("the entry point was checked at load")))
    }
}
