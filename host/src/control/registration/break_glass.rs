//! Unregistering everything, in a way that no replica undoes.
//!
//! The mark goes on the configurations themselves: no webhook can block a write to those, and a
//! replica cannot write one without having read the mark.

use kube::{Client, ResourceExt};

use super::{
    object::{BREAK_GLASS, Configuration, JOINED},
    plan::Content,
};
use crate::kube::api::Error;

/// Running replicas write too, and whoever loses a race tries again.
const ATTEMPTS: usize = 20;

/// What became of one configuration.
pub struct BreakGlassResult {
    /// Its kind and name.
    pub title: String,
    /// How many webhooks it held, or `None` if it does not exist.
    pub webhooks: Result<Option<usize>, Error>,
}

/// Empties and marks both configurations, or with no `reason` takes the mark off. Trouble with
/// one does not stop the other.
pub async fn break_glass(
    client: &Client,
    name: &str,
    reason: Option<&str>,
) -> Vec<BreakGlassResult> {
    let mut all = Vec::new();
    for configuration in Configuration::both(client, name) {
        let mut webhooks = mark(&configuration, reason).await;
        for _ in 1..ATTEMPTS {
            if matches!(webhooks, Err(Error::Conflict(_))) {
                webhooks = mark(&configuration, reason).await;
            }
        }
        all.push(BreakGlassResult { title: configuration.title, webhooks });
    }
    all
}

async fn mark(configuration: &Configuration, reason: Option<&str>) -> Result<Option<usize>, Error> {
    let Some(mut snapshot) = configuration.read().await? else { return Ok(None) };
    let webhooks = snapshot.content.entries.len();
    if let Some(reason) = reason {
        snapshot.object.annotations_mut().insert(BREAK_GLASS.into(), reason.into());
        snapshot.content = Content::default();
    } else {
        let annotations = snapshot.object.annotations_mut();
        annotations.remove(BREAK_GLASS);
        // Or a replica would take it for one that lost its mark in a forced upgrade.
        annotations.entry(JOINED.into()).or_insert("break-glass --undo".into());
    }
    configuration.write(snapshot).await?;
    Ok(Some(webhooks))
}
