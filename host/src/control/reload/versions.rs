//! The versions of each path's entry that the API server may be using, and the webhook that goes
//! with each. No I/O.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Instant,
};

use k8s_openapi::api::admissionregistration::v1::MutatingWebhook;
use wadmit_core::{config, matching::OpenTests};

use super::rollout::is_impaired;
use crate::{
    control::{registration::Written, replicas::Want},
    webhook::{Standing, Transition, Version, Webhook, Webhooks},
};

#[derive(Default)]
pub(super) struct Versions {
    /// `None` unless this host keeps the registration, and has read it.
    written: Option<Arc<Written>>,
    known: BTreeMap<Want, Known>,
    /// Those of the webhooks that the replica has now.
    current: BTreeSet<Want>,
}

struct Known {
    entry: MutatingWebhook,
    /// The last that was served with this entry.
    webhook: Option<Arc<Webhook>>,
    unused_since: Option<Instant>,
}

impl Versions {
    /// Takes up a reading of the registration. True if the transitions may now be others.
    pub fn observe(&mut self, written: Arc<Written>) -> bool {
        let is_same = self.written.as_ref().is_some_and(|earlier| {
            earlier.entries.keys().eq(written.entries.keys()) && earlier.refused == written.refused
        });
        for (version, entry) in &written.entries {
            let unknown = || Known { entry: entry.clone(), webhook: None, unused_since: None };
            self.known.entry(version.clone()).or_insert_with(unknown);
        }
        let before = self.known.len();
        // Time is counted between readings, so none goes while the API server is away.
        self.known.retain(|version, known| {
            if written.entries.contains_key(version) || self.current.contains(version) {
                known.unused_since = None;
                return true;
            }
            written.read_at - *known.unused_since.get_or_insert(written.read_at)
                < written.settle_time
        });
        self.written = Some(written);
        !is_same || self.known.len() != before
    }

    /// Takes up the webhooks that the replica has now.
    pub fn set_current<'a>(&mut self, webhooks: impl Iterator<Item = &'a Arc<Webhook>>) {
        self.current = webhooks.filter_map(|webhook| self.insert(webhook)).collect();
    }

    /// The registered versions that have no webhook.
    pub fn lacking(&self) -> impl Iterator<Item = &Want> {
        let registered = self.written.iter().flat_map(|written| written.entries.keys());
        registered.filter(|it| self.known[*it].webhook.is_none())
    }

    /// Whether `config` is that of such a version.
    pub fn lacks(&self, config: &config::Webhook) -> bool {
        let version = self.written.as_ref().map(|written| written.entry_of(config).0);
        self.lacking().any(|it| Some(it) == version.as_ref())
    }

    pub fn insert(&mut self, webhook: &Arc<Webhook>) -> Option<Want> {
        let (version, entry) = self.written.as_ref()?.entry_of(&webhook.config);
        let known = Known { entry, webhook: Some(webhook.clone()), unused_since: None };
        self.known.insert(version.clone(), known);
        Some(version)
    }

    pub fn webhooks_mut(&mut self) -> impl Iterator<Item = &mut Arc<Webhook>> {
        self.known.values_mut().filter_map(|known| known.webhook.as_mut())
    }

    pub fn all(&self) -> impl Iterator<Item = &Want> {
        self.known.keys()
    }

    /// By path, for each of `served` that is not right for every request that may reach it.
    pub fn transitions(&self, served: &Webhooks) -> BTreeMap<String, Arc<Transition>> {
        let of = |it: &Arc<Webhook>| Some((it.config.path.clone(), Arc::new(self.transition(it)?)));
        served.iter().filter_map(of).collect()
    }

    fn transition(&self, served: &Arc<Webhook>) -> Option<Transition> {
        let written = self.written.as_ref()?;
        let versions = self.known.iter().filter(|(it, _)| it.route.path == served.config.path);
        let mut versions = Vec::from_iter(versions.map(|(version, known)| {
            let standing = match version {
                it if written.entries.contains_key(it) => Standing::Registered,
                it if written.refused.contains(it) => Standing::Refused,
                it if self.current.contains(it) => Standing::Wanted,
                _ => Standing::Replaced,
            };
            (standing, version.route.mutating, known)
        }));
        let judges_alike = |known: &Known| {
            known.webhook.as_ref().is_some_and(|it| it.config.judges_like(&served.config))
        };
        // With no rules, a webhook is called only by a registration that someone else keeps.
        if versions.iter().all(|(.., known)| known.entry.rules.is_none())
            || versions.iter().all(|(.., known)| judges_alike(known))
        {
            return None;
        }
        versions.sort_by_key(|(standing, ..)| *standing);
        let senders = Vec::from_iter(versions.iter().map(|(.., known)| &known.entry));
        // A patch in reply to a validating call would fail it.
        let may_patch =
            versions.iter().all(|(it, mutating, _)| *mutating || *it == Standing::Refused);
        let versions = versions.iter().map(|&(standing, mutating, known)| {
            let webhook = match &known.webhook {
                _ if mutating && !may_patch => None,
                _ if judges_alike(known) => Some(served.clone()),
                // An edit that mends a path need not wait.
                earlier => earlier.clone().filter(|it| !is_impaired(it)),
            };
            Version { tests: Arc::new(OpenTests::new(&known.entry, &senders)), webhook, standing }
        });
        Some(Transition { served: served.clone(), versions: versions.collect() })
    }
}
