//! Which connections are open, and which to close when there are too many.
//!
//! Refusing newcomers at the limit would let a flood of idle sockets lock the API server out.
//! Instead a newcomer takes the place of the connection that has done least to deserve it.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};

/// Longer than the 90 s after which the API server drops an idle connection itself. It pools even
/// connections that it has never used, and does not retry a POST on one that closes under it.
const IDLE: Duration = Duration::from_secs(120);

pub(super) struct Connections {
    limit: usize,
    next: AtomicU64,
    open: Mutex<HashMap<u64, Arc<Activity>>>,
}

struct Activity {
    opened: Instant,
    /// Requests that have arrived whole and are being judged.
    busy: AtomicUsize,
    /// Whether it has carried a well-formed request.
    trusted: AtomicBool,
    /// When it was last busy, in milliseconds after `opened`.
    used: AtomicU64,
    evicted: Arc<Notify>,
}

/// A place among the open connections, given up when it is dropped.
pub(super) struct Connection {
    id: u64,
    activity: Arc<Activity>,
    table: Arc<Connections>,
}

pub(super) struct Busy<'a>(&'a Activity);

impl Activity {
    fn last_used(&self) -> Instant {
        self.opened + Duration::from_millis(self.used.load(Relaxed))
    }
}

impl Connections {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, next: AtomicU64::new(0), open: Mutex::default() })
    }

    /// `None` if every place is taken by a request that is being judged.
    pub fn admit(self: &Arc<Self>) -> Option<Connection> {
        if self.open.lock().len() >= self.limit && !self.evict() {
            return None;
        }
        let activity = Arc::new(Activity {
            opened: Instant::now(),
            busy: AtomicUsize::new(0),
            trusted: AtomicBool::new(false),
            used: AtomicU64::new(0),
            evicted: Arc::default(),
        });
        let id = self.next.fetch_add(1, Relaxed);
        self.open.lock().insert(id, activity.clone());
        Some(Connection { id, activity, table: self.clone() })
    }

    /// Closes the longest idle connection: of those that never sent a good request, unless they
    /// are few enough to be a burst of the API server's own, still in their handshakes.
    pub fn evict(&self) -> bool {
        let mut open = self.open.lock();
        let unproven = open.values().filter(|activity| !activity.trusted.load(Relaxed)).count();
        let flooded = unproven > self.limit / 4;
        let idle = open.iter().filter(|(_, activity)| activity.busy.load(Relaxed) == 0);
        let least = idle.min_by_key(|(id, activity)| {
            (activity.trusted.load(Relaxed) == flooded, activity.last_used(), **id)
        });
        let id = least.map(|(id, _)| *id);
        id.and_then(|id| open.remove(&id))
            .inspect(|activity| activity.evicted.notify_one())
            .is_some()
    }

    pub fn count(&self) -> usize {
        self.open.lock().len()
    }
}

impl Connection {
    pub fn busy(&self) -> Busy<'_> {
        self.activity.busy.fetch_add(1, Relaxed);
        Busy(&self.activity)
    }

    pub fn trust(&self) {
        self.activity.trusted.store(true, Relaxed);
    }

    /// Notifying this closes the connection.
    pub fn eviction(&self) -> Arc<Notify> {
        self.activity.evicted.clone()
    }

    /// Resolves when this connection has to make way for another.
    pub async fn evicted(&self) {
        self.activity.evicted.notified().await;
    }

    /// Resolves when this connection has been of no use for too long.
    pub async fn unused(&self) {
        let activity = &self.activity;
        loop {
            let until = activity.last_used() + IDLE;
            if until <= Instant::now() && activity.busy.load(Relaxed) == 0 {
                return;
            }
            tokio::time::sleep_until(until.max(Instant::now() + Duration::from_secs(1))).await;
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.table.open.lock().remove(&self.id);
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.used.store(self.0.opened.elapsed().as_millis() as u64, Relaxed);
        self.0.busy.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_newcomer_displaces_the_useless_then_the_idle_but_never_the_busy() {
        let table = Connections::new(3);
        let [idle, busy, useless] = [(); 3].map(|()| table.admit().unwrap());
        idle.trust();
        let _judging = busy.busy();

        let first = table.admit().unwrap();
        assert!(useless.evicted().now_or_never().is_some());
        assert!(idle.evicted().now_or_never().is_none());
        let _judging = first.busy();
        let second = table.admit().unwrap();
        assert!(idle.evicted().now_or_never().is_some());
        let _judging = second.busy();
        assert!(table.admit().is_none());
        assert_eq!(table.count(), 3);
    }

    #[tokio::test(start_paused = true)]
    async fn a_burst_of_newcomers_displaces_the_idle_and_not_itself() {
        let table = Connections::new(40);
        let idle = [(); 40].map(|()| table.admit().unwrap());
        idle.iter().for_each(Connection::trust);
        let burst = [(); 10].map(|()| table.admit().unwrap());
        let evicted = |all: &[Connection]| {
            all.iter().filter(|it| it.evicted().now_or_never().is_some()).count()
        };
        assert_eq!((evicted(&idle), evicted(&burst)), (10, 0));
    }

    #[tokio::test(start_paused = true)]
    async fn idle_time_counts_from_the_last_request() {
        let connection = Connections::new(1).admit().unwrap();
        let started = Instant::now();
        tokio::time::sleep(IDLE / 2).await;
        drop(connection.busy());
        connection.unused().await;
        assert_eq!(started.elapsed(), IDLE / 2 + IDLE);
    }
}
