//! Lookups against an API server.

mod budget;
mod resource;
mod watch;

use std::sync::Arc;

pub(super) use resource::{Call, Resource, Wanted};
use tokio::runtime::Handle;
use wadmit_core::kinds::ResourceName;

use self::budget::Budget;
use super::{
    cache::Cache,
    feed::{Feed, Origin},
    shared::Shared,
    status::State,
};
use crate::kube::{Reader, Scope};

pub(super) struct Cluster {
    api: Reader,
    runtime: Handle,
    budget: Arc<Budget>,
    resources: Shared<ResourceName, Resource>,
}

impl Cluster {
    pub fn new(client: kube::Client, cache_bytes: usize) -> Self {
        let budget = Arc::new(Budget::new(cache_bytes));
        Self { api: Reader(client), runtime: Handle::current(), budget, resources: Shared::new() }
    }

    pub fn feed(&self, name: ResourceName, scope: Scope) -> Feed {
        let new = || Resource::new(self.api.clone(), name.clone());
        let resource = self.resources.get_or(name.clone(), new);
        let cache = Arc::new(Cache::new(None, State::Starting, ""));
        let watch = watch::Watch::new(resource.clone(), scope.clone(), cache.clone(), &self.budget);
        let watch = self.runtime.spawn(watch.run()).abort_handle();
        Feed { resource: name, scope, cache, origin: Origin::Cluster { resource, watch } }
    }
}
