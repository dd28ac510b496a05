//! Keeping the two webhook configurations in step with the config.

mod break_glass;
mod entry;
mod object;
mod plan;
#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, time::Instant};

pub use break_glass::{BreakGlassResult, break_glass};
use entry::Entry;
use kube::{Client, ResourceExt};
use object::{BREAK_GLASS, Configuration, Snapshot};
use plan::{Content, Planner, Situation};
use serde_json::json;
use tracing::info;
use wadmit_core::config::Config;

use super::{
    certificate::Ca,
    manifests::{self, Target},
    options::{Options, Publish},
    replicas::{Reports, Route, Want},
};
use crate::kube::api::Error;

/// Every starting replica writes this once, after its Lease. A peer that listed the Leases too
/// early to see it then loses its own write, and cannot register a path behind the newcomer's back.
const JOINED: &str = "wadmit.dev/joined";

pub(super) struct Registrar {
    options: Options,
    name: String,
    /// False if only `caBundle` is this host's to write.
    owns_entries: bool,
    sides: [Side; 2],
}

struct Side {
    configuration: Configuration,
    planner: Planner,
    mine: Vec<Entry>,
    read: Option<Snapshot>,
    joined: bool,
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
        let sides = Configuration::both(client, &publish.name).map(|configuration| Side {
            planner: Planner::new(configuration.mutating, options.timings.config_lag),
            configuration,
            mine: Vec::new(),
            read: None,
            joined: !publish.entries,
        });
        Self {
            options: options.clone(),
            name: publish.name.clone(),
            owns_entries: publish.entries,
            sides,
        }
    }

    /// Takes up this replica's config, and returns what to tell the peers of it.
    pub fn want(&mut self, config: &Config) -> Vec<Want> {
        let mut wants = Vec::new();
        for (side, entries) in self.sides.iter_mut().zip(render(config, &self.name, &self.options))
        {
            side.mine = serde_json::from_value(entries).unwrap_or_default();
            let want = |entry| Some(Want { route: side.route(entry)?, entry: entry.digest() });
            wants.extend(side.mine.iter().filter_map(want));
        }
        wants
    }

    /// Must come before the Leases are listed: a write then proves that no peer has acted since,
    /// and so that the list accounts for all that is registered.
    pub async fn read(&mut self) -> Result<(), Error> {
        for side in &mut self.sides {
            side.read = side.configuration.read().await?;
        }
        Ok(())
    }

    /// What the API server sends to this Service.
    pub fn routes(&self) -> BTreeSet<Route> {
        self.registered().filter_map(|(side, entry)| side.route(entry)).collect()
    }

    pub fn bundles(&self) -> Vec<Vec<Ca>> {
        self.registered().map(|(_, entry)| entry.cas()).collect()
    }

    pub fn break_glass(&self) -> Option<String> {
        let mut objects = self.sides.iter().filter_map(|side| side.read.as_ref());
        objects.find_map(|read| read.object.annotations().get(BREAK_GLASS).cloned())
    }

    pub fn has_joined(&self) -> bool {
        self.sides.iter().all(|side| side.joined || side.read.is_none())
    }

    /// Writes what is called for, and returns what is still awaited.
    pub async fn sync(
        &mut self,
        replicas: &Reports,
        readiness: Readiness,
    ) -> Result<Vec<String>, Error> {
        let cas: BTreeSet<_> = replicas.values().flat_map(|report| &report.cas).collect();
        let (bundle, is_broken) = (Ca::bundle(cas), self.break_glass().is_some());
        let (mut waiting, mut outcome) = (Vec::new(), Ok(()));
        for side in &mut self.sides {
            let Some(read) = &side.read else {
                if self.owns_entries || !side.mine.is_empty() {
                    outcome = Err(side.missing());
                }
                continue;
            };
            let plan = side.planner.plan(&Situation {
                now: Instant::now(),
                registered: &read.content,
                mine: &side.mine,
                replicas,
                is_reachable: readiness == Readiness::Reachable,
            });
            let content = if is_broken {
                Content::default()
            } else if !self.owns_entries {
                read.content.clone()
            } else if readiness == Readiness::Unready {
                waiting =
                    vec!["this replica leaves the webhooks alone while it is unready".to_owned()];
                read.content.clone()
            } else {
                waiting.extend(plan.waiting);
                plan.content
            };
            let current = read.content.clone();
            let written = side.write(content, &bundle, &self.options).await;
            // An entry that the API server refuses must not hold up a change of CA.
            if matches!(written, Err(Error::Refused(_))) {
                outcome = outcome.and(side.write(current, &bundle, &self.options).await);
            }
            outcome = written.and(outcome);
        }
        outcome.map(|()| waiting)
    }

    fn registered(&self) -> impl Iterator<Item = (&Side, &Entry)> {
        let sides = self.sides.iter().filter_map(|side| Some((side, side.read.as_ref()?)));
        sides
            .flat_map(|(side, read)| read.content.entries.iter().map(move |entry| (side, entry)))
            .filter(|(_, entry)| entry.calls(&self.options.namespace, &self.options.service))
    }
}

impl Side {
    fn route(&self, entry: &Entry) -> Option<Route> {
        Some(Route { path: entry.path()?.to_owned(), mutating: self.configuration.mutating })
    }

    async fn write(
        &mut self,
        mut content: Content,
        bundle: &str,
        options: &Options,
    ) -> Result<(), Error> {
        let Some(read) = &self.read else { return Ok(()) };
        for entry in &mut content.entries {
            if !bundle.is_empty() && entry.calls(&options.namespace, &options.service) {
                entry.set_bundle(bundle);
            }
        }
        let has_changed = content != read.content;
        if !has_changed && self.joined {
            return Ok(());
        }
        let mut object = read.object.clone();
        if !self.joined {
            // A write that changes nothing would leave the version as it is.
            let mark = format!("{} at {}", options.replica_id, jiff::Timestamp::now());
            object.annotations_mut().insert(JOINED.into(), mark);
        }
        let paths = content.entries.iter().filter_map(Entry::path).collect::<Vec<_>>().join(" ");
        self.configuration.write(Snapshot { object, content }).await?;
        self.joined = true;
        if has_changed {
            info!(configuration = self.configuration.title, paths, "updated the registration");
        }
        Ok(())
    }

    fn missing(&self) -> Error {
        Error::Failed(format!(
            "{} does not exist, and the host never creates it: install the chart, or create it \
             with no webhooks",
            self.configuration.title
        ))
    }
}

/// The mutating and the validating entries that `config` asks for.
fn render(config: &Config, name: &str, options: &Options) -> [serde_json::Value; 2] {
    let target = Target {
        name: name.to_owned(),
        namespace: options.namespace.clone(),
        service: options.service.clone(),
        port: options.port,
        ca_bundle: None,
    };
    let both = manifests::configurations(config, &target);
    [json!(both.mutating.webhooks), json!(both.validating.webhooks)]
}
