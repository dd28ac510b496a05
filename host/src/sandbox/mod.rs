//! Runs plugins: a fresh WebAssembly instance for each call, bounded in time and memory.
//!
//! Nothing outside this folder knows wasmtime, or which ABI a module speaks.

mod abi;
mod answer;
mod compile;
mod denial;
mod engine;
mod failure;
mod guest;
mod lane;
mod logs;
mod memory;
mod module;
mod program;
mod state;
mod ticker;
mod v1;
mod wapc;
mod wasi;

use std::sync::Arc;

pub use answer::{Answer, Patch, Verdict};
pub use engine::{Engine, Options};
pub use failure::{Cause, Failure};
use futures_util::future::BoxFuture;
pub use guest::{Called, Guest};
pub use logs::{Level, LogLine};
pub use module::{Inspection, LoadError, ModuleFile, inspect};
use tokio::time::Instant;
pub(crate) use wapc::{CLUSTER_CALLS, REGISTRY_CALLS, UNSUPPORTED_CALLS, metadata::covers};

use crate::{
    json::{Document, Node},
    review::Request,
};

/// What one call of a plugin can see.
#[derive(Clone)]
pub struct Input {
    pub request: Arc<Request>,
    /// The object, once an earlier plugin has changed it.
    pub changed: Option<Arc<Document>>,
    pub lookups: Arc<dyn Lookups>,
    /// The request's deadline. The plugin's own timeout may end the call sooner.
    pub deadline: Instant,
}

impl Input {
    /// The object as this plugin is to see it.
    pub fn object(&self) -> Option<Node<'_>> {
        self.changed.as_deref().map(Document::root).or(self.request.object())
    }
}

/// Answers one plugin's lookups, within its grants.
pub trait Lookups: Send + Sync {
    /// The ABI's answer to `query`, given no later than `give_up`.
    fn answer<'a>(&'a self, query: &'a [u8], give_up: Instant) -> BoxFuture<'a, String>;
}
