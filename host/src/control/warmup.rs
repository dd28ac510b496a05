//! The lookup caches and schemas that a replica lacks, and whether a starting one waits for them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::{Duration, Instant},
};

use wadmit_core::config::WebhookType;

use super::replicas::Reports;
use crate::{
    kube::{Schemas, Scope},
    lookup::{GrantState, GrantStatus},
    server::ServerState,
};

/// How long any replica waits for a first attempt, even with no peer to answer meanwhile.
const GRACE: Duration = Duration::from_secs(10);
/// How long a start waits for teams, unless a peer answers for them meanwhile.
pub(super) const TEAM_WAIT: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(50);
/// A config can grant hundreds of caches, and the kubelet cuts a probe's answer short.
const MOST_NAMED: usize = 5;
/// How many the Lease names, with those that only teams lack last. Its annotations may hold 256 KiB.
const MOST_REPORTED: usize = 256;

pub struct Warmup {
    state: Arc<ServerState>,
    schemas: Schemas,
    started: Instant,
    limit: Duration,
}

/// By names that peers compare, so a later release must keep them.
#[derive(Default)]
pub(super) struct Missing {
    lacks: BTreeMap<String, Lack>,
    /// What only these lack is awaited while a peer serves, and else holds up nobody.
    teams_paths: BTreeSet<String>,
}

struct Lack {
    progress: Progress,
    /// The paths that are answered worse without it.
    paths: BTreeSet<String>,
}

enum Progress {
    Asked,
    Listed(usize),
    Failed(String),
}

/// What a replica knows of the others.
#[derive(Clone, Copy)]
pub(super) enum Peers<'a> {
    Known(&'a Reports),
    /// It keeps no Lease, so it will never know.
    Unknowable,
}

impl Warmup {
    /// The wait starts now, and ends after `limit` whatever is missing.
    pub fn new(state: Arc<ServerState>, schemas: Schemas, limit: Duration) -> Self {
        Self { state, schemas, started: Instant::now(), limit }
    }

    /// Keeps a replica that has no Lease unready for as long as it should wait.
    pub fn hold(self) {
        let is_held = move || {
            let missing = self.missing();
            let reason = self.reason(&missing, Peers::Unknowable);
            if reason.is_none() {
                missing.log();
            }
            self.state.hold("caches", reason.clone());
            reason.is_some()
        };
        if is_held() {
            tokio::spawn(async move {
                while is_held() {
                    tokio::time::sleep(POLL).await;
                }
            });
        }
    }

    pub(super) fn missing(&self) -> Missing {
        let mut missing = Missing::default();
        let schemas = self.schemas.missing();
        for webhook in self.state.webhooks.load().iter() {
            let path = &webhook.config.path;
            missing.teams_paths.extend(webhook.config.team.as_ref().map(|_| path.clone()));
            let heard = webhook.plugins.iter().filter(|plugin| plugin.config.is_heard());
            let caches = heard.flat_map(|it| it.caches()).chain(webhook.namespaces.status());
            for (name, progress) in caches.filter_map(unfilled) {
                missing.add(name, progress, path);
            }
            for (api, error) in
                schemas.iter().filter(|_| webhook.config.kind == WebhookType::Mutating)
            {
                let progress = error.clone().map_or(Progress::Asked, Progress::Failed);
                missing.add(format!("the schemas of {api}"), progress, path);
            }
        }
        missing
    }

    /// Why a starting replica should take no traffic yet.
    pub(super) fn reason(&self, missing: &Missing, peers: Peers<'_>) -> Option<String> {
        missing.reason(peers, self.waited(), self.limit)
    }

    pub(super) fn waited(&self) -> Duration {
        self.started.elapsed()
    }
}

/// A stale cache still answers, and waiting cannot help one that is too large or not installed.
fn unfilled(cache: GrantStatus) -> Option<(String, Progress)> {
    let progress = match cache.state {
        GrantState::Starting if cache.objects > 0 => Progress::Listed(cache.objects),
        GrantState::Starting => Progress::Asked,
        GrantState::Unavailable | GrantState::Forbidden => Progress::Failed(cache.message),
        _ => return None,
    };
    let scope = Scope { namespace: cache.namespace, name: cache.name };
    Some((format!("the cache of {} {scope}", cache.grant), progress))
}

impl Missing {
    fn add(&mut self, name: String, progress: Progress, path: &str) {
        let lack = self.lacks.entry(name).or_insert(Lack { progress, paths: BTreeSet::new() });
        lack.paths.insert(path.to_owned());
    }

    pub fn names(&self) -> Vec<String> {
        let (teams, own): (Vec<_>, Vec<_>) = self.lacks.iter().partition(|it| self.is_teams(it.1));
        own.iter().chain(&teams).take(MOST_REPORTED).map(|it| it.0.clone()).collect()
    }

    fn is_teams(&self, lack: &Lack) -> bool {
        lack.paths.is_subset(&self.teams_paths)
    }

    /// The paths that lack something which is on its way.
    pub fn filling(&self) -> Vec<String> {
        let coming =
            self.lacks.values().filter(|lack| !matches!(lack.progress, Progress::Failed(_)));
        BTreeSet::from_iter(coming.flat_map(|lack| &lack.paths)).into_iter().cloned().collect()
    }

    /// For the moment at which the wait ends.
    pub fn log(&self) {
        if !self.lacks.is_empty() {
            tracing::warn!(
                missing = self.names().join("; "),
                "taking traffic with something missing"
            );
        }
    }

    fn reason(&self, peers: Peers<'_>, waited: Duration, limit: Duration) -> Option<String> {
        let mut awaited =
            self.lacks.iter().filter(|_| waited < limit).filter_map(|(name, lack)| {
                let peer = match peers {
                    Peers::Known(reports) => reports.iter().find(|(_, peer)| {
                        peer.ready
                            && !peer.missing.contains(name)
                            && lack.paths.iter().any(|path| peer.serves(path))
                    }),
                    Peers::Unknowable => None,
                };
                let (is_worth_it, progress) = match &lack.progress {
                    Progress::Asked => (waited < GRACE, "no answer yet".to_owned()),
                    Progress::Listed(objects) => (
                        waited < GRACE || matches!(peers, Peers::Unknowable),
                        format!("{objects} objects so far"),
                    ),
                    Progress::Failed(cause) => (false, cause.clone()),
                };
                let is_worth_it = is_worth_it && !self.is_teams(lack);
                match peer {
                    Some((id, _)) => Some(format!("{name} ({progress}) while replica {id} serves")),
                    None => is_worth_it.then(|| format!("{name} ({progress})")),
                }
            });
        let mut named = Vec::from_iter(awaited.by_ref().take(MOST_NAMED));
        named.extend(Some(awaited.count()).filter(|more| *more > 0).map(|n| format!("{n} more")));
        (!named.is_empty()).then(|| format!("it is waiting for {}", named.join("; ")))
    }
}

#[cfg(test)]
mod tests {
    use super::{super::replicas::ReplicaReport, *};

    fn failed() -> Progress {
        Progress::Failed("403".into())
    }

    /// The first whole second at which a replica that lacks `nodes` for `/a` is ready.
    fn ready_after(progress: Progress, peers: Peers<'_>) -> u64 {
        let mut missing = Missing::default();
        missing.add("nodes".into(), progress, "/a");
        let reason = |s| missing.reason(peers, Duration::from_secs(s), Duration::from_secs(120));
        (0..1000).find(|second| reason(*second).is_none()).unwrap()
    }

    fn beside(peer: ReplicaReport) -> [u64; 3] {
        let reports = Reports::from([("peer".into(), peer)]);
        [Progress::Asked, Progress::Listed(1), failed()]
            .map(|progress| ready_after(progress, Peers::Known(&reports)))
    }

    #[test]
    fn the_wait_is_long_only_while_a_ready_peer_serves_the_path_with_what_is_missing() {
        let peer = ReplicaReport { ready: true, answers: vec!["/a".into()], ..Default::default() };
        assert_eq!(beside(peer.clone()), [120; 3]);
        assert_eq!(
            beside(ReplicaReport { missing: vec!["pods".into()], ..peer.clone() }),
            [120; 3]
        );
        for no_better in [
            ReplicaReport { ready: false, ..peer.clone() },
            ReplicaReport { missing: vec!["nodes".into()], ..peer.clone() },
            ReplicaReport { answers: vec!["/b".into()], ..peer.clone() },
            ReplicaReport { impaired: vec!["/a".into()], ..peer },
        ] {
            assert_eq!(beside(no_better), [10, 10, 0]);
        }
    }

    #[test]
    fn with_no_lease_the_wait_is_long_only_while_objects_are_arriving() {
        let all = [Progress::Asked, Progress::Listed(1), failed()];
        assert_eq!(all.map(|progress| ready_after(progress, Peers::Unknowable)), [10, 120, 0]);
    }

    #[test]
    fn a_path_is_filling_only_until_the_first_attempt_has_ended() {
        let mut missing = Missing::default();
        missing.add("nodes".into(), Progress::Listed(1), "/a");
        missing.add("pods".into(), Progress::Asked, "/a");
        missing.add("jobs".into(), failed(), "/b");
        assert_eq!(missing.filling(), ["/a"]);
    }

    #[test]
    fn what_only_teams_lack_neither_fills_the_lease_nor_holds_up_a_lone_replica() {
        let mut missing = Missing { teams_paths: ["/t/a".into()].into(), ..Missing::default() };
        (0..1000).for_each(|n| missing.add(format!("c{n}"), Progress::Asked, "/t/a"));
        assert_eq!(missing.reason(Peers::Unknowable, Duration::ZERO, GRACE), None);
        missing.add("nodes".into(), Progress::Asked, "/a");
        assert_eq!((missing.names().len(), &*missing.names()[0]), (256, "nodes"));
    }

    #[test]
    fn the_reason_names_five_and_counts_the_rest() {
        let mut missing = Missing::default();
        (1..=7).for_each(|n| missing.add(format!("c{n}"), Progress::Listed(n), "/a"));
        let reason = missing.reason(Peers::Unknowable, Duration::ZERO, GRACE).unwrap();
        assert!(reason.ends_with("; c5 (5 objects so far); 2 more"), "{reason}");
    }
}
