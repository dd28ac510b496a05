//! A watched resource's objects, together with how far they can be trusted.

use std::{
    sync::{Arc, atomic::AtomicUsize},
    time::{Duration, Instant},
};

use parking_lot::RwLock;
use tokio::sync::Notify;
use wadmit_core::lookup::CacheSpec;

use super::{status::GrantState, store::Store};

pub(super) struct Cache {
    pub spec: Arc<CacheSpec>,
    pub contents: RwLock<Contents>,
    /// How many objects the latest list has given so far.
    pub listed: AtomicUsize,
    changed: Notify,
}

pub(super) struct Contents {
    /// Complete as of some moment, or `None`: a partial store would give wrong lists.
    pub store: Option<Store>,
    pub state: GrantState,
    pub message: String,
    behind_since: Option<Instant>,
}

impl Cache {
    pub fn new(
        spec: Arc<CacheSpec>,
        store: Option<Store>,
        state: GrantState,
        message: &str,
    ) -> Self {
        let behind_since = is_behind(state).then(Instant::now);
        let contents = Contents { store, state, message: message.into(), behind_since };
        Self {
            spec,
            contents: RwLock::new(contents),
            listed: AtomicUsize::new(0),
            changed: Notify::new(),
        }
    }

    /// Returns the state before.
    pub fn set_state(&self, state: GrantState, message: &str) -> GrantState {
        let mut contents = self.contents.write();
        let since = contents.behind_since.unwrap_or_else(Instant::now);
        contents.behind_since = is_behind(state).then_some(since);
        message.clone_into(&mut contents.message);
        self.changed.notify_waiters();
        std::mem::replace(&mut contents.state, state)
    }

    /// Waits for the first attempt to fill it to end, one way or another.
    pub async fn settled(&self) {
        loop {
            let changed = self.changed.notified();
            if self.contents.read().state != GrantState::Starting {
                return;
            }
            changed.await;
        }
    }

    /// Reads the store, if there is one that may be served.
    pub fn read<T>(&self, read: impl FnOnce(&Store) -> T) -> Option<T> {
        let contents = self.contents.read();
        // An outage passes, but a withdrawn permission would leave old answers for good.
        contents.store.as_ref().filter(|_| contents.state != GrantState::Forbidden).map(read)
    }

    pub fn state(&self) -> GrantState {
        self.contents.read().state
    }

    pub fn staleness(&self) -> Duration {
        self.contents.read().behind_since.map(|since| since.elapsed()).unwrap_or_default()
    }
}

fn is_behind(state: GrantState) -> bool {
    matches!(
        state,
        GrantState::Starting | GrantState::Stale | GrantState::Forbidden | GrantState::Unavailable
    )
}
