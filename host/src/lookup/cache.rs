//! A feed's objects, together with how far they can be trusted.

use std::time::{Duration, Instant};

use parking_lot::RwLock;
use tokio::sync::Notify;

use super::{status::State, store::Store};

pub(super) struct Cache {
    pub contents: RwLock<Contents>,
    changed: Notify,
}

pub(super) struct Contents {
    /// Complete as of some moment, or `None`: a partial store would give wrong lists.
    pub store: Option<Store>,
    pub state: State,
    pub message: String,
    behind_since: Option<Instant>,
}

impl Cache {
    pub fn new(store: Option<Store>, state: State, message: &str) -> Self {
        let behind_since = is_behind(state).then(Instant::now);
        let contents = Contents { store, state, message: message.into(), behind_since };
        Self { contents: RwLock::new(contents), changed: Notify::new() }
    }

    /// Returns the state before.
    pub fn set_state(&self, state: State, message: &str) -> State {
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
            if self.contents.read().state != State::Starting {
                return;
            }
            changed.await;
        }
    }

    /// Reads the store, if there is one that may be served.
    pub fn read<T>(&self, read: impl FnOnce(&Store) -> T) -> Option<T> {
        let contents = self.contents.read();
        // An outage passes, but a withdrawn permission would leave old answers for good.
        contents.store.as_ref().filter(|_| contents.state != State::Forbidden).map(read)
    }

    pub fn state(&self) -> State {
        self.contents.read().state
    }

    pub fn staleness(&self) -> Duration {
        self.contents.read().behind_since.map(|since| since.elapsed()).unwrap_or_default()
    }
}

fn is_behind(state: State) -> bool {
    matches!(state, State::Starting | State::Stale | State::Forbidden | State::Unavailable)
}
