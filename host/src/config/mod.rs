//! The config file: which plugins answer which path, and what each may do.

mod grant;
mod plugin;
mod read;
mod rules;
#[cfg(test)]
mod tests;
mod webhook;

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

pub use grant::{LookupGrant, RegistryGrant, SecretName};
pub use plugin::{Limits, Mode, OnFailure, OnRemove, Plugin};
pub use read::units::duration;
pub use rules::Target;
pub use webhook::{Exempt, FailurePolicy, Webhook, WebhookType};

pub use crate::shape::Problems;
use crate::{shape, yaml};

/// The config's JSON Schema.
pub static SCHEMA: LazyLock<serde_json::Value> =
    LazyLock::new(|| shape::schema(include_str!("schema.yaml")));

/// A checked config, with every default filled in and every path resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// The file that this was read from.
    pub file: PathBuf,
    /// The folder of modules.
    pub modules: PathBuf,
    pub webhooks: Vec<Webhook>,
    positions: yaml::Positions,
}

impl Config {
    pub fn load(file: &Path) -> Result<Self, Problems> {
        Self::parse(&yaml::read_bytes(file)?, file)
    }

    /// Reads `bytes` as the content of `file`, against whose folder paths are resolved.
    pub fn parse(bytes: &[u8], file: &Path) -> Result<Self, Problems> {
        let document = shape::only_document(bytes, file, "webhooks: []")?;
        let (modules, webhooks) =
            shape::read(&document, file, &SCHEMA, |root| read::config(&root, file))?;
        Ok(Self { file: file.to_owned(), modules, webhooks, positions: document.positions })
    }

    /// `file:line` of the key at a JSON pointer such as `/webhooks/0/plugins/1/module`.
    pub fn locate(&self, pointer: &str) -> String {
        format!("{}:{}", self.file.display(), self.positions.of(pointer).line)
    }
}
