//! Keeping one cache in step with the cluster: list, watch, and start over when that breaks.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use serde_json::value::RawValue;
use wadmit_core::{kinds::KindInfo, lookup::Object, selector::Selector};

use super::{
    budget::{BudgetError, Share},
    resource::{ClusterResource, object},
    restore::{Newest, Restored},
    sizes::Sizes,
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
/// For a resource that cannot be watched, or whose sizes alone are too much to keep.
const UNCACHED_PAUSE: Duration = Duration::from_secs(600);

pub(super) struct Watch {
    resource: Arc<ClusterResource>,
    scope: Scope,
    cache: Arc<Cache>,
    share: Share,
    /// `None` when a list is due.
    position: Option<Position>,
    /// In place of the store, while that is over its bound.
    sizes: Option<Sizes>,
    /// Before the next list of a resource that fits again. It grows while that keeps happening.
    refill_pause: Duration,
}

#[derive(Clone)]
struct Position {
    kind: Arc<KindInfo>,
    /// To go on from.
    version: String,
    newest: Arc<Newest>,
}

#[derive(Debug, thiserror::Error)]
enum WatchError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    OverBudget(#[from] BudgetError),
    #[error("it is back under its bound")]
    FitsAgain,
    #[error(transparent)]
    Restored(#[from] Restored),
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
        share: Share,
    ) -> Self {
        let refill_pause = FIRST_PAUSE;
        Self { resource, scope, cache, share, position: None, sizes: None, refill_pause }
    }

    pub async fn run(mut self) {
        let mut pause = FIRST_PAUSE;
        loop {
            let (started, resumed) = (Instant::now(), self.position.is_some());
            let error = self.follow().await.err();
            error.iter().for_each(|error| self.handle(error));
            // A server that says that the version has expired is back, and the list is overdue.
            if started.elapsed() > WATCH_TIME / 2 || resumed && self.position.is_none() {
                pause = FIRST_PAUSE;
            }
            let wait = match error {
                Some(WatchError::NotWatchable | WatchError::OverBudget(_)) => UNCACHED_PAUSE,
                Some(WatchError::FitsAgain) => {
                    self.refill_pause = WATCH_TIME.min(self.refill_pause * 2);
                    self.refill_pause
                }
                None if self.sizes.is_none() => {
                    self.refill_pause = FIRST_PAUSE;
                    pause
                }
                _ => pause,
            };
            // Replicas that lost the API server together should not all return together.
            tokio::time::sleep(wait.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Runs one watch to its end, after a list if one is due.
    async fn follow(&mut self) -> Result<(), WatchError> {
        let Position { kind, version, newest } = match self.position.clone() {
            Some(position) => position,
            None => self.list().await?,
        };
        // Another cache may have made room.
        self.check_sizes()?;
        let (resource, scope) = (self.resource.clone(), self.scope.clone());
        let collection = resource.collection(&kind, &scope);
        let events = async {
            let events = collection.watch(&version, WATCH_TIME).await?;
            if self.sizes.is_none() {
                self.set_state(GrantState::Synced, "");
            }
            tokio::select! {
                ended = events.for_each(|change, version| self.apply(&kind, change, version)) => ended,
                restored = newest.until_restored(&collection, kind.namespaced) => Err(restored.into()),
            }
        };
        in_time(WATCH_TIME + GRACE, events).await
    }

    async fn list(&mut self) -> Result<Position, WatchError> {
        let kind = self.resource.discover(Instant::now() + GRACE).await?;
        let kind = kind.ok_or(WatchError::NotInstalled)?;
        if !kind.namespaced && self.scope.namespace.is_some() {
            return Err(WatchError::NotNamespaced);
        }
        if !kind.watchable {
            return Err(WatchError::NotWatchable);
        }
        let (resource, scope) = (self.resource.clone(), self.scope.clone());
        let mut store = Store::new(&self.cache.spec);
        self.sizes = None;
        self.cache.listed.store(0, Relaxed);
        let collect = |json: &RawValue| {
            let object = object(json, &kind.api_versions[0], &kind, &self.cache.spec)?;
            self.cache.listed.fetch_add(1, Relaxed);
            if let Some(sizes) = &mut self.sizes {
                sizes.insert(&object);
                return self.share.resize(sizes.bytes()).map_err(WatchError::from);
            }
            // Sharing what has not changed keeps a second list from doubling the memory.
            let old = self.cache.read(|old| old.same_as(&object).cloned()).flatten();
            store.insert(old.unwrap_or_else(|| Arc::new(object)));
            if let Err(error) = self.share.resize(store.bytes().max(self.share.held())) {
                self.give_up(&std::mem::take(&mut store), &error);
            }
            Ok(())
        };
        let version =
            resource.collection(&kind, &scope).list(&Selector::default(), collect).await?;
        if self.sizes.is_none() {
            self.share.resize(store.bytes())?;
            self.replace(Some(store));
        }
        let newest = Arc::new(Newest::default());
        newest.saw(&version);
        Ok(self.position.insert(Position { kind, version, newest }).clone())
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
                let object = object(json, &kind.api_versions[0], kind, &self.cache.spec)?;
                self.resource.forget(&object, &self.cache.spec);
                self.record(object, matches!(change, Change::Deleted(_)));
                self.check_sizes()?;
            }
        }
        if let Some(position) = &mut self.position {
            position.newest.saw(&version);
            position.version = version;
        }
        Ok(())
    }

    fn record(&mut self, object: Object, is_deleted: bool) {
        let mut contents = self.cache.contents.write();
        match (&mut contents.store, &mut self.sizes) {
            (Some(store), _) if is_deleted => store.remove(&object),
            (Some(store), _) => store.insert(Arc::new(object)),
            (None, Some(sizes)) if is_deleted => sizes.remove(&object),
            (None, Some(sizes)) => sizes.insert(&object),
            (None, None) => {}
        }
        let fits = contents.store.as_ref().map(|store| self.share.resize(store.bytes()));
        if let Some(Err(error)) = fits {
            let store = contents.store.take().unwrap_or_default();
            drop(contents);
            self.give_up(&store, &error);
        }
    }

    /// From here on lookups go to the API server, and only the objects' sizes are followed.
    fn give_up(&mut self, store: &Store, cause: &BudgetError) {
        self.sizes = Some(Sizes::of(store));
        self.replace(None);
        self.set_state(GrantState::Uncached, &cause.to_string());
    }

    fn check_sizes(&mut self) -> Result<(), WatchError> {
        let Some(sizes) = &self.sizes else { return Ok(()) };
        self.share.resize(sizes.bytes())?;
        if self.share.has_room_for(sizes.total()) { Err(WatchError::FitsAgain) } else { Ok(()) }
    }

    /// Decides what an error means for the cache.
    fn handle(&mut self, error: &WatchError) {
        use ApiError::{CutOff, Status};
        let state = match error {
            WatchError::NotInstalled => GrantState::NotInstalled,
            WatchError::NotNamespaced => GrantState::Unavailable,
            WatchError::NotWatchable | WatchError::OverBudget(_) | WatchError::FitsAgain => {
                GrantState::Uncached
            }
            WatchError::Api(Status { code: 403, .. }) => GrantState::Forbidden,
            // A restarting server may refuse a good token, but not for this long.
            WatchError::Api(Status { code: 401, .. }) if self.cache.staleness() > WATCH_TIME => {
                GrantState::Forbidden
            }
            _ if self.cache.read(|_| ()).is_some() => GrantState::Stale,
            _ => GrantState::Unavailable,
        };
        // Only these leave the version good. Otherwise it has expired, the resource is gone, an
        // event could not be read, or the server was away. It may then have been restored, and have
        // passed our version again by a history that is not the one in the cache.
        let may_resume =
            matches!(error, WatchError::Api(CutOff(_) | Status { code: 401 | 403 | 429, .. }));
        if may_resume && self.position.is_some() && self.sizes.is_some() {
            // There is nothing cached that could be stale or withheld.
            return;
        }
        if !may_resume {
            self.position = None;
        }
        // This includes an outage, so that it cannot bring back what was withheld as forbidden.
        if !matches!(state, GrantState::Stale | GrantState::Forbidden) {
            (self.position, self.sizes) = (None, None);
            self.replace(None);
        }
        self.set_state(state, &error.to_string());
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
