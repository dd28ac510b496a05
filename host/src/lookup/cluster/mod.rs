//! Lookups against an API server.

mod budget;
mod resource;
mod restore;
mod sizes;
mod watch;

use std::sync::Arc;

pub(super) use resource::{Call, ClusterResource, Selection};
use tokio::{runtime::Handle, task::JoinSet};
use wadmit_core::{kinds::ResourceName, weak_map::WeakMap};

use self::budget::Budget;
use super::{access_reviews::Reviewer, cache::Cache, namespace_reader::NamespaceReader};
use crate::kube::{Reader, Scope};

pub(super) struct Cluster {
    reader: Reader,
    runtime: Handle,
    budget: Arc<Budget>,
    /// These are by team, so that each has its own bounds on calls.
    resources: WeakMap<(Option<String>, ResourceName), ClusterResource>,
    namespaces: WeakMap<Option<String>, NamespaceReader>,
    reviewers: WeakMap<Option<String>, Reviewer>,
}

impl Cluster {
    pub fn new(client: kube::Client, cache_bytes: usize) -> Self {
        let budget = Arc::new(Budget::new(cache_bytes));
        Self {
            namespaces: WeakMap::default(),
            reviewers: WeakMap::default(),
            reader: Reader(client),
            runtime: Handle::current(),
            budget,
            resources: WeakMap::default(),
        }
    }

    pub fn namespaces(&self, team: Option<&str>) -> Arc<NamespaceReader> {
        self.namespaces.get_or(team.map(Into::into), || NamespaceReader::new(self.reader.clone()))
    }

    pub fn reviewer(&self, team: Option<&str>) -> Arc<Reviewer> {
        self.reviewers.get_or(team.map(Into::into), || Reviewer::of_cluster(self.reader.0.clone()))
    }

    /// Keeps `cache` filled for as long as the returned task is kept.
    pub fn watch(
        &self,
        team: Option<&str>,
        name: &ResourceName,
        scope: Scope,
        cache: Arc<Cache>,
    ) -> (Arc<ClusterResource>, JoinSet<()>) {
        let new = || ClusterResource::new(self.reader.clone(), name.clone());
        let resource = self.resources.get_or((team.map(Into::into), name.clone()), new);
        let mut task = JoinSet::new();
        let watch = watch::Watch::new(resource.clone(), scope, cache, self.budget.share(team));
        task.spawn_on(watch.run(), &self.runtime);
        (resource, task)
    }
}
