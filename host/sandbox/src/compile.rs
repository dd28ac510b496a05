//! Compiling modules, without keeping the memory that it took.

use std::time::Duration;

use rayon::{ThreadBuilder, ThreadPoolBuilder};
use tokio::time::Instant;
use wadmit_memory::{Charge, Purpose, budget};
use wasmparser::{Parser, Payload};
use wasmtime::{Config, Engine, Module};

use crate::error::LoadError;

/// For one module. Each thread holds buffers as large as its largest function needs.
const MOST_THREADS: usize = 4;

/// What compiling takes for each byte of code, and for each byte of a function that a thread is
/// at work on. Measured with Rust and Go modules.
const BYTES_PER_CODE_BYTE: usize = 22;
const BYTES_PER_FUNCTION_BYTE: usize = 250;

/// Longer than any request can hold memory.
pub const MEMORY_WAIT: Duration = Duration::from_secs(60);

fn threads() -> usize {
    wadmit_memory::threads().min(MOST_THREADS)
}

/// The memory that splitting and compiling `wasm` takes.
pub(crate) fn footprint(wasm: &[u8]) -> usize {
    let payloads = Parser::new(0).parse_all(wasm).map_while(Result::ok);
    let mut functions = Vec::from_iter(payloads.filter_map(|payload| match payload {
        Payload::CodeSectionEntry(body) => Some(body.as_bytes().len()),
        _ => None,
    }));
    functions.sort_unstable();
    3 * wasm.len()
        + functions.iter().sum::<usize>() * BYTES_PER_CODE_BYTE
        + functions.iter().rev().take(threads()).sum::<usize>() * BYTES_PER_FUNCTION_BYTE
}

/// Waits until a step of loading a module may take this much memory.
pub async fn room_to_load(bytes: usize) -> Result<Charge, LoadError> {
    let deadline = Instant::now() + MEMORY_WAIT;
    budget().account().take(Purpose::Loading, bytes, deadline).await.map_err(LoadError::unavailable)
}

/// A charge for as long as `module` is kept, which holds its image this many times.
pub(crate) fn resident(module: &Module, copies: usize) -> Result<Charge, LoadError> {
    let (image, mut charge) = (module.image_range(), budget().charge(Purpose::Modules));
    let full = "modules and caches already hold half of the host's memory limit; raise the limit";
    let grown = charge.try_grow_to((image.end.addr() - image.start.addr()) * copies);
    grown.map(|()| charge).map_err(|_| LoadError::unavailable(full))
}

pub(crate) struct Compiler {
    engine: Engine,
    config: Config,
}

impl Compiler {
    /// Compiles for `engine`, whose settings `config` must share.
    pub fn new(engine: &Engine, mut config: Config) -> Self {
        config.parallel_compilation(true);
        Self { engine: engine.clone(), config }
    }

    /// Compiles a module's code. This blocks.
    ///
    /// An engine keeps its threads' buffers, so one that is thrown away does the work. The threads
    /// are its own too: in a shared pool, a small module would wait until a large one was done.
    pub fn code(&self, wasm: &[u8]) -> Result<Vec<u8>, LoadError> {
        let threads = ThreadPoolBuilder::new()
            .num_threads(threads())
            .thread_name(|_| "wadmit-compile".into());
        let compile = || Engine::new(&self.config)?.precompile_module(wasm);
        let code = threads.build_scoped(ThreadBuilder::run, |it| it.install(compile));
        wadmit_memory::allocator::trim();
        code.map_err(LoadError::unavailable)?.map_err(LoadError::invalid)
    }

    /// Compiles a module that holds only a memory. This blocks, but briefly.
    pub fn data(&self, wasm: &[u8]) -> Result<Module, LoadError> {
        let module = Module::from_binary(&self.engine, wasm).map_err(LoadError::invalid)?;
        // Otherwise the first request would pay for this.
        module.initialize_copy_on_write_image().map_err(LoadError::unavailable)?;
        Ok(module)
    }
}
