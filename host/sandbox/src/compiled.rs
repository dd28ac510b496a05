//! A module as native code: compiled here, or as an earlier run left it in the cache.

#![expect(unsafe_code, reason = "loading compiled code has no safe wrapper")]

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};
use wasm_encoder::MemoryType;
use wasmtime::Module;

use crate::{cache::EntryKind, engine::Engine, error::LoadError, split::split};

/// What an entry holds follows from these, so an entry from any other version of them is not used.
const SOURCES: [&str; 2] = [include_str!("split.rs"), include_str!("compiled.rs")];

/// The [parts](crate::split::Parts) of a module.
pub(crate) struct Compiled {
    pub code: Module,
    pub data: Module,
    pub layout: Layout,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Layout {
    #[serde(with = "Memory")]
    pub memory: MemoryType,
    pub globals: Vec<String>,
    pub can_snapshot: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "MemoryType")]
struct Memory {
    minimum: u64,
    maximum: Option<u64>,
    memory64: bool,
    shared: bool,
    page_size_log2: Option<u32>,
}

impl Compiled {
    /// `sha256` identifies `wasm`. This blocks.
    pub fn of(engine: &Engine, sha256: &str, wasm: Vec<u8>) -> Result<Self, LoadError> {
        let (wasmtime, mut maker) = (engine.linker.engine(), DefaultHasher::new());
        (wasmtime.precompile_compatibility_hash(), SOURCES).hash(&mut maker);
        let key = format!("{sha256} {:x}", maker.finish());
        let entry = engine.cache.as_ref().and_then(|cache| cache.get(EntryKind::Code, &key));
        if let Some(compiled) = entry.and_then(|entry| Self::from_entry(wasmtime, &entry)) {
            tracing::info!(sha256, "took a module's compiled code from the cache");
            return Ok(compiled);
        }

        tracing::info!(sha256, bytes = wasm.len(), "compiling a module");
        // Before it is split, so that an error's offset is one in the user's file.
        Module::validate(wasmtime, &wasm).map_err(LoadError::invalid)?;
        let parts = split(&wasm).map_err(LoadError::invalid)?.ok_or_else(LoadError::no_memory)?;
        drop(wasm);
        let data = engine.compiler.data(&parts.data)?;
        let native = engine.compiler.code(&parts.code)?;
        // SAFETY: these are the very bytes that wasmtime has just compiled, and they never left memory.
        let code = unsafe { Module::deserialize(wasmtime, &native) }.map_err(LoadError::invalid)?;
        let layout = Layout {
            memory: parts.memory,
            globals: parts.globals,
            can_snapshot: parts.can_snapshot,
        };
        if let Some(cache) = &engine.cache
            && let Ok(data) = data.serialize()
        {
            let header = serde_json::json!([layout, data.len()]).to_string() + "\n";
            cache.put(EntryKind::Code, &key, &[header.as_bytes(), &data, &native]);
        }
        Ok(Self { code, data, layout })
    }

    /// An entry is a line of JSON with the layout and the data's length, the data, and the code.
    fn from_entry(engine: &wasmtime::Engine, entry: &[u8]) -> Option<Self> {
        let (header, rest) = entry.split_at(memchr::memchr(b'\n', entry)? + 1);
        let (layout, data_bytes) = serde_json::from_slice(header).ok()?;
        let (data, code) = rest.split_at_checked(data_bytes)?;
        // SAFETY: the cache gives only what this user put under the key, unchanged. That is what
        // wasmtime compiled in `of`, for an engine with the same settings.
        let [data, code] = [data, code].map(|it| unsafe { Module::deserialize(engine, it) }.ok());
        let data = data.filter(|data| data.initialize_copy_on_write_image().is_ok())?;
        Some(Self { code: code?, data, layout })
    }
}
