//! A module's bytes: unpacking them, and telling what it is without running it.

use std::io::Read;

use flate2::read::MultiGzDecoder;
use wadmit_core::{digest::sha256, limits::MODULE_BYTES};
use wasmparser::{Parser, Payload};

use crate::{abi::Abi, about::About, error::LoadError, wapc};

/// The contents of a `.wasm` or `.wasm.gz` file.
pub struct ModuleFile {
    /// Of the file as it is stored.
    pub sha256: String,
    pub(crate) wasm: Vec<u8>,
}

impl ModuleFile {
    /// Reads up to one byte past the limit, which is enough to know that it was passed.
    pub fn read_bounded(source: impl Read) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        source.take(MODULE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Refuses it unless `wanted` is the digest of the file, or of the module inside a gzipped one.
    pub fn verify(self, wanted: Option<&str>) -> Result<Self, LoadError> {
        let Some(wanted) = wanted.filter(|it| *it != self.sha256) else { return Ok(self) };
        let found = match sha256(&self.wasm) {
            inner if inner == wanted => return Ok(self),
            inner if inner == self.sha256 => inner,
            inner => format!("{inner} ({} for the gzipped file)", self.sha256),
        };
        Err(LoadError::Digest { wanted: wanted.into(), found })
    }

    /// The module, unpacked.
    pub fn into_wasm(self) -> Vec<u8> {
        self.wasm
    }

    pub fn new(stored: &[u8]) -> Result<Self, LoadError> {
        let wasm = match stored {
            [0x1f, 0x8b, ..] => Self::read_bounded(MultiGzDecoder::new(stored))
                .map_err(|error| LoadError::Gzip(error.into()))?,
            _ => stored.to_vec(),
        };
        if wasm.len().max(stored.len()) > MODULE_BYTES {
            return Err(LoadError::TooLarge);
        }
        Err(LoadError::NotWasm(match wasm[..] {
            [] => "the file is empty",
            _ if wasm.get(257..262) == Some(b"ustar") => {
                "it is a tar archive; of a bundle from `opa build`, give the policy.wasm inside"
            }
            [0x7f, b'E', b'L', b'F', ..] => {
                "it is native or precompiled code, which is never loaded"
            }
            _ if Parser::is_component(&wasm) => {
                "it is a component; build for wasm32-unknown-unknown or wasm32-wasip1"
            }
            _ if Parser::is_core_wasm(&wasm) => return Ok(Self { sha256: sha256(stored), wasm }),
            _ => {
                "it does not start as one; source code must be compiled, with `wadmit build` or `opa build`"
            }
        }))
    }
}

/// What a module declares.
#[derive(Default)]
pub(crate) struct Outline<'a> {
    pub imports: Vec<(&'a str, &'a str)>,
    pub exports: Vec<&'a str>,
    pub has_start: bool,
    pub about: About,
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
                Payload::CustomSection(section) => {
                    outline.about.read(section.name(), section.data())
                }
                _ => {}
            }
        }
        Ok(outline)
    }

    /// The ABI that the module speaks, or why it cannot run here.
    pub fn abi(&self) -> Result<Abi, LoadError> {
        let exports = |name| self.exports.contains(&name);
        let Some(abi) = [Abi::V1, Abi::Wapc, Abi::Rego, Abi::Command]
            .into_iter()
            .find(|abi| exports(abi.entry()))
        else {
            let other = wapc::metadata::other_mode(self.metadata.as_ref(), &self.exports);
            let entry = Abi::V1.entry();
            let unknown =
                || format!("the module does not export `{entry}`; is it a wadmit plugin?");
            return Err(LoadError::Unsupported(other.map_or_else(unknown, str::to_owned)));
        };
        if !exports("memory") {
            return Err(LoadError::Unsupported("the module does not export `memory`".into()));
        }
        let foreign = self.imports.iter().filter(|(module, _)| !abi.offers(module));
        let foreign: Vec<_> =
            foreign.take(8).map(|(module, name)| format!("`{module}.{name}`")).collect();
        if !foreign.is_empty() {
            let (names, own) = (foreign.join(", "), abi.import_module());
            return Err(LoadError::Unsupported(format!(
                "the module imports {names}; the host offers only `{own}` and WASI"
            )));
        }
        Ok(abi)
    }
}

/// What can be told about a module without running it.
#[derive(Debug)]
pub struct Inspection {
    /// The ABI's name, or why the module cannot run here.
    pub abi: Result<&'static str, LoadError>,
    /// Each as `module.name`.
    pub imports: Vec<String>,
    pub exports: Vec<String>,
    pub file_bytes: usize,
    /// After decompression.
    pub module_bytes: usize,
    pub sha256: String,
    pub about: About,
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
        about: outline.about.or_kubewarden(outline.metadata.as_ref()),
        metadata: outline.metadata,
        sha256: file.sha256,
    })
}
