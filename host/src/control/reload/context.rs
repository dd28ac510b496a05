//! A reloader's ties to the rest of the host.

use std::sync::Arc;

use tokio::sync::watch;

use super::outcomes::Outcomes;
use crate::{
    control::state::{ClusterState, ServedState},
    server::ServerState,
};

/// With no cluster, `cluster` stays at its default.
#[derive(Clone)]
pub struct ReloadContext {
    pub state: Arc<ServerState>,
    pub outcomes: Arc<Outcomes>,
    pub served: watch::Sender<ServedState>,
    pub cluster: watch::Receiver<ClusterState>,
}

impl ReloadContext {
    /// Tells the cluster what is now served, if that is news.
    pub(super) fn announce(&self, change: impl FnOnce(&mut ServedState)) {
        self.served.send_if_modified(|served| {
            let before = served.clone();
            change(served);
            *served != before
        });
    }
}
