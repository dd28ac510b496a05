//! The config to start on.

use std::{fs, path::Path};

use anyhow::anyhow;
use wadmit_core::config::Source;

use super::outcomes::{Outcomes, ReloadKind};
use crate::control::{
    kept_settings::KeptSettings,
    last_good::{LastGood, content},
};

/// The file, or if that is broken the last good config. The teams are loaded apart.
pub async fn config(
    file: &Path,
    kept: Option<&LastGood>,
    outcomes: &Outcomes,
) -> anyhow::Result<Source> {
    match (crate::source::from_read(fs::read(file), file), kept) {
        (Err(problems), Some(kept)) => {
            let config = last_good(file, kept).await;
            let config = config
                .map_err(|why| anyhow!("{problems}\nthere is no last good config to use: {why}"))?;
            outcomes.note(ReloadKind::Config, Some(problems.to_string()));
            Ok(config)
        }
        (config, _) => Ok(config?),
    }
}

/// The config that the cluster has kept, read as if it were `file`.
pub async fn last_good(file: &Path, kept: &LastGood) -> anyhow::Result<Source> {
    let (name, map) = (&kept.name, kept.read_patiently().await?);
    let text = content(&map).ok_or_else(|| anyhow!("ConfigMap {name} holds no config"))?;
    let mut source = Source::parse(&text, file)
        .map_err(|problems| anyhow!("the one in ConfigMap {name} does not load: {problems}"))?;
    KeptSettings::read(&map).restore(&mut source.config);
    Ok(source)
}
