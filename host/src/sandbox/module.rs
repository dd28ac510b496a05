//! A module as a file: reading it, and telling what it is without running it.

use std::{fs::File, io::Read, path::Path};

use flate2::read::MultiGzDecoder;
use wasmparser::{Parser, Payload};

use super::{Failure, abi::Abi, wapc};
use crate::{crypto::sha256, limits::MODULE_BYTES};

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("cannot read the module: {0}")]
    Read(#[from] std::io::Error),
    #[error("cannot decompress the module; is the file complete? {0}")]
    Gzip(std::io::Error),
    #[error("the module is larger than {MODULE_BYTES} bytes")]
    TooLarge,
    #[error("the module's sha256 is {found}, but the config asks for {wanted}")]
    Digest { wanted: String, found: String },
    #[error("not a WebAssembly module: {0}")]
    NotWasm(&'static str),
    #[error("invalid WebAssembly; is the file complete? {0}")]
    Invalid(String),
    #[error("{0}")]
    Unsupported(String),
    #[error("the module failed as it started ({cause}): {0}", cause = .0.cause.as_str())]
    Initialize(Failure),
    #[error("the plugin rejects its settings: {0}")]
    Settings(String),
}

impl LoadError {
    pub(super) fn invalid(error: impl std::fmt::Display) -> Self {
        Self::Invalid(format!("{error:#}"))
    }
}

/// The contents of a `.wasm` or `.wasm.gz` file.
pub struct ModuleFile {
    /// Of the file as it is stored.
    pub sha256: String,
    pub(super) wasm: Vec<u8>,
}

/// Reads up to one byte past the limit, which is enough to know that it was passed.
fn read_bounded(source: impl Read) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MODULE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl ModuleFile {
    /// Reads `path`. `wanted` is the digest of the file, or of the module inside a gzipped one.
    pub fn read(path: &Path, wanted: Option<&str>) -> Result<Self, LoadError> {
        // Opening a pipe would wait for ever.
        if !path.metadata()?.is_file() {
            return Err(LoadError::NotWasm("it is not a file"));
        }
        let file = Self::new(&read_bounded(File::open(path)?)?)?;
        match wanted {
            Some(wanted) if wanted != file.sha256 && wanted != sha256(&file.wasm) => {
                Err(LoadError::Digest { wanted: wanted.into(), found: file.sha256 })
            }
            _ => Ok(file),
        }
    }

    pub fn new(stored: &[u8]) -> Result<Self, LoadError> {
        let wasm = match stored {
            [0x1f, 0x8b, ..] => {
                read_bounded(MultiGzDecoder::new(stored)).map_err(LoadError::Gzip)?
            }
            _ => stored.to_vec(),
        };
        if wasm.len().max(stored.len()) > MODULE_BYTES {
            return Err(LoadError::TooLarge);
        }
        Err(LoadError::NotWasm(match wasm[..] {
            [] => "the file is empty",
            [0x7f, b'E', b'L', b'F', ..] => {
                "it is native or precompiled code, which is never loaded"
            }
            _ if Parser::is_component(&wasm) => {
                "it is a component; build for wasm32-unknown-unknown or wasm32-wasip1"
            }
            _ if Parser::is_core_wasm(&wasm) => return Ok(Self { sha256: sha256(stored), wasm }),
            _ => "it does not start as one",
        }))
    }
}

/// What a module declares.
#[derive(Default)]
pub(super) struct Outline<'a> {
    pub imports: Vec<(&'a str, &'a str)>,
    pub exports: Vec<&'a str>,
    pub has_start: bool,
    pub metadata: Option<serde_json::Value>,
}

impl<'a> Outline<'a> {
    pub fn of(wasm: &'a [u8]) -> Result<Self, LoadError> {
        let mut outline = Self::default();
        for payload in Parser::new(0).parse_all(wasm) {
            match payload.map_err(LoadError::invalid)? {
                Payload::ImportSection(section) => {
                    for import in section.into_imports() {
                        let import = import.map_err(LoadError::invalid)?;
                        outline.imports.push((import.module, import.name));
                    }
                }
                Payload::ExportSection(section) => {
                    for export in section {
                        outline.exports.push(export.map_err(LoadError::invalid)?.name);
                    }
                }
                Payload::StartSection { .. } => outline.has_start = true,
                Payload::CustomSection(section) if section.name() == wapc::metadata::SECTION => {
                    outline.metadata = serde_json::from_slice(section.data()).ok();
                }
                _ => {}
            }
        }
        Ok(outline)
    }

    /// The ABI that the module speaks, or why it cannot run here.
    pub fn abi(&self) -> Result<Abi, String> {
        let exports = |name| self.exports.contains(&name);
        let Some(abi) = [Abi::V1, Abi::Wapc].into_iter().find(|abi| exports(abi.entry())) else {
            return Err(wapc::metadata::other_mode(self).map_or_else(
                || {
                    format!(
                        "the module does not export `{}`; is it a wadmit plugin?",
                        Abi::V1.entry()
                    )
                },
                str::to_owned,
            ));
        };
        if !exports("memory") {
            return Err("the module does not export `memory`".into());
        }
        let foreign = self.imports.iter().filter(|(module, _)| !abi.offers(module));
        let foreign: Vec<_> =
            foreign.take(8).map(|(module, name)| format!("`{module}.{name}`")).collect();
        if !foreign.is_empty() {
            let (names, own) = (foreign.join(", "), abi.import_module());
            return Err(format!(
                "the module imports {names}; the host offers only `{own}` and WASI"
            ));
        }
        Ok(abi)
    }
}

/// What can be told about a module without running it.
#[derive(Debug)]
pub struct Inspection {
    /// The ABI's name, or why the module cannot run here.
    pub abi: Result<&'static str, String>,
    /// Each as `module.name`.
    pub imports: Vec<String>,
    pub exports: Vec<String>,
    pub file_bytes: usize,
    /// After decompression.
    pub module_bytes: usize,
    pub sha256: String,
    /// What a Kubewarden policy says about itself.
    pub metadata: Option<serde_json::Value>,
}

pub fn inspect(stored: &[u8]) -> Result<Inspection, LoadError> {
    let file = ModuleFile::new(stored)?;
    let outline = Outline::of(&file.wasm)?;
    Ok(Inspection {
        abi: outline.abi().map(Abi::name),
        imports: outline.imports.iter().map(|(module, name)| format!("{module}.{name}")).collect(),
        exports: outline.exports.iter().map(|name| name.to_string()).collect(),
        file_bytes: stored.len(),
        module_bytes: file.wasm.len(),
        metadata: outline.metadata,
        sha256: file.sha256,
    })
}
