//! The config file: which plugins answer which path, and what each may do.

mod grant;
mod plugin;
mod webhook;

use std::path::PathBuf;

pub use grant::{LookupGrant, RegistryGrant, SecretName};
pub use plugin::{Limits, Mode, OnFailure, OnRemove, Plugin};
pub use webhook::{Exempt, FailurePolicy, Webhook, WebhookType};

/// A checked config, with every default filled in and every path resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// The file that this was read from.
    pub file: PathBuf,
    /// The folder of modules.
    pub modules: PathBuf,
    pub webhooks: Vec<Webhook>,
}
