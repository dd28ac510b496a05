//! The config file: which plugins answer which path, and what each may do.
//!
//! A key is one field, whose doc comment is what editors show. Each type's `resolve` checks what
//! involves several keys, fills in what is inherited and resolves paths.

mod exempt;
mod grant;
mod matching;
mod mode;
mod plugin;
mod source;
#[cfg(test)]
mod tests;
mod webhook;

pub use exempt::Exempt;
pub use grant::{LookupGrant, RegistryGrant, SecretName};
pub use mode::{Mode, Override, OverrideState};
pub use plugin::{Limits, OnFailure, OnRemove, Plugin};
pub use source::{SCHEMA, Source};
pub use webhook::{Config, FailurePolicy, Webhook, WebhookType};

pub use crate::validate::{Problems, bytes, duration};
