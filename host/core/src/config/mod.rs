//! The config file: which plugins answer which path, and what each may do.

mod grant;
mod plugin;
mod read;
mod rules;
mod source;
#[cfg(test)]
mod tests;
mod webhook;

pub use grant::{LookupGrant, RegistryGrant, SecretName};
pub use plugin::{Limits, Mode, OnFailure, OnRemove, Plugin};
pub use read::units::duration;
pub use rules::Target;
pub use source::{SCHEMA, Source};
pub use webhook::{Config, Exempt, FailurePolicy, Webhook, WebhookType};

pub use crate::validate::Problems;
