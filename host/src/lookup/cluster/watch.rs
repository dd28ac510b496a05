//! Keeping one cache in step with the cluster: list, watch, and start over when that breaks.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::value::RawValue;
use wadmit_core::{kinds::KindInfo, selector::Selector};

use super::{
    budget::{Budget, Share},
    resource::{Resource, object},
};
use crate::{
    kube::{ApiError, Change, Scope},
    lookup::{cache::Cache, status::State, store::Store},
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
    resource: Arc<Resource>,
    scope: Scope,
    cache: Arc<Cache>,
    share: Share,
    /// What the store holds, and the version to go on from; `None` when a list is due.
    position: Option<(Arc<KindInfo>, String)>,
}

enum Break {
    Api(ApiError),
    /// The cache is given up, with the state to show and the cause.
    Empty(State, String),
}

impl From<ApiError> for Break {
    fn from(error: ApiError) -> Self {
        Self::Api(error)
    }
}

impl Watch {
    pub fn new(
        resource: Arc<Resource>,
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
            let broke = self.follow().await.err().map(|cause| self.note(cause));
            // A server that says that the version has expired is back, and the list is overdue.
            if started.elapsed() > WATCH_TIME / 2 || resumed && self.position.is_none() {
                pause = FIRST_PAUSE;
            }
            let wait = if broke == Some(State::Uncached) { UNCACHED_PAUSE } else { pause };
            // Replicas that lost the API server together should not all return together.
            tokio::time::sleep(wait.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Runs one watch to its end, after a list if one is due.
    async fn follow(&mut self) -> Result<(), Break> {
        let (kind, version) = match self.position.clone() {
            Some(position) => position,
            None => self.list().await?,
        };
        let events = async {
            let collection = self.resource.collection(&kind, &self.scope);
            let events = collection.watch(&version, WATCH_TIME).await?;
            self.show(State::Synced, "");
            events.for_each(|change, version| self.apply(&kind, change, version)).await
        };
        tokio::time::timeout(WATCH_TIME + GRACE, events).await.map_err(|_| ApiError::timeout())?
    }

    async fn list(&mut self) -> Result<(Arc<KindInfo>, String), Break> {
        let give_up = |state, cause: &str| Err(Break::Empty(state, cause.into()));
        let Some(kind) = self.resource.discover(Instant::now() + GRACE).await? else {
            return give_up(State::NotInstalled, "the cluster has no such resource");
        };
        if !kind.namespaced && self.scope.namespace.is_some() {
            return give_up(State::Unavailable, "it has no namespaces; narrow the grant by names");
        }
        if !kind.watchable {
            return give_up(State::Uncached, "the API server offers no watch for it");
        }
        let mut store = Store::default();
        let collect = |json: &RawValue| {
            let object = object(json, &kind.api_versions[0], &kind)?;
            // Sharing what has not changed keeps a second list from doubling the memory.
            let old = self.cache.read(|old| old.same_as(&object).cloned()).flatten();
            store.insert(old.unwrap_or_else(|| Arc::new(object)));
            self.share.resize(store.bytes().max(self.share.held())).map_err(too_large)
        };
        let collection = self.resource.collection(&kind, &self.scope);
        let version = collection.list(&Selector::default(), collect).await?;
        self.share.resize(store.bytes()).map_err(too_large)?;
        self.replace(Some(store));
        Ok(self.position.insert((kind, version)).clone())
    }

    fn apply(&mut self, kind: &KindInfo, change: Change<'_>, version: String) -> Result<(), Break> {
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
                    self.share.resize(store.bytes()).map_err(too_large)?;
                }
            }
        }
        if let Some((_, seen)) = &mut self.position {
            *seen = version;
        }
        Ok(())
    }

    /// Decides what a break means for the cache, and returns its new state.
    fn note(&mut self, cause: Break) -> State {
        let (state, message) = match cause {
            Break::Empty(state, message) => {
                self.position = None;
                self.replace(None);
                (state, message)
            }
            Break::Api(error) => {
                // Only these leave the version good. Otherwise it has expired, the resource is
                // gone, or an event could not be read.
                use ApiError::{Status, Unreachable};
                if !matches!(error, Unreachable(_) | Status { code: 401 | 403 | 429 | 503, .. }) {
                    self.position = None;
                }
                let state = match error {
                    Status { code: 403, .. } => State::Forbidden,
                    // A restarting server may refuse a good token, but not for this long.
                    Status { code: 401, .. } if self.cache.staleness() > WATCH_TIME => {
                        State::Forbidden
                    }
                    _ if self.cache.read(|_| ()).is_some() => State::Stale,
                    _ => State::Unavailable,
                };
                if state == State::Unavailable {
                    // What was withheld as forbidden must not come back because of an outage.
                    self.position = None;
                    self.replace(None);
                }
                (state, error.to_string())
            }
        };
        self.show(state, &message);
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

    fn show(&self, state: State, cause: &str) {
        if self.cache.set_state(state, cause) == state {
            return;
        }
        let (resource, scope) = (self.resource.name.to_string(), self.scope.to_string());
        match state {
            State::Synced => tracing::info!(resource, scope, "lookup cache is synced"),
            _ => tracing::warn!(resource, scope, ?state, cause, "lookup cache is not synced"),
        }
    }
}

fn too_large(cause: String) -> Break {
    Break::Empty(State::Uncached, cause)
}
