//! The config to start on.

use std::{fs, path::Path};

use anyhow::anyhow;
use wadmit_core::config::Source;

use super::outcomes::{Outcomes, ReloadKind};
use crate::control::last_good::LastGood;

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
    let (name, text) = (&kept.name, kept.read_patiently().await?);
    Source::parse(&text.ok_or_else(|| anyhow!("ConfigMap {name} holds no config"))?, file)
        .map_err(|problems| anyhow!("the one in ConfigMap {name} does not load: {problems}"))
}
