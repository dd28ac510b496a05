//! Entries that the API server will not take. It refuses a configuration as a whole, so dry runs
//! find the entries at fault, and the rest are written without them.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use futures_util::future::join_all;

use super::{
    entry::Entry,
    object::{Configuration, Snapshot},
    plan::Content,
};
use crate::kube::api::Error;

const DRY_RUNS_AT_ONCE: usize = 8;

/// Those of `entries` that are refused even alone, each with the API server's answer.
pub(super) async fn find<'a>(
    configuration: &Configuration,
    current: &Snapshot,
    entries: Vec<&'a Entry>,
) -> Result<Vec<(&'a Entry, String)>, Error> {
    let holding = |entries| {
        let content = Content { entries, ..Content::default() };
        configuration.dry_run(Snapshot { object: current.object.clone(), content })
    };
    // If this is refused too, as it is for want of RBAC, no entry is at fault.
    holding(Vec::new()).await?;
    let mut refused = Vec::new();
    for batch in entries.chunks(DRY_RUNS_AT_ONCE) {
        let runs = Vec::from_iter(batch.iter().map(|entry| holding(vec![(*entry).clone()])));
        for (answer, entry) in join_all(runs).await.into_iter().zip(batch) {
            match answer {
                Err(Error::Refused(why)) => refused.push((*entry, why)),
                answer => drop(answer?),
            }
        }
    }
    Ok(refused)
}

/// Recent refusals, so that an entry is not offered again in every round.
pub(super) struct Refusals {
    pause: Duration,
    by_digest: BTreeMap<String, (Instant, String)>,
}

impl Refusals {
    pub fn new(pause: Duration) -> Self {
        Self { pause, by_digest: BTreeMap::new() }
    }

    pub fn add(&mut self, entry: &Entry, why: String, now: Instant) {
        self.by_digest.insert(entry.digest(), (now, why));
    }

    /// Leaves each path whose entry in `content` was refused as it is `registered`, and says why.
    pub fn hold_back(
        &mut self,
        content: &mut Content,
        registered: &Content,
        now: Instant,
    ) -> BTreeMap<String, String> {
        self.by_digest.retain(|_, (refused_at, _)| now - *refused_at < self.pause);
        let mut held = BTreeMap::new();
        for entry in std::mem::take(&mut content.entries) {
            let refusal = self.by_digest.get(&entry.digest()).filter(|_| !registered.has(&entry));
            let (Some(path), Some((_, why))) = (entry.path(), refusal) else {
                content.entries.push(entry);
                continue;
            };
            let earlier = registered.entries.iter().find(|it| it.path() == Some(path));
            content.entries.extend(earlier.cloned());
            match earlier.and(registered.written.get(path)) {
                Some(digest) => content.written.insert(path.into(), digest.clone()),
                None => content.written.remove(path),
            };
            held.insert(path.into(), why.clone());
        }
        held
    }
}
