//! The config to start on.

use std::{path::Path, time::Duration};

use anyhow::anyhow;
use wadmit_core::config::Source;

use super::outcomes::{Outcomes, ReloadKind};
use crate::control::last_good::LastGood;

/// The API server may be restarting too. Past these, the kubelet's restarts do the retrying.
const ATTEMPTS: usize = 3;
const PAUSE: Duration = Duration::from_secs(1);

/// The file, or if that is broken the last good config.
pub async fn config(
    file: &Path,
    kept: Option<&LastGood>,
    outcomes: &Outcomes,
) -> anyhow::Result<Source> {
    match (crate::source::read(file), kept) {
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
    let mut text = kept.read().await;
    for _ in 1..ATTEMPTS {
        if text.is_err() {
            tokio::time::sleep(PAUSE).await;
            text = kept.read().await;
        }
    }
    let name = &kept.name;
    let text = text?;
    Source::parse(&text.ok_or_else(|| anyhow!("ConfigMap {name} holds no config"))?, file)
        .map_err(|problems| anyhow!("the one in ConfigMap {name} does not load: {problems}"))
}
