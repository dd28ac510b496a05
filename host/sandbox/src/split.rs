//! Splitting a module into its code and its data, so that the code is compiled only once.
//!
//! The code imports its memory from a module that holds nothing else. Such a module compiles in no
//! time and is still mapped copy-on-write, so each snapshot can be one.

use wasm_encoder::{
    ConstExpr, DataSection, ExportKind, ExportSection, ImportSection, MemorySection, MemoryType,
    Module, RawSection, SectionId,
    reencode::{Error, Reencode, RoundtripReencoder},
};
use wasmparser::{DataKind, FunctionBody, Import, Operator, Parser, Payload, TypeRef};

/// The export of a data module, and the last import of a code module.
pub(crate) const MEMORY: &str = "memory";

/// OPA's modules import their memory. It is split off as if they had defined it.
pub(crate) const IMPORTED_MEMORY: (&str, &str) = ("env", "memory");

/// The start function becomes this export, because it must not run again on a snapshot.
pub(crate) const START: &str = "wadmit:start";

const PAGE_BYTES: usize = 64 << 10;

pub(crate) struct Parts {
    pub code: Vec<u8>,
    /// The memory as it is before any code has run.
    pub data: Vec<u8>,
    pub memory: MemoryType,
    /// The names under which the code exports its mutable globals.
    pub globals: Vec<String>,
    /// Whether its memory and those globals are all the state that it can change.
    pub can_snapshot: bool,
}

/// What has to be known before the first section is written.
#[derive(Default)]
struct Survey {
    memory: Option<MemoryType>,
    mutable_globals: Vec<u32>,
    start: Option<u32>,
    has_other_state: bool,
    names_segments: bool,
}

/// Splits a valid module that imports only functions and [`IMPORTED_MEMORY`]. `None` if it has no memory.
pub(crate) fn split(wasm: &[u8]) -> Result<Option<Parts>, Error> {
    let survey = Survey::of(wasm)?;
    let Some(memory) = survey.memory else { return Ok(None) };
    let globals = survey.mutable_globals.iter().map(|index| format!("wadmit:global:{index}"));
    let globals = Vec::from_iter(globals);
    let (mut code, mut data) = (Module::new(), memory_module(memory));
    let mut imports = Some(ImportSection::new());
    for payload in Parser::new(0).parse_all(wasm) {
        let payload = payload?;
        let Some((id, range)) = payload.as_section() else { continue };
        let raw = RawSection { id, data: &wasm[range] };
        if let (Payload::ImportSection(section), Some(imports)) = (&payload, &mut imports) {
            for import in section.clone().into_imports() {
                let Import { module, name, ty } = import?;
                if (module, name) != IMPORTED_MEMORY {
                    imports.import(module, name, RoundtripReencoder.entity_type(ty)?);
                }
            }
        } else if id > SectionId::Import as u8
            && let Some(mut imports) = imports.take()
        {
            code.section(imports.import("wadmit", MEMORY, memory));
        }
        match payload {
            Payload::ExportSection(section) => {
                let mut exports = ExportSection::new();
                RoundtripReencoder.parse_export_section(&mut exports, section)?;
                for (name, index) in globals.iter().zip(&survey.mutable_globals) {
                    exports.export(name, ExportKind::Global, *index);
                }
                if let Some(start) = survey.start {
                    exports.export(START, ExportKind::Func, start);
                }
                code.section(&exports);
            }
            Payload::DataSection(section) => {
                data.section(&raw);
                // Go has 100,000 segments and names none, and each would cost every instance.
                if survey.names_segments {
                    let mut passive = DataSection::new();
                    for segment in section {
                        let segment = segment?;
                        let is_passive = matches!(segment.kind, DataKind::Passive);
                        passive.passive(if is_passive { segment.data } else { &[] }.to_vec());
                    }
                    code.section(&passive);
                }
            }
            Payload::DataCountSection { .. } if !survey.names_segments => {}
            Payload::ImportSection(_)
            | Payload::MemorySection(_)
            | Payload::StartSection { .. }
            | Payload::CustomSection(_) => {}
            _ => _ = code.section(&raw),
        }
    }
    let can_snapshot = !survey.has_other_state;
    Ok(Some(Parts { code: code.finish(), data: data.finish(), memory, globals, can_snapshot }))
}

/// A data module whose memory, of the type `memory`, starts as `contents`.
pub(crate) fn data_module(memory: MemoryType, contents: &[u8]) -> Vec<u8> {
    static ZEROS: [u8; PAGE_BYTES] = [0; PAGE_BYTES];
    let used = Vec::from_iter(contents.chunks(PAGE_BYTES).map(|page| page != ZEROS));
    let mut module = memory_module(MemoryType { minimum: used.len() as u64, ..memory });
    let (mut segments, mut start) = (DataSection::new(), 0);
    for run in used.chunk_by(|a, b| a == b) {
        let end = start + run.len() * PAGE_BYTES;
        if run[0] {
            let offset = ConstExpr::i32_const(start as i32);
            segments.active(0, &offset, contents[start..end].iter().copied());
        }
        start = end;
    }
    module.section(&segments);
    module.finish()
}

fn memory_module(memory: MemoryType) -> Module {
    let mut module = Module::new();
    module.section(MemorySection::new().memory(memory));
    module.section(ExportSection::new().export(MEMORY, ExportKind::Memory, 0));
    module
}

impl Survey {
    fn of(wasm: &[u8]) -> Result<Self, Error> {
        let mut survey = Self::default();
        for payload in Parser::new(0).parse_all(wasm) {
            match payload? {
                Payload::ImportSection(section) => {
                    for import in section.into_imports() {
                        let Import { module, name, ty } = import?;
                        if let (IMPORTED_MEMORY, TypeRef::Memory(memory)) = ((module, name), ty) {
                            survey.memory = Some(RoundtripReencoder.memory_type(memory)?);
                        }
                    }
                }
                Payload::MemorySection(section) => {
                    for memory in section {
                        survey.memory = Some(RoundtripReencoder.memory_type(memory?)?);
                    }
                }
                Payload::GlobalSection(section) => {
                    for (index, global) in (0..).zip(section) {
                        let global = global?.ty;
                        if global.mutable {
                            survey.mutable_globals.push(index);
                            survey.has_other_state |= global.content_type.is_reference_type();
                        }
                    }
                }
                Payload::StartSection { func, .. } => survey.start = Some(func),
                Payload::CodeSectionEntry(body) => survey.read(&body)?,
                _ => {}
            }
        }
        Ok(survey)
    }

    fn read(&mut self, body: &FunctionBody<'_>) -> Result<(), Error> {
        for operator in body.get_operators_reader()? {
            match operator? {
                Operator::MemoryInit { .. } => self.names_segments = true,
                Operator::DataDrop { .. } => {
                    (self.names_segments, self.has_other_state) = (true, true);
                }
                Operator::TableCopy { .. }
                | Operator::TableFill { .. }
                | Operator::TableGrow { .. }
                | Operator::TableInit { .. }
                | Operator::TableSet { .. }
                | Operator::ElemDrop { .. } => self.has_other_state = true,
                _ => {}
            }
        }
        Ok(())
    }
}
