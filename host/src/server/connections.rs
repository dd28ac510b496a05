//! Which connections are open, and which to close when there are too many.
//!
//! Refusing newcomers at the limit would let a flood of idle sockets lock the API server out.
//! Instead a newcomer takes the place of the connection that has done least to deserve it.
//!
//! A connection that is new, or was just used, may have a call on its way. So in a crowd of real
//! callers the newcomer waits, and replies close their connections to make room, which loses no call.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, timeout},
};

/// Longer than the 90 s after which the API server drops an idle connection itself. It pools even
/// connections that it has never used, and does not retry a POST on one that closes under it.
const IDLE: Duration = Duration::from_secs(120);

/// How often a newcomer that waits looks for a connection whose grace has run out.
const RETRY: Duration = Duration::from_millis(20);

pub(super) struct Connections {
    limit: usize,
    /// How long a connection is safe from eviction after it was opened or used, except in a flood.
    grace: Duration,
    next: AtomicU64,
    open: Mutex<HashMap<u64, Arc<Activity>>>,
    /// The latest run of evicted connections that never sent a review: its length and its end.
    useless: Mutex<(usize, Instant)>,
    /// Whether a newcomer is waiting for a place.
    crowded: AtomicBool,
    closed: Notify,
}

/// Why a connection was closed to make room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Eviction {
    Idle,
    NoReview,
    /// For the memory that its reply held.
    UnreadReply,
    /// Its handshake ran out of time, as many do when the host is short of CPU.
    SlowHandshake,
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
    pub fn new(limit: usize, grace: Duration) -> Arc<Self> {
        Arc::new(Self {
            limit,
            grace,
            next: AtomicU64::new(0),
            open: Mutex::default(),
            useless: Mutex::new((0, Instant::now())),
            crowded: AtomicBool::new(false),
            closed: Notify::new(),
        })
    }

    /// Waits for a place. Later newcomers wait in the socket's backlog meanwhile.
    pub async fn admit(self: &Arc<Self>) -> Connection {
        while self.count() >= self.limit && !self.evict() {
            self.crowded.store(true, Relaxed);
            _ = timeout(RETRY, self.closed.notified()).await;
        }
        self.crowded.store(false, Relaxed);
        let activity = Arc::new(Activity {
            opened: Instant::now(),
            busy: AtomicUsize::new(0),
            trusted: AtomicBool::new(false),
            used: AtomicU64::new(0),
            evicted: Arc::default(),
        });
        let id = self.next.fetch_add(1, Relaxed);
        self.open.lock().insert(id, activity.clone());
        Connection { id, activity, table: self.clone() }
    }

    /// Closes the longest idle connection: of those that never sent a good request, unless they
    /// are few enough to be a burst of the API server's own, still in their handshakes.
    pub fn evict(&self) -> bool {
        let (mut open, mut useless, now) = (self.open.lock(), self.useless.lock(), Instant::now());
        let run = if now <= useless.1 + self.grace { useless.0 } else { 0 };
        // Once many have wasted their grace, waiting out each would only hold the API server up.
        let grace = if run > self.limit / 4 { Duration::ZERO } else { self.grace };
        let unproven = open.values().filter(|activity| !activity.trusted.load(Relaxed)).count();
        let flooded = unproven > self.limit / 4;
        let candidates = open.iter().filter_map(|(id, activity)| {
            let (trusted, used) = (activity.trusted.load(Relaxed), activity.last_used());
            let spared =
                activity.busy.load(Relaxed) > 0 || flooded && trusted || used + grace > now;
            (!spared).then_some((!trusted, used, *id))
        });
        let Some((is_unproven, _, id)) = candidates.min() else { return false };
        if is_unproven {
            *useless = (run + 1, now);
        }
        open.remove(&id).inspect(|activity| activity.evicted.notify_one()).is_some()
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
    pub async fn evicted(&self) -> Eviction {
        self.activity.evicted.notified().await;
        match (self.table.open.lock().contains_key(&self.id), self.activity.trusted.load(Relaxed)) {
            (true, _) => Eviction::UnreadReply,
            (false, true) => Eviction::Idle,
            (false, false) => Eviction::NoReview,
        }
    }

    /// Whether a newcomer waits for a place, so that this connection should close after its reply.
    pub fn is_wanted(&self) -> bool {
        self.table.crowded.load(Relaxed)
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
        self.table.closed.notify_one();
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

    const GRACE: Duration = Duration::from_secs(2);

    async fn open(table: &Arc<Connections>, count: usize) -> Vec<Connection> {
        let mut opened = Vec::new();
        while opened.len() < count {
            opened.push(table.admit().await);
        }
        opened
    }

    fn evictions(all: &[Connection]) -> Vec<Eviction> {
        all.iter().filter_map(|it| it.evicted().now_or_never()).collect()
    }

    #[tokio::test(start_paused = true)]
    async fn a_newcomer_displaces_the_useless_then_the_idle_but_never_the_busy() {
        let table = Connections::new(3, GRACE);
        let [idle, busy, useless] = [table.admit().await, table.admit().await, table.admit().await];
        idle.trust();
        let _judging = busy.busy();

        let first = table.admit().await;
        assert_eq!(useless.evicted().now_or_never(), Some(Eviction::NoReview));
        assert_eq!(idle.evicted().now_or_never(), None);
        first.trust();
        busy.trust();
        let _judging = first.busy();
        let second = table.admit().await;
        assert_eq!(idle.evicted().now_or_never(), Some(Eviction::Idle));
        let _judging = second.busy();
        assert!(timeout(IDLE, table.admit()).await.is_err());
        assert_eq!(table.count(), 3);
    }

    #[tokio::test(start_paused = true)]
    async fn a_burst_of_newcomers_displaces_the_idle_and_not_itself() {
        let table = Connections::new(40, GRACE);
        let idle = open(&table, 40).await;
        idle.iter().for_each(Connection::trust);
        let burst = open(&table, 10).await;
        assert_eq!((evictions(&idle), evictions(&burst)), (vec![Eviction::Idle; 10], vec![]));
    }

    #[tokio::test(start_paused = true)]
    async fn in_a_crowd_a_newcomer_waits_for_a_connection_to_close_after_its_reply() {
        let table = Connections::new(40, GRACE);
        let mut crowd = open(&table, 40).await;
        let mut newcomer = Box::pin(table.admit());
        assert!(!crowd[0].is_wanted());
        assert!(timeout(GRACE / 2, &mut newcomer).await.is_err());
        assert!(crowd[0].is_wanted());

        crowd.pop();
        assert!(newcomer.now_or_never().is_some());
        assert_eq!((crowd[0].is_wanted(), evictions(&crowd)), (false, vec![]));
    }

    #[tokio::test(start_paused = true)]
    async fn a_flood_holds_newcomers_up_for_one_grace_in_all() {
        let (table, started) = (Connections::new(40, GRACE), Instant::now());
        let flood = open(&table, 400).await;
        assert_eq!(evictions(&flood), [Eviction::NoReview; 360]);
        assert!(started.elapsed() < 2 * GRACE);
    }

    #[tokio::test(start_paused = true)]
    async fn idle_time_counts_from_the_last_request() {
        let connection = Connections::new(1, GRACE).admit().await;
        let started = Instant::now();
        tokio::time::sleep(IDLE / 2).await;
        drop(connection.busy());
        connection.unused().await;
        assert_eq!(started.elapsed(), IDLE / 2 + IDLE);
    }
}
