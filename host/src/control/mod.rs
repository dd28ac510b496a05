//! What the host does besides answering requests: reloads, certificates and registration.

mod certificate;
mod dry_run;
mod events;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod kept_settings;
mod kept_teams;
mod last_good;
pub mod manifests;
mod member;
mod options;
mod readiness;
mod registration;
pub mod reload;
mod replicas;
mod state;
mod status;
pub mod supervisor;
mod warmup;

pub use dry_run::refused_webhooks;
pub use events::Events;
pub use last_good::LastGood;
pub use member::Member;
pub use options::{Options, Publish, Timings};
pub use registration::{BreakGlassResult, DryRun, break_glass};
pub use state::{ClusterState, ServedState};
pub use warmup::Warmup;
