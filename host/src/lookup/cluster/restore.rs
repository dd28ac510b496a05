//! Noticing that etcd has been restored from a snapshot.
//!
//! A watch does not: the API server accepts a version that lies in its future, and then stays
//! silent until it gets there. So the cluster's version is read now and then, and must never fall.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use crate::kube::Collection;

/// A restored cluster needs about as long to pass the old version as its snapshot was old.
const CHECK_EVERY: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
#[error("the cluster's version went back from {from} to {to}, as after a restore of etcd")]
pub(super) struct Restored {
    from: u64,
    to: u64,
}

/// The highest version that the cluster is known to have reached.
#[derive(Default)]
pub(super) struct Newest(AtomicU64);

impl Newest {
    pub fn saw(&self, version: &str) {
        self.0.fetch_max(number(version).unwrap_or(0), Relaxed);
    }

    /// Checks at once, and then at intervals. A check that fails is left to the next.
    pub async fn until_restored(&self, collection: &Collection<'_>, namespaced: bool) -> Restored {
        loop {
            // Read first, since events go on arriving during the request.
            let from = self.0.load(Relaxed);
            let version = collection.current_version(namespaced).await.unwrap_or_default();
            if let Some(to) = number(&version).filter(|to| *to < from) {
                return Restored { from, to };
            }
            self.saw(&version);
            tokio::time::sleep(CHECK_EVERY).await;
        }
    }
}

/// An aggregated API may have versions that are no numbers, or give 0 for none.
fn number(version: &str) -> Option<u64> {
    version.parse().ok().filter(|number| *number > 0)
}
