//! The memory that all requests share.
//!
//! Refusing newcomers when it is full would let clients that stall halfway switch every webhook
//! off. So what is waiting for a client makes way, oldest first, and no path can take it all.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};
use wadmit_core::limits::{BUFFERED_BYTES, LARGE_BYTES, PATH_BUFFERED_BYTES, RESERVED_BYTES};

use super::error::RequestError;

/// Large bodies that arrive together would otherwise displace each other, and none get through.
const STALLED: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Budget(Mutex<Usage>);

#[derive(Default)]
struct Usage {
    total: usize,
    /// Of requests that are being judged.
    by_path: HashMap<usize, usize>,
    /// Bodies still arriving and replies not yet read, oldest first.
    waiting: BTreeMap<u64, Waiting>,
    next: u64,
}

struct Waiting {
    bytes: usize,
    since: Instant,
    displaced: Arc<Notify>,
}

/// One request's part of the [`Budget`], given back when it is dropped.
pub(super) struct Reservation {
    budget: Arc<Budget>,
    bytes: usize,
    phase: Phase,
}

#[derive(Clone, Copy)]
enum Phase {
    Plain,
    /// Its bytes are no longer counted if this entry has gone from `Usage::waiting`.
    Waiting(u64),
    Judged {
        path: usize,
    },
}

impl Usage {
    /// Counts `more` bytes for a reservation that will then hold `size`, displacing others if need be.
    fn take(&mut self, more: usize, size: usize, own: Option<u64>) -> Result<(), RequestError> {
        let large = size > LARGE_BYTES;
        while self.total + more > BUFFERED_BYTES - if large { RESERVED_BYTES } else { 0 } {
            let oldest = self.waiting.iter().find(|(id, _)| Some(**id) != own);
            let oldest = oldest.filter(|(_, other)| !large || other.since.elapsed() >= STALLED);
            let id = *oldest.ok_or(RequestError::Overloaded)?.0;
            if let Some(other) = self.waiting.remove(&id) {
                self.total -= other.bytes;
                other.displaced.notify_one();
            }
        }
        self.total += more;
        Ok(())
    }

    /// Ends a reservation's phase. False if it had been displaced.
    fn leave(&mut self, reservation: &mut Reservation) -> bool {
        match std::mem::replace(&mut reservation.phase, Phase::Plain) {
            Phase::Plain => {}
            Phase::Waiting(id) if self.waiting.remove(&id).is_some() => {}
            Phase::Waiting(_) => {
                reservation.bytes = 0;
                return false;
            }
            Phase::Judged { path } => {
                let held = self.by_path.remove(&path).unwrap_or_default() - reservation.bytes;
                self.by_path.extend((held > 0).then_some((path, held)));
            }
        }
        true
    }
}

impl Reservation {
    pub fn new(budget: &Arc<Budget>) -> Self {
        Self { budget: budget.clone(), bytes: 0, phase: Phase::Plain }
    }

    /// Never waits: a request that waited for memory would hold what it has meanwhile.
    pub fn grow(&mut self, more: usize) -> Result<(), RequestError> {
        let mut usage = self.budget.0.lock();
        let own = if let Phase::Waiting(id) = self.phase { Some(id) } else { None };
        if own.is_some_and(|id| !usage.waiting.contains_key(&id)) {
            return Err(RequestError::Overloaded);
        }
        usage.take(more, self.bytes + more, own)?;
        self.bytes += more;
        if let Some(waiting) = own.and_then(|id| usage.waiting.get_mut(&id)) {
            waiting.bytes = self.bytes;
        }
        Ok(())
    }

    /// From now on it waits for its client. Whoever `displaced` wakes must free the memory.
    pub fn wait(&mut self, displaced: Arc<Notify>) {
        let mut usage = self.budget.0.lock();
        let id = usage.next;
        usage.next += 1;
        usage.waiting.insert(id, Waiting { bytes: self.bytes, since: Instant::now(), displaced });
        self.phase = Phase::Waiting(id);
    }

    /// From now on it holds `more` too, and counts against `path`, which is any number unique to one.
    pub fn judge(&mut self, path: usize, more: usize) -> Result<(), RequestError> {
        let budget = self.budget.clone();
        let mut usage = budget.0.lock();
        let held = usage.by_path.get(&path).copied().unwrap_or_default() + self.bytes + more;
        if !usage.leave(self) || held > PATH_BUFFERED_BYTES {
            return Err(RequestError::Overloaded);
        }
        usage.take(more, self.bytes + more, None)?;
        self.bytes += more;
        usage.by_path.insert(path, held);
        self.phase = Phase::Judged { path };
        Ok(())
    }

    /// A reservation for a reply, which exists already and may be a denial, so it is never refused.
    pub fn for_reply(budget: &Arc<Budget>, bytes: usize, displaced: Arc<Notify>) -> Self {
        let mut usage = budget.0.lock();
        if usage.take(bytes, 0, None).is_err() {
            usage.total += bytes;
        }
        drop(usage);
        let mut reservation = Self { budget: budget.clone(), bytes, phase: Phase::Plain };
        reservation.wait(displaced);
        reservation
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let budget = self.budget.clone();
        let mut usage = budget.0.lock();
        usage.leave(self);
        usage.total -= self.bytes;
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn holding(budget: &Arc<Budget>, bytes: usize) -> Option<Reservation> {
        let mut reservation = Reservation::new(budget);
        reservation.grow(bytes).ok().map(|()| reservation)
    }

    #[test]
    fn large_requests_cannot_take_what_is_kept_for_small_ones() {
        let budget = Arc::default();
        let mut large = holding(&budget, BUFFERED_BYTES - RESERVED_BYTES).unwrap();
        assert!(large.grow(1).is_err());
        let small: Vec<_> = std::iter::from_fn(|| holding(&budget, LARGE_BYTES)).collect();
        assert_eq!(small.len(), RESERVED_BYTES / LARGE_BYTES);
        assert!(holding(&budget, 1).is_none());
        drop((large, small));
        assert_eq!(budget.0.lock().total, 0);
    }

    #[test]
    fn one_path_cannot_take_it_all() {
        let budget = Arc::default();
        let mut full = holding(&budget, PATH_BUFFERED_BYTES - 1).unwrap();
        assert!(full.judge(1, 1).is_ok());
        assert!(Reservation::new(&budget).judge(1, 1).is_err());
        assert!(Reservation::new(&budget).judge(2, 1).is_ok());
        drop(full);
        assert!(budget.0.lock().by_path.is_empty());
    }

    #[tokio::test(start_paused = true)]
    async fn what_waits_for_a_client_makes_way_oldest_first() {
        let budget = Arc::default();
        let (unread, stalled) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
        let reply = Reservation::for_reply(&budget, BUFFERED_BYTES - LARGE_BYTES, unread.clone());
        let mut body = holding(&budget, LARGE_BYTES).unwrap();
        body.wait(stalled.clone());
        let woken = || [&unread, &stalled].map(|it| it.notified().now_or_never().is_some());

        assert!(holding(&budget, LARGE_BYTES + 1).is_none(), "they have not stalled yet");
        assert!(holding(&budget, 1).is_some());
        assert_eq!(woken(), [true, false]);
        tokio::time::advance(STALLED).await;
        assert!(holding(&budget, BUFFERED_BYTES - RESERVED_BYTES).is_some());
        assert_eq!(woken(), [false, true]);
        assert!(body.grow(1).is_err() && body.judge(1, 0).is_err());
        drop((reply, body));
        assert_eq!(budget.0.lock().total, 0);
    }
}
