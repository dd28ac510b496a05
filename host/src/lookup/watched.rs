//! One resource within one scope: a cache, and the API server behind it where there is one.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::task::JoinSet;
use wadmit_core::{
    kinds::{KindInfo, ResourceName},
    lookup::{CacheSpec, Filter, LookupResult, Miss, Object, check_size},
    selector::Selector,
};
use wadmit_memory::Charge;

use super::{
    cache::Cache,
    cluster::{Call, Cluster, ClusterResource, Selection},
    single_flight::FetchError,
    status::{GrantState, GrantStatus},
    store::Store,
};
use crate::kube::Scope;

const SLICE_BYTES: usize = 1 << 20;
/// How far a list may run ahead of its charge, so that a short one never goes to the budget.
const UNCHARGED_BYTES: usize = 64 << 10;
/// As objects, as a list and as an answer.
const ANSWER_COPIES: usize = 3;
/// Allowed even to a guest that has spent its waiting time on other lookups.
const LEAST_SELECT_TIME: Duration = Duration::from_millis(50);
const SERVER: &str = "the API server";
const TOO_SLOW: &str =
    "there is too much to select from in time; use `where` on a pointer in the grant's `index`";
const NO_SOURCE: &str = "the host has no cluster and no --objects to answer from";

pub(super) struct WatchedResource {
    pub resource: ResourceName,
    pub scope: Scope,
    pub cache: Arc<Cache>,
    pub origin: Origin,
}

pub(super) enum Origin {
    Absent,
    /// `None` if the files say nothing of this resource.
    Files(Option<Arc<KindInfo>>),
    Cluster {
        resource: Arc<ClusterResource>,
        /// Dropping it ends the watch.
        _watch: JoinSet<()>,
    },
}

impl WatchedResource {
    pub fn absent(resource: ResourceName, scope: Scope, spec: Arc<CacheSpec>) -> Self {
        let cache = Arc::new(Cache::new(spec, None, GrantState::Unavailable, NO_SOURCE));
        Self { resource, scope, cache, origin: Origin::Absent }
    }

    pub fn in_cluster(
        cluster: &Cluster,
        team: Option<&str>,
        name: ResourceName,
        scope: Scope,
        spec: Arc<CacheSpec>,
    ) -> Self {
        let cache = Arc::new(Cache::new(spec, None, GrantState::Starting, ""));
        let (resource, _watch) = cluster.watch(team, &name, scope.clone(), cache.clone());
        Self { resource: name, scope, cache, origin: Origin::Cluster { resource, _watch } }
    }

    pub fn known_kind(&self) -> Option<Arc<KindInfo>> {
        match &self.origin {
            Origin::Absent => None,
            Origin::Files(kind) => kind.clone(),
            Origin::Cluster { resource, .. } => resource.known_kind(),
        }
    }

    /// `None` if the resource is not installed.
    pub async fn kind(&self, until: Instant) -> LookupResult<Option<Arc<KindInfo>>> {
        match (self.known_kind(), &self.origin) {
            (Some(kind), _) => Ok(Some(kind)),
            (None, Origin::Files(_)) => Ok(None),
            (None, Origin::Absent) => Err(Miss::Unavailable.because(NO_SOURCE)),
            (None, Origin::Cluster { resource, .. }) => {
                Ok(Box::pin(resource.discover(until)).await?)
            }
        }
    }

    /// `version` is an `apiVersion` other than the cached one, if the guest needs that.
    pub async fn get(
        &self,
        namespace: Option<&str>,
        name: &str,
        version: Option<&str>,
        until: Instant,
    ) -> LookupResult<Option<Arc<Object>>> {
        let find = |store: &Store| store.get(namespace.unwrap_or_default(), name).cloned();
        let cached = version.is_none().then(|| self.cache.read(find)).flatten();
        let resource = match (cached, &self.origin) {
            (Some(Some(object)), _) => return Ok(Some(object)),
            (_, Origin::Cluster { resource, .. }) => resource,
            _ => return Ok(None),
        };
        // The object may be so new that its event is still on the way.
        let call = Call::get(namespace, name, version, &self.cache.spec);
        match Box::pin(resource.call(call, until)).await {
            Ok(found) => Ok(found?.first().cloned()),
            Err(FetchError::Overloaded)
                if version.is_none() && self.cache.state() == GrantState::Synced =>
            {
                Ok(None)
            }
            Err(error) => Err(error.of(SERVER)),
        }
    }

    pub async fn list(
        &self,
        namespace: Option<&str>,
        filter: &Filter,
        version: Option<&str>,
        until: Instant,
        memory: &mut Charge,
    ) -> LookupResult<Vec<Arc<Object>>> {
        let candidates = |store: &Store| store.candidates(namespace, filter.conditions());
        if version.is_none()
            && let Some(objects) = self.when_settled(candidates, until).await?
        {
            return select(objects, filter, until, memory).await;
        }
        let namespace = namespace.or(self.scope.namespace.as_deref()).map(Into::into);
        let scope = Scope { namespace, name: self.scope.name.clone() };
        let selection = Selection::All(filter.clone());
        let (version, spec) = (version.map(Into::into), self.cache.spec.clone());
        self.ask(Call { scope, version, spec, selection }, until).await
    }

    pub async fn platforms(&self, nodes: &Selector, until: Instant) -> LookupResult<Vec<Box<str>>> {
        let indexed = |store: &Store| store.platforms.matching(nodes);
        if let Some(platforms) = self.when_settled(indexed, until).await? {
            return Ok(platforms);
        }
        let selection = Selection::OnePerPlatform(nodes.clone());
        let (scope, spec) = (self.scope.clone(), self.cache.spec.clone());
        let nodes = self.ask(Call { scope, version: None, spec, selection }, until).await?;
        Ok(nodes.iter().filter_map(|node| node.platform.clone()).collect())
    }

    /// Reads the cache, waiting for a first list that is under way rather than making another.
    async fn when_settled<T>(
        &self,
        read: impl Fn(&Store) -> T,
        until: Instant,
    ) -> LookupResult<Option<T>> {
        if let Some(found) = self.cache.read(&read) {
            return Ok(Some(found));
        }
        if self.cache.state() == GrantState::Starting {
            let settled = tokio::time::timeout_at(until.into(), self.cache.settled());
            Box::pin(settled).await.map_err(|_| FetchError::TimedOut.of(SERVER))?;
        }
        Ok(self.cache.read(read))
    }

    async fn ask(&self, call: Call, until: Instant) -> LookupResult<Vec<Arc<Object>>> {
        let Origin::Cluster { resource, .. } = &self.origin else {
            return Err(Miss::Unavailable.because(NO_SOURCE));
        };
        Ok(Box::pin(resource.call(call, until)).await.map_err(|error| error.of(SERVER))??.to_vec())
    }

    pub fn status(&self) -> GrantStatus {
        let (objects, stale) = (self.cache.read(Store::len), self.cache.staleness());
        let listed = self.cache.listed.load(std::sync::atomic::Ordering::Relaxed);
        let contents = self.cache.contents.read();
        GrantStatus {
            grant: self.resource.to_string(),
            namespace: self.scope.namespace.clone(),
            name: self.scope.name.clone(),
            state: contents.state,
            message: contents.message.clone(),
            objects: objects
                .or((contents.state == GrantState::Starting).then_some(listed))
                .unwrap_or(0),
            stale_seconds: stale.as_secs(),
        }
    }
}

/// Runs outside the cache's lock and in slices, since no guest deadline can interrupt host code.
async fn select(
    candidates: Vec<Arc<Object>>,
    filter: &Filter,
    until: Instant,
    memory: &mut Charge,
) -> LookupResult<Vec<Arc<Object>>> {
    let until = until.max(Instant::now() + LEAST_SELECT_TIME);
    let (mut matching, mut bytes, mut scanned) = (Vec::new(), 0, 0);
    let mut needed = memory.bytes() + size_of_val(&candidates[..]);
    for object in candidates {
        if needed > memory.bytes() + UNCHARGED_BYTES {
            let grown = memory.grow_to(needed, until.into()).await;
            grown.map_err(|error| Miss::Unavailable.because(format!("no memory: {error}")))?;
        }
        if scanned > SLICE_BYTES {
            scanned = 0;
            tokio::task::yield_now().await;
            if Instant::now() > until {
                return Err(Miss::Unavailable.because(TOO_SLOW));
            }
        }
        scanned += object.json.len();
        if let Some(object) = filter.apply(object)? {
            bytes += object.json.len();
            check_size(bytes)?;
            needed += ANSWER_COPIES * object.bytes();
            matching.push(object);
        }
    }
    Ok(matching)
}
