//! Judges a request by one path's chain of plugins. The server and every offline command use this.

mod assemble;
mod blocking;
mod chain;
mod chain_state;
mod deadline;
mod export;
mod granted;
mod group;
mod loads;
mod metrics;
mod modes;
mod outcome;
mod plugin;
mod problem;
mod record;
mod repair;
mod reply;
mod report;
mod runtime;
mod set;
mod settings_files;
mod spans;
mod transition;

pub use chain::Webhook;
pub use loads::{Loads, spec};
pub use outcome::{Outcome, Step, StepResult};
pub use plugin::Plugin;
pub use problem::{Problem, Severity};
pub use record::{DEFAULT_RECORDS_A_SECOND, limit_records};
pub use runtime::Runtime;
pub use set::Webhooks;
pub(crate) use spans::describe_request;
pub use transition::{Standing, Transition, Version};
