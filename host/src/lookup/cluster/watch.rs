//! Keeping one cache in step with the cluster: list, watch, and start over when that breaks.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::value::RawValue;
use wadmit_core::{kinds::KindInfo, selector::Selector};

use super::{
    budget::{Budget, BudgetError, Share},
    resource::{ClusterResource, object},
};
use crate::{
    kube::{ApiError, Change, Scope, in_time},
    lookup::{cache::Cache, status::GrantState, store::Store},
};

/// The server ends each watch after this long. One that outlives it by [`GRACE`] is on a dead
/// connection, so together they bound how long a cache can be stale unnoticed.
const WATCH_TIME: Duration = Duration::from_secs(60);
const GRACE: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// Finding out that a resource is still too large costs most of a list.
const UNCACHED_PAUSE: Duration = Duration::from_secs(600);

pub(super) struct Watch {
    resource: Arc<ClusterResource>,
    scope: Scope,
    cache: Arc<Cache>,
    share: Share,
    /// What the store holds, and the version to go on from; `None` when a list is due.
    position: Option<(Arc<KindInfo>, String)>,
}

#[derive(Debug, thiserror::Error)]
enum WatchError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    OverBudget(#[from] BudgetError),
    #[error("the cluster has no such resource")]
    NotInstalled,
    #[error("it has no namespaces; narrow the grant by names")]
    NotNamespaced,
    #[error("the API server offers no watch for it")]
    NotWatchable,
}

impl Watch {
    pub fn new(
        resource: Arc<ClusterResource>,
        scope: Scope,
        cache: Arc<Cache>,
        all: &Arc<Budget>,
    ) -> Self {
        Self { resource, scope, cache, share: all.share(), position: None }
    }

    pub async fn run(mut self) {
        let mut pause = FIRST_PAUSE;
        loop {
            let (started, resumed) = (Instant::now(), self.position.is_some());
            let failed = self.follow().await.err().map(|error| self.handle(&error));
            // A server that says that the version has expired is back, and the list is overdue.
            if started.elapsed() > WATCH_TIME / 2 || resumed && self.position.is_none() {
                pause = FIRST_PAUSE;
            }
            let wait = if failed == Some(GrantState::Uncached) { UNCACHED_PAUSE } else { pause };
            // Replicas that lost the API server together should not all return together.
            tokio::time::sleep(wait.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Runs one watch to its end, after a list if one is due.
    async fn follow(&mut self) -> Result<(), WatchError> {
        let (kind, version) = match self.position.clone() {
            Some(position) => position,
            None => self.list().await?,
        };
        let events = async {
            let collection = self.resource.collection(&kind, &self.scope);
            let events = collection.watch(&version, WATCH_TIME).await?;
            self.set_state(GrantState::Synced, "");
            events.for_each(|change, version| self.apply(&kind, change, version)).await
        };
        in_time(WATCH_TIME + GRACE, events).await
    }

    async fn list(&mut self) -> Result<(Arc<KindInfo>, String), WatchError> {
        let kind = self.resource.discover(Instant::now() + GRACE).await?;
        let kind = kind.ok_or(WatchError::NotInstalled)?;
        if !kind.namespaced && self.scope.namespace.is_some() {
            return Err(WatchError::NotNamespaced);
        }
        if !kind.watchable {
            return Err(WatchError::NotWatchable);
        }
        let mut store = Store::default();
        let collect = |json: &RawValue| {
            let object = object(json, &kind.api_versions[0], &kind)?;
            // Sharing what has not changed keeps a second list from doubling the memory.
            let old = self.cache.read(|old| old.same_as(&object).cloned()).flatten();
            store.insert(old.unwrap_or_else(|| Arc::new(object)));
            self.share.resize(store.bytes().max(self.share.held())).map_err(WatchError::from)
        };
        let collection = self.resource.collection(&kind, &self.scope);
        let version = collection.list(&Selector::default(), collect).await?;
        self.share.resize(store.bytes())?;
        self.replace(Some(store));
        Ok(self.position.insert((kind, version)).clone())
    }

    fn apply(
        &mut self,
        kind: &KindInfo,
        change: Change<'_>,
        version: String,
    ) -> Result<(), WatchError> {
        match change {
            Change::Failed(error) => {
                self.position = None;
                return Err(error.into());
            }
            Change::Bookmark => {}
            Change::Applied(json) | Change::Deleted(json) => {
                let object = object(json, &kind.api_versions[0], kind)?;
                self.resource.forget(&object);
                if let Some(store) = &mut self.cache.contents.write().store {
                    match change {
                        Change::Deleted(_) => store.remove(&object),
                        _ => store.insert(Arc::new(object)),
                    }
                    self.share.resize(store.bytes())?;
                }
            }
        }
        if let Some((_, seen)) = &mut self.position {
            *seen = version;
        }
        Ok(())
    }

    /// Decides what an error means for the cache, and returns its new state.
    fn handle(&mut self, error: &WatchError) -> GrantState {
        use ApiError::{Status, Unreachable};
        let state = match error {
            WatchError::NotInstalled => GrantState::NotInstalled,
            WatchError::NotNamespaced => GrantState::Unavailable,
            WatchError::NotWatchable | WatchError::OverBudget(_) => GrantState::Uncached,
            WatchError::Api(Status { code: 403, .. }) => GrantState::Forbidden,
            // A restarting server may refuse a good token, but not for this long.
            WatchError::Api(Status { code: 401, .. }) if self.cache.staleness() > WATCH_TIME => {
                GrantState::Forbidden
            }
            WatchError::Api(_) if self.cache.read(|_| ()).is_some() => GrantState::Stale,
            WatchError::Api(_) => GrantState::Unavailable,
        };
        // Only these leave the version good. Otherwise it has expired, the resource is gone, or an
        // event could not be read.
        if !matches!(
            error,
            WatchError::Api(Unreachable(_) | Status { code: 401 | 403 | 429 | 503, .. })
        ) {
            self.position = None;
        }
        // This includes an outage, so that it cannot bring back what was withheld as forbidden.
        if !matches!(state, GrantState::Stale | GrantState::Forbidden) {
            self.position = None;
            self.replace(None);
        }
        self.set_state(state, &error.to_string());
        state
    }

    fn replace(&mut self, store: Option<Store>) {
        if store.is_none() {
            self.share.release();
        }
        let old = std::mem::replace(&mut self.cache.contents.write().store, store);
        // Freed only now, with the lock released.
        drop(old);
    }

    fn set_state(&self, state: GrantState, cause: &str) {
        if self.cache.set_state(state, cause) == state {
            return;
        }
        let (resource, scope) = (self.resource.name.to_string(), self.scope.to_string());
        match state {
            GrantState::Synced => tracing::info!(resource, scope, "lookup cache is synced"),
            _ => tracing::warn!(resource, scope, ?state, cause, "lookup cache is not synced"),
        }
    }
}
