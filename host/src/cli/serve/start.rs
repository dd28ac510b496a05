//! The config to start on.

use std::{path::Path, time::Duration};

use anyhow::anyhow;

use crate::{
    cluster::LastGood,
    config::Problems,
    server::reload::{ConfigText, Outcomes, What},
    yaml,
};

/// The API server may be restarting too. Past these, the kubelet's restarts do the retrying.
const ATTEMPTS: usize = 3;
const PAUSE: Duration = Duration::from_secs(1);

/// The file, or if that is broken the last good config.
pub async fn config(
    file: &Path,
    last_good: Option<LastGood>,
    outcomes: &Outcomes,
) -> anyhow::Result<ConfigText> {
    let text = yaml::read_bytes(file).map_err(Problems::from);
    let (problems, last_good) =
        match (text.and_then(|text| ConfigText::parse(text.into(), file)), last_good) {
            (Err(problems), Some(last_good)) => (problems, last_good),
            (config, _) => return Ok(config?),
        };
    let mut kept = last_good.read().await;
    for _ in 1..ATTEMPTS {
        if kept.is_err() {
            tokio::time::sleep(PAUSE).await;
            kept = last_good.read().await;
        }
    }
    let name = &last_good.name;
    let kept = match kept {
        Ok(Some(text)) => ConfigText::parse(text, file)
            .map_err(|problems| format!("the one in ConfigMap {name} does not load: {problems}")),
        Ok(None) => Err(format!("ConfigMap {name} holds no config")),
        Err(error) => Err(error.to_string()),
    };
    let kept =
        kept.map_err(|why| anyhow!("{problems}\nthere is no last good config to use: {why}"))?;
    outcomes.note(What::Config, Some(problems.to_string()));
    tracing::warn!(config_map = name, "starting on the last good config");
    Ok(kept)
}
