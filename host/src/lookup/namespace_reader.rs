//! Asking the API server for a namespace's labels, at a bounded rate.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use wadmit_core::matching::Labels;

use super::single_flight::{Bounds, Fetched, SingleFlight};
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

    pub async fn read(self: &Arc<Self>, name: &str, deadline: Instant) -> Option<Labels> {
        let call = || self.clone().fetch(name.into(), Duration::ZERO);
        self.calls.get(self.next_key.fetch_add(1, Relaxed), until(deadline), call).await.ok()?
    }

    /// The answer may be that of another request's read, up to a second ago.
    pub async fn recall(self: &Arc<Self>, name: &str, deadline: Instant) -> Option<Labels> {
        let call = || self.clone().fetch(name.into(), SHARED_TIME);
        self.shared.get(name.into(), until(deadline), call).await.ok()?
    }

    /// Whether the API server has refused a read just now.
    pub fn is_forbidden(&self) -> bool {
        self.forbidden_at.lock().is_some_and(|at| at.elapsed() < FORBIDDEN_PAUSE)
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

fn until(deadline: Instant) -> Instant {
    let now = Instant::now();
    now + READ_TIME.min(deadline.saturating_duration_since(now) / 4)
}
