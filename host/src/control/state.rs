//! What the reloaders and the replica's work in its cluster tell each other.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Instant,
};

use wadmit_core::config::Source;

use super::{
    certificate::{Ca, Candidate},
    kept_settings::KeptSettings,
    registration::Written,
    replicas::{Route, Want},
    status::Status,
};

/// What this replica serves.
#[derive(Clone, PartialEq)]
pub struct ServedState {
    /// The last valid config, but with each webhook as it is served, which lags while it loads.
    pub source: Arc<Source>,
    /// Every path that it answers, which includes those on their way out.
    pub answers: Vec<String>,
    /// Paths with a fail-closed plugin that has no module.
    pub impaired: Vec<String>,
    /// The path and name of each plugin that lacks its module from a registry.
    pub unpulled: Vec<(String, String)>,
    /// The config's own paths that a restart on the file would not serve as they are served.
    pub held: Vec<String>,
    /// The versions of entries whose requests it is ready for.
    pub versions: BTreeSet<Want>,
    /// The files of each team that is served as they have it, in the form that they are kept in.
    pub team_files: BTreeMap<String, Arc<[u8]>>,
    /// Those of the config's own webhooks.
    pub settings_files: KeptSettings,
    /// The teams whose first load is still running.
    pub starting_teams: BTreeSet<String>,
    pub has_certificate: bool,
    /// The CA of the certificate that it serves.
    pub signer: Option<Ca>,
    /// The CAs that it needs in every `caBundle`.
    pub cas: Vec<Ca>,
    pub draining: bool,
}

impl ServedState {
    /// Before anything is served.
    pub fn new(source: Arc<Source>) -> Self {
        let (answers, impaired, cas) = Default::default();
        Self {
            source,
            answers,
            impaired,
            unpulled: Vec::new(),
            held: Vec::new(),
            versions: BTreeSet::new(),
            team_files: BTreeMap::new(),
            settings_files: KeptSettings::default(),
            starting_teams: BTreeSet::new(),
            has_certificate: false,
            signer: None,
            cas,
            draining: false,
        }
    }
}

/// What this replica last learned of its cluster.
#[derive(Clone, Default)]
pub struct ClusterState {
    /// Why it must not take traffic yet. Once it may, it always may: were replicas to go unready
    /// over something that they all see, the Service would have no endpoints.
    pub unready: Option<String>,
    /// What the shared Secret holds.
    pub offer: Option<Candidate>,
    /// The CAs that the API server trusts; `None` if this host does not publish them.
    pub trusted: Option<BTreeSet<Ca>>,
    pub registered: Option<Registered>,
    /// `None` unless this host keeps the entries too.
    pub written: Option<Arc<Written>>,
    /// Read only while something is registered that the config does not have.
    pub last_good: Option<Arc<[u8]>>,
    /// Likewise the files of each team that has such a path.
    pub last_good_teams: BTreeMap<String, Arc<[u8]>>,
    pub status: Status,
}

impl ClusterState {
    /// The paths that are not registered as `wants` has them.
    pub(super) fn unregistered(&self, wants: &[Want]) -> BTreeSet<String> {
        let Some(written) = self.written.as_ref().filter(|_| self.status.break_glass.is_none())
        else {
            return BTreeSet::new();
        };
        let awaited = wants.iter().filter(|it| !written.entries.contains_key(it));
        awaited.chain(self.other_versions(wants)).map(|it| it.route.path.clone()).collect()
    }

    /// The registered entries that are not among `wants`.
    pub(super) fn other_versions(&self, wants: &[Want]) -> impl Iterator<Item = &Want> {
        self.written.iter().flat_map(|it| it.entries.keys()).filter(|it| !wants.contains(it))
    }
}

/// What the API server sends to this Service.
#[derive(Clone)]
pub struct Registered {
    pub read_at: Instant,
    pub routes: BTreeSet<Route>,
}
