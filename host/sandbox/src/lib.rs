//! Runs plugins: a fresh WebAssembly instance for each call, bounded in time and memory.
//!
//! Nothing outside this crate knows wasmtime, or which ABI a module speaks. It takes a module's
//! bytes and a [`Spec`], and knows nothing of the config or of where modules are kept.
//!
//! A [`Module`] is compiled once for each digest, a [`Program`] is its snapshot for one settings,
//! and a [`Guest`] is a program with one plugin's limits and queue.

mod abi;
mod about;
mod cache;
mod compile;
mod compiled;
mod configure;
mod engine;
mod error;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod guest;
mod inline;
mod input;
mod job;
mod lane;
mod limiter;
mod load;
mod logs;
mod memory;
mod module;
mod program;
mod quota;
mod rego;
mod residue;
mod share;
mod split;
mod state;
mod stdio;
mod ticker;
mod trap;
mod v1;
mod wapc;
mod wasi;

pub use about::About;
pub use cache::{Cache, CacheError, EntryKind};
pub use compile::{MEMORY_WAIT, room_to_load};
pub use engine::{Engine, Options, StartError};
pub use error::LoadError;
pub use guest::{Called, Guest, Spec};
pub use input::{Input, Lookups};
pub use job::{Job, blocking};
pub use limiter::overload;
pub use logs::{Level, LogLine};
pub use module::{Inspection, ModuleFile, inspect};
pub use program::{Module, Program};
pub use share::Share;
pub use wapc::capabilities::{
    ACCESS_REVIEW_CALL, CLUSTER_CALLS, REGISTRY_CALLS, UNSUPPORTED_CALLS, covers,
};
