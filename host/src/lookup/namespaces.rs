//! The labels of namespaces, which the host reads for itself. No plugin sees them this way.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use wadmit_core::{lookup::Object, matching::Labels};

use super::{
    single_flight::{Bounds, Fetched, SingleFlight},
    status::{GrantState, GrantStatus},
    watched::WatchedResource,
};
use crate::kube::{ApiError, Collection, Reader, Scope, in_time};

/// Beyond these, requests go by the cache alone.
const BOUNDS: Bounds = Bounds { rate: 50.0, running: 32, remembered_bytes: 0 };
/// For the reads that requests share once those are spent.
const SHARED_BOUNDS: Bounds = Bounds { rate: 200.0, running: 64, remembered_bytes: 1 << 20 };
const SHARED_TIME: Duration = Duration::from_secs(1);
/// The most that a request waits for its namespace.
const READ_TIME: Duration = Duration::from_secs(1);
/// A host without the RBAC would otherwise fill the audit log with refusals.
const FORBIDDEN_PAUSE: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
pub struct Namespaces {
    pub(super) watched: Option<Arc<WatchedResource>>,
    pub(super) reader: Option<Arc<NamespaceReader>>,
}

/// Asks the API server itself.
pub(super) struct NamespaceReader {
    reader: Reader,
    /// Each has a key of its own: one that is under way may have been answered before a relabelling.
    calls: SingleFlight<u64, Option<Labels>>,
    next_key: AtomicU64,
    /// By name.
    shared: SingleFlight<String, Option<Labels>>,
    forbidden_at: Mutex<Option<Instant>>,
}

impl NamespaceReader {
    pub fn new(reader: Reader) -> Self {
        let (next_key, forbidden_at) = Default::default();
        let (calls, shared) = (SingleFlight::new(BOUNDS), SingleFlight::new(SHARED_BOUNDS));
        Self { reader, calls, next_key, shared, forbidden_at }
    }

    async fn fetch(self: Arc<Self>, name: String, keep: Duration) -> Fetched<Option<Labels>> {
        let (reader, scope) = (&self.reader, &Scope { namespace: None, name: Some(name) });
        let namespaces = Collection { reader, plural: "namespaces", api_version: "v1", scope };
        let answer = in_time(READ_TIME, namespaces.get()).await;
        if let Err(ApiError::Status { code: 403, .. }) = answer {
            *self.forbidden_at.lock() = Some(Instant::now());
        }
        let json = answer.ok().flatten();
        let bytes = json.as_ref().map_or(0, |json| json.get().len());
        let object = json.and_then(|json| serde_json::from_str(json.get()).ok());
        Fetched { value: object.as_ref().map(Labels::of), keep, grace: Duration::ZERO, bytes }
    }
}

impl Namespaces {
    /// What the cache holds, if its watch is open. It may be a moment behind.
    pub fn cached(&self, name: &str) -> Option<Labels> {
        self.watched.as_ref().filter(|it| it.cache.state() == GrantState::Synced)?;
        self.last_known(name)
    }

    /// What the cache holds, however old that is.
    pub fn last_known(&self, name: &str) -> Option<Labels> {
        let object = self.watched.as_ref()?.cache.read(|store| store.get("", name).cloned())??;
        Some(labels(&object))
    }

    /// What the API server has now. It takes at most a quarter of the time left before `deadline`.
    pub async fn read(&self, name: &str, deadline: Instant) -> Option<Labels> {
        let this = self.permitted_reader()?;
        let call = || this.clone().fetch(name.into(), Duration::ZERO);
        this.calls.get(this.next_key.fetch_add(1, Relaxed), until(deadline), call).await.ok()?
    }

    /// The same, or if there are too many such reads, what it had up to a second ago.
    pub async fn read_or_recall(&self, name: &str, deadline: Instant) -> Option<Labels> {
        if let Some(labels) = self.read(name, deadline).await {
            return Some(labels);
        }
        let this = self.permitted_reader()?;
        let call = || this.clone().fetch(name.into(), SHARED_TIME);
        this.shared.get(name.into(), until(deadline), call).await.ok()?
    }

    fn permitted_reader(&self) -> Option<&Arc<NamespaceReader>> {
        let is_paused = |at: Instant| at.elapsed() < FORBIDDEN_PAUSE;
        self.reader.as_ref().filter(|it| !it.forbidden_at.lock().is_some_and(is_paused))
    }

    /// `None` if they are not watched.
    pub fn status(&self) -> Option<GrantStatus> {
        self.watched.as_ref().map(|watched| watched.status())
    }
}

fn until(deadline: Instant) -> Instant {
    let now = Instant::now();
    now + READ_TIME.min(deadline.saturating_duration_since(now) / 4)
}

fn labels(object: &Object) -> Labels {
    Labels::Known(object.labels().map(|(key, value)| (key.into(), value.into())).collect())
}
