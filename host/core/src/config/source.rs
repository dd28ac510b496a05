//! A config together with the text that it was read from.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use super::webhook::Config;
use crate::{
    validate::{self, Problems},
    yaml::Positions,
};

/// The config's JSON Schema.
pub static SCHEMA: LazyLock<serde_json::Value> = LazyLock::new(validate::schema::<Config>);

/// All that knows how a config was written down. What serves requests takes the [`Config`] alone.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub config: Config,
    pub file: PathBuf,
    /// Replicas compare its digest, and keep it as the last good config.
    pub text: Arc<[u8]>,
    positions: Positions,
}

impl Source {
    /// Reads `text` as the content of `file`, against whose folder paths are resolved.
    pub fn parse(text: &[u8], file: &Path) -> Result<Self, Problems> {
        let document = validate::only_document(text, file, "webhooks: []")?;
        let config = validate::read(&document, file, &SCHEMA, |config: &mut Config, at| {
            config.resolve(at, file.parent().unwrap_or(file));
        })?;
        Ok(Self { config, file: file.to_owned(), text: text.into(), positions: document.positions })
    }

    /// `file:line` of the key at a JSON pointer such as `/webhooks/0/plugins/1/module`.
    pub fn locate(&self, pointer: &str) -> String {
        format!("{}:{}", self.file.display(), self.positions.of(pointer).line)
    }
}
