//! The config file: which plugins answer which path, and what each may do.
//!
//! A key is one field, whose doc comment is what editors show. Each type's `resolve` checks what
//! involves several keys, fills in what is inherited and resolves paths.

mod ceiling;
mod exempt;
mod failure_policy;
mod fallback;
mod grant;
mod group;
mod matching;
mod mode;
mod namespaces;
mod plugin;
mod settings_file;
mod source;
mod sources;
mod team;
mod team_source;
#[cfg(test)]
mod team_tests;
#[cfg(test)]
mod tests;
mod webhook;

pub use exempt::Exempt;
pub use failure_policy::FailurePolicy;
pub use grant::{LookupGrant, RegistryGrant, SecretName};
pub use group::Group;
pub use mode::{Mode, Override, OverrideState};
pub use namespaces::NamespaceSet;
pub use plugin::{Limits, OnFailure, OnRemove, Plugin};
pub use settings_file::{SettingsFile, SettingsFiles};
pub use source::{SCHEMA, Source};
pub use sources::{ConfigVersion, ModuleSource, Pull, Verify};
pub use team::Team;
pub use team_source::{Excess, TEAM_SCHEMA, TeamFiles, TeamSource};
pub use webhook::{Config, Webhook, WebhookType};

pub use crate::validate::{Problems, bytes, duration};
