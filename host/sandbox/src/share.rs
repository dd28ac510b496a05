//! A path's share of what all paths compete for: instances, and room for calls that wait.

use std::{
    collections::{BTreeMap, HashMap},
    pin::Pin,
    sync::Arc,
};

use futures_util::future::poll_immediate;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit, oneshot};
use wadmit_core::limits::PATH_INSTANCES;

/// One path's reserve of instances, and its identity. A path keeps the same one across reloads.
#[derive(Clone)]
pub struct Share(Arc<Semaphore>);

impl Default for Share {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(PATH_INSTANCES)))
    }
}

impl Share {
    /// Waits for one of this path's own instances, among those that are `reserved` for all paths.
    pub(crate) async fn reserve<'a>(
        &'a self,
        reserved: &'a Semaphore,
    ) -> Option<[SemaphorePermit<'a>; 2]> {
        Some([self.0.acquire().await.ok()?, reserved.acquire().await.ok()?])
    }

    /// Unique while a clone lives.
    fn key(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

/// The calls that could not end at once. Over HTTP/1.1 each keeps a connection from other use.
///
/// Any path may fill the room. Once it is full, the path that has the most calls in it loses its
/// newest, so each path can count on an equal part, however many paths there are.
pub(crate) struct WaitingCalls {
    limit: usize,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    count: usize,
    arrivals: u64,
    /// By path, then by arrival. Dropping a sender sheds its call.
    calls: HashMap<usize, BTreeMap<u64, oneshot::Sender<()>>>,
}

/// Takes a call off the table when it ends.
struct Entry<'a> {
    table: &'a Mutex<Table>,
    path: usize,
    arrival: u64,
}

impl WaitingCalls {
    pub fn new(limit: usize) -> Self {
        Self { limit, table: Mutex::default() }
    }

    /// Runs `call` to its end, or gives `None` if it is shed. One that never waits takes no lock.
    pub async fn run<F: Future>(&self, share: &Share, mut call: Pin<&mut F>) -> Option<F::Output> {
        if let Some(output) = poll_immediate(call.as_mut()).await {
            return Some(output);
        }
        let (sender, shed) = oneshot::channel();
        let _entry = self.enter(share.key(), sender);
        tokio::select! {
            biased;
            output = call => Some(output),
            _ = shed => None,
        }
    }

    fn enter(&self, path: usize, sender: oneshot::Sender<()>) -> Entry<'_> {
        let mut table = self.table.lock();
        table.count += 1;
        table.arrivals += 1;
        let arrival = table.arrivals;
        table.calls.entry(path).or_default().insert(arrival, sender);
        if table.count > self.limit {
            let newest = table
                .calls
                .iter()
                .filter_map(|(path, calls)| Some((calls.len(), *calls.last_key_value()?.0, *path)));
            if let Some((_, arrival, path)) = newest.max() {
                table.remove(path, arrival);
            }
        }
        Entry { table: &self.table, path, arrival }
    }
}

impl Table {
    fn remove(&mut self, path: usize, arrival: u64) {
        let Some(calls) = self.calls.get_mut(&path) else { return };
        self.count -= usize::from(calls.remove(&arrival).is_some());
        if calls.is_empty() {
            self.calls.remove(&path);
        }
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        self.table.lock().remove(self.path, self.arrival);
    }
}
