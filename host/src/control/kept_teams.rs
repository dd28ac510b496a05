//! Keeping each team's files as its last good ones, once every replica serves them.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::join_all;

use super::last_good::LastGood;
use crate::kube::api::Error;

/// A ConfigMap is read again after this long, in case it has been emptied. To read each in every
/// round would make a round's cost grow with the teams.
const RECHECK: Duration = Duration::from_secs(60);

/// By team, the files that were last seen kept, and when.
#[derive(Default)]
pub(super) struct KeptTeams(BTreeMap<String, (Arc<[u8]>, Instant)>);

impl KeptTeams {
    /// Trouble with one team's ConfigMap holds up no other's.
    pub async fn keep(
        &mut self,
        kept: &LastGood,
        agreed: BTreeMap<String, Arc<[u8]>>,
    ) -> Result<(), Error> {
        self.0
            .retain(|team, (files, at)| agreed.get(team) == Some(files) && at.elapsed() < RECHECK);
        let due = agreed.into_iter().filter(|(team, _)| !self.0.contains_key(team));
        let keep = |(team, files): (String, Arc<[u8]>)| async move {
            kept.of_team(&team).keep(&files).await.map(|()| (team, (files, Instant::now())))
        };
        let mut outcome = Ok(());
        for result in join_all(Vec::from_iter(due.map(keep))).await {
            outcome = outcome.and(result.map(|done| self.0.extend([done])));
        }
        outcome
    }
}

/// The files of those of `teams` that have any and can be read.
pub(super) async fn read(
    kept: &LastGood,
    teams: impl Iterator<Item = String>,
) -> BTreeMap<String, Arc<[u8]>> {
    let read = |team: String| async move {
        let files = kept.of_team(&team).read().await.ok()??;
        Some((team, files))
    };
    join_all(Vec::from_iter(teams.map(read))).await.into_iter().flatten().collect()
}
