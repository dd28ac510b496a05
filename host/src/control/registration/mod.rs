//! Keeping the two webhook configurations in step with the config.

mod amendments;
mod break_glass;
mod dry_run;
mod entry;
mod object;
mod plan;
mod refusals;
mod renames;
mod side;
#[cfg(test)]
mod tests;
mod written;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

pub use break_glass::{BreakGlassResult, break_glass};
pub use dry_run::DryRun;
use entry::Entry;
use kube::Client;
use object::Configuration;
use renames::Renames;
use serde_json::json;
pub(super) use side::Pending;
use side::Side;
use wadmit_core::config::{Config, Team};
pub use written::Written;

use super::{
    certificate::Ca,
    manifests::{self, Target},
    options::{Options, Publish},
    replicas::{Reports, Route, Want},
};
use crate::kube::api::Error;

pub(super) struct Registrar {
    options: Options,
    name: String,
    /// False if only `caBundle` is this host's to write.
    owns_entries: bool,
    sides: [Side; 2],
    renames: Renames,
    teams: Vec<Team>,
}

/// How far this replica may go.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Readiness {
    /// It may publish CAs, which it may need in order to become ready.
    Unready,
    /// It may also change and remove entries.
    Ready,
    /// It may also add them.
    Reachable,
}

impl Registrar {
    pub fn new(client: &Client, options: &Options, publish: &Publish) -> Self {
        let sides = Configuration::both(client, &publish.name)
            .map(|configuration| Side::new(configuration, options, publish.entries));
        Self {
            options: options.clone(),
            name: publish.name.clone(),
            owns_entries: publish.entries,
            sides,
            renames: Renames::default(),
            teams: Vec::new(),
        }
    }

    /// Takes up this replica's config, and returns what to tell the peers of it.
    pub fn want(&mut self, config: &Config) -> Vec<Want> {
        for (side, entries) in self.sides.iter_mut().zip(render(config, &self.name, &self.options))
        {
            side.mine = serde_json::from_value(entries).unwrap_or_default();
        }
        self.teams.clone_from(&config.include);
        self.wants().collect()
    }

    fn wants(&self) -> impl Iterator<Item = Want> {
        self.sides.iter().flat_map(|side| {
            let want = |entry| Some(Want { route: side.route(entry)?, entry: entry.digest() });
            side.mine.iter().filter_map(want)
        })
    }

    /// Must come before the Leases are listed: a write then proves that no peer has acted since,
    /// and so that the list accounts for all that is registered.
    pub async fn read(&mut self) -> Result<(), Error> {
        for side in &mut self.sides {
            side.read().await?;
        }
        Ok(())
    }

    /// What the API server sends to this Service.
    pub fn routes(&self) -> BTreeSet<Route> {
        self.registered().filter_map(|(side, entry)| side.route(entry)).collect()
    }

    /// The entries as last read or written, if they are this host's. `refused` is by path.
    pub fn written(&self, refused: &BTreeMap<String, String>) -> Option<Written> {
        let entries = self.registered().filter_map(|(side, entry)| {
            let digest = side.current.as_ref()?.content.digest_of(entry);
            let version = Want { route: side.route(entry)?, entry: digest };
            Some((version, serde_json::from_value(entry.0.clone()).ok()?))
        });
        self.owns_entries.then(|| Written {
            read_at: Instant::now(),
            entries: entries.collect(),
            refused: self.wants().filter(|it| refused.contains_key(&it.route.path)).collect(),
            settle_time: self.options.timings.settle_time,
            target: target(&self.name, &self.options),
        })
    }

    pub fn bundles(&self) -> Vec<Vec<Ca>> {
        self.registered().map(|(_, entry)| entry.cas()).collect()
    }

    pub fn break_glass(&self) -> Option<String> {
        self.sides.iter().find_map(Side::break_glass).cloned()
    }

    /// The paths that the cluster keeps in another form than the host wrote.
    pub fn amended(&self) -> Vec<String> {
        let contents = self.sides.iter().filter_map(|side| Some(&side.current.as_ref()?.content));
        let entries = contents.flat_map(|content| {
            content.entries.iter().filter(|entry| content.amended.contains_key(&entry.digest()))
        });
        entries.filter_map(Entry::path).map(str::to_owned).collect()
    }

    pub fn has_joined(&self) -> bool {
        self.sides.iter().all(|side| side.joined || side.current.is_none())
    }

    /// Writes what is called for. Trouble with one configuration does not stop the other.
    pub async fn sync(
        &mut self,
        replicas: &Reports,
        readiness: Readiness,
    ) -> Result<Pending, Error> {
        let cas: BTreeSet<_> = replicas.values().flat_map(|report| &report.cas).collect();
        let (bundle, is_broken) = (Ca::bundle(cas), self.break_glass().is_some());
        let may_change = self.owns_entries && readiness > Readiness::Unready;
        let (mut pending, mut outcome) = (Pending::default(), Ok(()));
        let wanted = self.wants().map(|want| want.route).collect();
        let team_of = |path: &str| self.teams.iter().position(|team| team.has_path(path));
        self.renames.observe(wanted, self.routes(), |a, b| team_of(a) == team_of(b));
        for side in &mut self.sides {
            if side.current.is_none() && !self.owns_entries && side.mine.is_empty() {
                continue;
            }
            let mut written =
                if is_broken { side.empty().await } else { side.write_bundle(&bundle).await };
            // A change of entries may remove the cause of a refusal.
            if may_change && !is_broken && matches!(written, Ok(()) | Err(Error::Refused(_))) {
                let is_reachable = readiness == Readiness::Reachable;
                written = side
                    .write_entries(&bundle, replicas, &self.renames, is_reachable)
                    .await
                    .map(|more| {
                        pending.waiting.extend(more.waiting);
                        pending.refused.extend(more.refused);
                    });
            }
            outcome = written.and(outcome);
        }
        if self.owns_entries && !may_change && !is_broken {
            pending.waiting =
                vec!["this replica leaves the webhooks alone while it is unready".into()];
        }
        outcome.map(|()| pending)
    }

    fn registered(&self) -> impl Iterator<Item = (&Side, &Entry)> {
        let sides = self.sides.iter().filter_map(|side| Some((side, side.current.as_ref()?)));
        sides
            .flat_map(|(side, read)| read.content.entries.iter().map(move |entry| (side, entry)))
            .filter(|(_, entry)| entry.calls(&self.options.namespace, &self.options.service))
    }
}

fn target(name: &str, options: &Options) -> Target {
    Target {
        name: name.to_owned(),
        namespace: options.namespace.clone(),
        service: options.service.clone(),
        port: options.port,
        ca_bundle: None,
    }
}

/// The mutating and the validating entries that `config` asks for.
fn render(config: &Config, name: &str, options: &Options) -> [serde_json::Value; 2] {
    let both = manifests::configurations(config, &target(name, options));
    [json!(both.mutating.webhooks), json!(both.validating.webhooks)]
}
