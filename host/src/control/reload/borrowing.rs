//! Finding, in the last good config and teams' files, the webhooks that are called and missing, or
//! called as another config has them.

use std::{collections::BTreeMap, sync::Arc};

use wadmit_core::config::{Excess, Source, TeamSource, Webhook};

use super::versions::Versions;
use crate::{
    control::{replicas::Route, state::ClusterState},
    webhook::Webhooks,
};

#[derive(Default)]
pub(super) struct Borrowing {
    last_search: Option<Search>,
    /// What was found, until it has loaded.
    pub found: Vec<Webhook>,
}

#[derive(PartialEq)]
struct Search {
    routes: Vec<Route>,
    config: Option<Arc<[u8]>>,
    teams: BTreeMap<String, Arc<[u8]>>,
}

impl Borrowing {
    /// False if there is nothing to search, or the same search has been made.
    pub fn search(
        &mut self,
        cluster: &ClusterState,
        wanted: &Source,
        served: &Webhooks,
        versions: &Versions,
    ) -> bool {
        let registered = cluster.registered.iter().flat_map(|it| &it.routes);
        let missing = registered.filter(|route| served.get(&route.path).is_none());
        let search = Search {
            routes: missing.chain(versions.lacking().map(|it| &it.route)).cloned().collect(),
            config: cluster.last_good.clone(),
            teams: cluster.last_good_teams.clone(),
        };
        let is_empty = search.config.is_none() && search.teams.is_empty();
        if is_empty || self.last_search.as_ref() == Some(&search) {
            return false;
        }
        self.found = search.webhooks(wanted);
        self.found.retain(|it| match served.get(&it.path) {
            None => search.routes.contains(&Route::new(&it.path, it.kind)),
            Some(served) => versions.lacks(it) && !served.config.is_called_like(it),
        });
        self.last_search = Some(search);
        true
    }

    /// Lets the last search be made again.
    pub fn forget_search(&mut self) {
        self.last_search = None;
    }
}

impl Search {
    /// A team's are cut down to its present ceiling.
    fn webhooks(&self, Source { config, file, .. }: &Source) -> Vec<Webhook> {
        let own = self.config.as_ref().and_then(|text| Source::parse(text, file).ok());
        let own = own.into_iter().flat_map(|source| source.config.webhooks);
        let of_teams = config.include.iter().filter_map(|team| {
            let files = serde_json::from_slice(self.teams.get(&team.name)?).ok()?;
            TeamSource::parse(files, team, config, Excess::Cut).ok()
        });
        let own = own.filter(|it| config.team_of(&it.path).is_none());
        own.chain(of_teams.flat_map(|source| source.webhooks)).collect()
    }
}
