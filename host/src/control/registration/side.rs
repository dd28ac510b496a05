//! The writes to one of the two webhook configurations.

use std::{collections::BTreeMap, time::Instant};

use kube::{ResourceExt, core::DynamicObject};
use tracing::{info, warn};

use super::{
    amendments::{self, RepeatedEdits},
    entry::Entry,
    object::{BREAK_GLASS, BREAK_GLASS_AT_UPGRADE, Configuration, JOINED, Snapshot},
    plan::{Content, Planner, Situation},
    refusals::{self, Refusals},
    renames::Renames,
};
use crate::{
    control::{
        options::Options,
        replicas::{Reports, Route},
    },
    kube::api::Error,
};

/// Sync intervals before a refused entry is tried again.
const RETRY_ROUNDS: u32 = 15;

pub(super) struct Side {
    /// What this replica's config asks for.
    pub mine: Vec<Entry>,
    /// As last read or written. `None` if it does not exist.
    pub current: Option<Snapshot>,
    pub joined: bool,
    configuration: Configuration,
    options: Options,
    /// False if only `caBundle` is this host's to write.
    owns_entries: bool,
    planner: Planner,
    refusals: Refusals,
    edits: RepeatedEdits,
}

/// Why the entries are not yet what this replica's config asks for.
#[derive(Default)]
pub(in crate::control) struct Pending {
    pub waiting: Vec<String>,
    /// By path, the API server's answer.
    pub refused: BTreeMap<String, String>,
}

impl Side {
    pub fn new(configuration: Configuration, options: &Options, owns_entries: bool) -> Self {
        Self {
            mine: Vec::new(),
            current: None,
            joined: !owns_entries,
            planner: Planner::new(configuration.mutating, options.timings.config_lag),
            refusals: Refusals::new(options.timings.sync_interval * RETRY_ROUNDS),
            edits: RepeatedEdits::default(),
            options: options.clone(),
            configuration,
            owns_entries,
        }
    }

    pub fn route(&self, entry: &Entry) -> Option<Route> {
        Some(Route { path: entry.path()?.to_owned(), mutating: self.configuration.mutating })
    }

    pub fn break_glass(&self) -> Option<&String> {
        self.current.as_ref()?.object.annotations().get(BREAK_GLASS)
    }

    pub async fn read(&mut self) -> Result<(), Error> {
        let mut read = self.configuration.read().await?;
        let annotations = read.as_mut().map(|read| read.object.annotations_mut());
        // It is new, or was replaced whole, as by `helm upgrade --force`. That undoes no break-glass.
        if let Some(annotations) = annotations.filter(|it| !it.contains_key(JOINED))
            && self.owns_entries
        {
            self.joined = false;
            if let Some(mark) = annotations.get(BREAK_GLASS_AT_UPGRADE).or(self.break_glass()) {
                let mark = mark.clone();
                annotations.entry(BREAK_GLASS.into()).or_insert(mark);
            }
        }
        self.current = read;
        Ok(())
    }

    pub async fn empty(&mut self) -> Result<(), Error> {
        self.write(Content::default()).await
    }

    /// Gives the registered entries this bundle, in a write that no new entry can spoil.
    pub async fn write_bundle(&mut self, bundle: &str) -> Result<(), Error> {
        let current = self.existing()?.clone();
        let mut content = self.with_bundle(current.content.clone(), bundle);
        let written = self.write(content.clone()).await;
        let is_held_up = matches!(written, Err(Error::Refused(_))) && content != current.content;
        if !is_held_up || !self.owns_entries {
            return written;
        }
        // An entry that was accepted once may be refused now, and with it every write. To keep it
        // would end with an expired certificate on every path.
        let entries = current.content.entries.iter().collect();
        for (entry, why) in refusals::find(&self.configuration, &current, entries).await? {
            warn!(path = entry.path(), "unregistering it so that the CA can change: {why}");
            content.entries.retain(|it| it.name() != entry.name());
        }
        self.write(content).await
    }

    /// Makes each change that the replicas agree on and the API server accepts.
    pub async fn write_entries(
        &mut self,
        bundle: &str,
        replicas: &Reports,
        renames: &Renames,
        is_reachable: bool,
    ) -> Result<Pending, Error> {
        let (now, current) = (Instant::now(), self.existing()?.clone());
        let registered = &self.edits.accept(&current);
        let situation = Situation { now, registered, mine: &self.mine, replicas, is_reachable };
        let plan = self.planner.plan(&situation);
        let mut content = self.with_bundle(plan.content, bundle);
        let mut refused = self.refusals.hold_back(&mut content, registered, now);
        let (mutating, mut waiting) = (self.configuration.mutating, plan.waiting);
        waiting.extend(renames.apply(mutating, &mut content, registered, replicas));
        let mut written = self.write(content.clone()).await;
        if let Err(Error::Refused(_)) = written {
            let changed = content.entries.iter().filter(|entry| !registered.has(entry)).collect();
            for (entry, why) in refusals::find(&self.configuration, &current, changed).await? {
                self.refusals.add(entry, why, now);
            }
            refused.extend(self.refusals.hold_back(&mut content, registered, now));
            waiting.extend(renames.apply(mutating, &mut content, registered, replicas));
            written = self.write(self.with_bundle(content, bundle)).await;
        }
        written.map(|()| Pending { waiting, refused })
    }

    fn with_bundle(&self, mut content: Content, bundle: &str) -> Content {
        for entry in &mut content.entries {
            if !bundle.is_empty() && entry.calls(&self.options.namespace, &self.options.service) {
                entry.set_bundle(bundle);
            }
        }
        content
    }

    async fn write(&mut self, content: Content) -> Result<(), Error> {
        let current = self.existing()?;
        let has_changed = content != current.content;
        if !has_changed && self.joined {
            return Ok(());
        }
        let mut next = Snapshot { object: self.marked(current.object.clone()), content };
        if self.owns_entries && !next.content.entries.is_empty() {
            // Peers must never see an amended entry without its record, so a dry run comes first.
            let stored = self.configuration.dry_run(next.clone()).await?;
            next.content.amended = amendments::between(&next.content, &stored.content);
        }
        let stored = self.configuration.write(next).await?;
        if has_changed {
            let paths = Vec::from_iter(stored.content.entries.iter().filter_map(Entry::path));
            let (configuration, paths) = (&self.configuration.title, paths.join(" "));
            info!(configuration, paths, "updated the registration");
        }
        (self.current, self.joined) = (Some(stored), true);
        Ok(())
    }

    fn marked(&self, mut object: DynamicObject) -> DynamicObject {
        if !self.joined {
            // A write that changes nothing would leave the version as it is.
            let mark = format!("{} at {}", self.options.replica_id, jiff::Timestamp::now());
            object.annotations_mut().insert(JOINED.into(), mark);
        }
        object
    }

    fn existing(&self) -> Result<&Snapshot, Error> {
        self.current.as_ref().ok_or_else(|| {
            Error::Failed(format!(
                "{} does not exist, and the host never creates it: install the chart, or create \
                 it with no webhooks",
                self.configuration.title
            ))
        })
    }
}
