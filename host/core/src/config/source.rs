//! A config together with the text that it was read from.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use super::{team_source::TeamSource, webhook::Config};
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
    /// By name, the teams whose files have been read.
    pub teams: BTreeMap<String, Result<Arc<TeamSource>, Problems>>,
    positions: Positions,
}

impl Source {
    /// Reads `text` as the content of `file`, against whose folder paths are resolved. The
    /// teams' files are still to be [included](Self::include).
    pub fn parse(text: &[u8], file: &Path) -> Result<Self, Problems> {
        let document = validate::only_document(text, file, "webhooks: []")?;
        let config = validate::read(&document, file, &SCHEMA, |config: &mut Config, at| {
            config.resolve(at, file.parent().unwrap_or(file));
            config.webhooks.iter_mut().for_each(|webhook| webhook.written_in(file, text));
        })?;
        let (file, teams, positions) = (file.to_owned(), BTreeMap::new(), document.positions);
        Ok(Self { config, file, text: text.into(), teams, positions })
    }

    /// Adds what came of reading a team's files, under this config's ceiling for it.
    pub fn include(&mut self, team: &str, read: Result<Arc<TeamSource>, Problems>) {
        for webhook in read.iter().flat_map(|source| &source.webhooks) {
            self.config.webhooks.push(self.config.confined(webhook));
        }
        self.teams.insert(team.to_owned(), read);
    }

    /// `file:line` of the key at a JSON pointer such as `/webhooks/0/plugins/1/module`.
    pub fn locate(&self, pointer: &str) -> String {
        let own = || format!("{}:{}", self.file.display(), self.positions.of(pointer).line);
        self.locate_in_team(pointer).unwrap_or_else(own)
    }

    fn locate_in_team(&self, pointer: &str) -> Option<String> {
        let rest = pointer.strip_prefix("/webhooks/")?;
        let (index, key) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let webhook = self.config.webhooks.get(index.parse::<usize>().ok()?)?;
        self.teams.get(webhook.team_name()?)?.as_ref().ok()?.locate(&webhook.path, key)
    }
}
