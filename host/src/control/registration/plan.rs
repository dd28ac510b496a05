//! What one webhook configuration should hold next. No I/O and no clock.
//!
//! There is no leader and no notion of a newer config, since a rollback makes an older one the
//! newest. What the host wrote changes only when every live replica wants the same change, so
//! there is nothing to fight over. What someone else wrote is drift, and any replica repairs it.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use super::entry::Entry;
use crate::control::replicas::{ReplicaReport, Reports, Route};

/// The entries of one configuration.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::control) struct Content {
    pub entries: Vec<Entry>,
    /// By path, the digest of the entry as a replica last wrote it.
    pub written: BTreeMap<String, String>,
    /// From the digest of an entry as the cluster amended it, to its digest as it was written.
    pub amended: BTreeMap<String, String>,
}

impl Content {
    /// The digest that `entry` had when it was written.
    pub(super) fn digest_of(&self, entry: &Entry) -> String {
        let digest = entry.digest();
        self.amended.get(&digest).cloned().unwrap_or(digest)
    }

    /// Whether it holds `entry`, with any `caBundle`.
    pub(super) fn has(&self, entry: &Entry) -> bool {
        self.entries.iter().any(|it| it.name() == entry.name() && it.digest() == entry.digest())
    }
}

pub(super) struct Situation<'a> {
    pub now: Instant,
    pub registered: &'a Content,
    /// What this replica's config asks for. Its report says the same.
    pub mine: &'a [Entry],
    pub replicas: &'a Reports,
    /// This replica has been ready for long enough that the Service leads to it.
    pub is_reachable: bool,
}

#[derive(Default)]
pub(super) struct Plan {
    pub content: Content,
    /// Why `content` is not yet what this replica's config asks for.
    pub waiting: Vec<String>,
}

pub(super) struct Planner {
    mutating: bool,
    config_lag: Duration,
    wanted: BTreeSet<String>,
    /// Registered paths that this replica saw leave its own config.
    withdrawn: BTreeSet<String>,
    unwanted_since: BTreeMap<String, Instant>,
    replicas: Reports,
}

impl Planner {
    pub fn new(mutating: bool, config_lag: Duration) -> Self {
        let (wanted, withdrawn, unwanted_since, replicas) = Default::default();
        Self { mutating, config_lag, wanted, withdrawn, unwanted_since, replicas }
    }

    pub fn plan(&mut self, situation: &Situation) -> Plan {
        self.remember(situation);
        let mut plan = Plan::default();
        for entry in &situation.registered.entries {
            if let Some(path) = entry.path().filter(|path| !plan.holds(path)) {
                self.review(path, entry, situation, &mut plan);
            }
        }
        for entry in situation.mine {
            if let Some(path) = entry.path().filter(|path| !plan.holds(path)) {
                self.add(path, entry, situation, &mut plan);
            }
        }
        self.order(situation, &mut plan);
        if !plan.content.entries.is_empty() {
            plan.content.amended.clone_from(&situation.registered.amended);
        }
        plan
    }

    fn remember(&mut self, Situation { now, registered, mine, replicas, .. }: &Situation) {
        let paths = |entries: &[Entry]| -> BTreeSet<String> {
            entries.iter().filter_map(Entry::path).map(str::to_owned).collect()
        };
        let (wanted, registered) = (paths(mine), paths(&registered.entries));
        let candidates = self.wanted.union(&self.withdrawn);
        // A replica that left while it wanted a path may have been the only one up to date.
        let departed = self.replicas.iter().filter(|(id, _)| !replicas.contains_key(*id));
        self.withdrawn = candidates
            .filter(|path| registered.contains(*path) && !wanted.contains(*path))
            .filter(|path| departed.clone().all(|(_, report)| self.entry(report, path).is_none()))
            .cloned()
            .collect();
        self.unwanted_since = (registered.into_iter())
            .filter(|path| replicas.values().all(|report| self.entry(report, path).is_none()))
            .map(|path| (path.clone(), *self.unwanted_since.get(&path).unwrap_or(now)))
            .collect();
        self.wanted = wanted;
        self.replicas = (*replicas).clone();
    }

    /// Keeps, replaces or drops an entry that is registered.
    fn review(&self, path: &str, entry: &Entry, situation: &Situation, plan: &mut Plan) {
        let digest = situation.registered.digest_of(entry);
        let written = situation.registered.written.get(path);
        let versions: BTreeSet<_> =
            situation.replicas.values().map(|report| self.entry(report, path)).collect();
        let is_wanted = versions.contains(&Some(&digest));
        let is_drift = !is_wanted && written != Some(&digest);

        let why = match situation.mine.iter().find(|mine| mine.path() == Some(path)) {
            Some(mine) if mine.digest() == digest => return plan.push(path, entry, digest),
            Some(mine) if is_drift || versions.len() == 1 => {
                return plan.push(path, mine, mine.digest());
            }
            Some(_) => "keeps its rules until every replica has the same ones".to_owned(),
            None => match self.unwanted_since.get(path) {
                None => "stays registered while another replica's config has it".to_owned(),
                Some(_) if written.is_none() || self.withdrawn.contains(path) => return,
                // A config that never had the path may be one from before it was added.
                Some(since) if situation.now - *since >= self.config_lag => return,
                Some(_) => format!(
                    "stays registered for {}, in case this replica's config is out of date",
                    humantime::format_duration(self.config_lag)
                ),
            },
        };
        plan.waiting.push(format!("{path} {why}"));
        plan.content.entries.push(entry.clone());
        let record = if is_wanted { Some(digest) } else { written.cloned() };
        plan.content.written.extend(record.map(|digest| (path.to_owned(), digest)));
    }

    fn add(&self, path: &str, entry: &Entry, situation: &Situation, plan: &mut Plan) {
        let who = |lacks: &dyn Fn(&ReplicaReport) -> bool| {
            situation.replicas.iter().find(|(_, report)| lacks(report)).map(|(id, _)| id)
        };
        let why = if let Some(id) = who(&|report| self.entry(report, path).is_none()) {
            format!("replica {id} does not serve it")
        } else if let Some(id) = who(&|report| !report.serves(&path.to_owned())) {
            format!("replica {id} cannot load one of its fail-closed plugins")
        } else if let Some(id) = who(&|report| report.filling.iter().any(|it| it == path)) {
            format!("replica {id} is still filling its caches")
        } else if !situation.is_reachable {
            "this replica has only just become ready".to_owned()
        } else {
            return plan.push(path, entry, entry.digest());
        };
        plan.waiting.push(format!("{path} is not registered yet: {why}"));
    }

    /// Mutating webhooks run in order, so the order is part of what replicas must agree on.
    fn order(&self, situation: &Situation, plan: &mut Plan) {
        // A path that some lack, as one of a team that is broken there, has no say in the others' order.
        let is_common = |route: &&Route| {
            route.mutating == self.mutating
                && situation.replicas.values().all(|report| report.entry(route).is_some())
        };
        let orders: BTreeSet<Vec<_>> = (situation.replicas.values())
            .map(|report| report.wants.iter().map(|want| &want.route))
            .map(|routes| routes.filter(is_common).collect())
            .collect();
        let Some(order) = orders.first().filter(|_| orders.len() == 1) else { return };
        let place = |entry: &Entry| order.iter().position(|it| Some(&*it.path) == entry.path());
        let entries = &mut plan.content.entries;
        let mut sorted = Vec::from_iter(entries.iter().filter(|it| place(it).is_some()).cloned());
        sorted.sort_by_key(place);
        for (slot, entry) in entries.iter_mut().filter(|it| place(it).is_some()).zip(sorted) {
            *slot = entry;
        }
    }

    fn entry<'a>(&self, report: &'a ReplicaReport, path: &str) -> Option<&'a str> {
        report.entry(&Route { path: path.to_owned(), mutating: self.mutating })
    }
}

impl Plan {
    fn holds(&self, path: &str) -> bool {
        self.content.entries.iter().any(|entry| entry.path() == Some(path))
    }

    fn push(&mut self, path: &str, entry: &Entry, digest: String) {
        self.content.entries.push(entry.clone());
        self.content.written.insert(path.to_owned(), digest);
    }
}
