//! Calls to a server on behalf of guests: merged, remembered, and bounded in rate and number.
//!
//! A call runs as a task of its own. A guest that cannot wait for it leaves, and the next guest
//! finds the result.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::watch;
use wadmit_core::lookup::{LookupError, Miss};
use wadmit_memory::{Purpose, budget};

/// What an entry costs beside its value: its key, channel and sleeping task.
const ENTRY_BYTES: usize = 2048;

#[derive(Clone, Copy)]
pub(super) struct Bounds {
    /// Calls started a second. Twice as many may come at once.
    pub rate: f64,
    pub running: usize,
    /// Past this, results are handed to those who wait and then forgotten.
    pub remembered_bytes: usize,
}

/// A call's result, and what remembering it takes.
pub(super) struct Fetched<V> {
    pub value: V,
    pub keep: Duration,
    /// For this long after, it stands in for a newer call that is late or cannot be made.
    pub grace: Duration,
    pub bytes: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum FetchError {
    /// No call was made, as there have been too many.
    Overloaded,
    /// The call goes on, but this caller's time is up.
    TimedOut,
}

impl FetchError {
    /// As a guest is told of it.
    pub fn of(self, server: &str) -> LookupError {
        Miss::Unavailable.because(match self {
            Self::Overloaded => format!("too many lookups are going to {server}"),
            Self::TimedOut => format!("{server} did not answer in time"),
        })
    }
}

pub(super) struct SingleFlight<K, V>(Arc<Mutex<Table<K, V>>>);

struct Table<K, V> {
    bounds: Bounds,
    /// Running, or finished and still fresh.
    current: HashMap<K, watch::Receiver<Option<V>>>,
    expired: HashMap<K, watch::Receiver<Option<V>>>,
    tokens: f64,
    refilled: Instant,
    running: usize,
    bytes: usize,
    started: u64,
}

impl<K, V> SingleFlight<K, V>
where
    K: Clone + Eq + Hash + Send + Sync + 'static,
    V: Clone + Send + Sync + 'static,
{
    pub fn new(bounds: Bounds) -> Self {
        let (current, tokens, refilled) = (HashMap::new(), 2.0 * bounds.rate, Instant::now());
        let table = Table {
            bounds,
            current,
            expired: HashMap::new(),
            tokens,
            refilled,
            running: 0,
            bytes: 0,
            started: 0,
        };
        Self(Arc::new(Mutex::new(table)))
    }

    /// The remembered result, or that of the call under way, or that of a new `call`, which must
    /// bound its own time.
    pub async fn get<F>(
        &self,
        key: K,
        until: Instant,
        call: impl FnOnce() -> F,
    ) -> Result<V, FetchError>
    where
        F: Future<Output = Fetched<V>> + Send + 'static,
    {
        let expired = |error| self.expired(&key).ok_or(error);
        let mut result = match self.join(key.clone(), call) {
            Ok(result) => result,
            Err(error) => return expired(error),
        };
        if let Some(value) = &*result.borrow() {
            return Ok(value.clone());
        }
        let finished =
            tokio::time::timeout_at(until.into(), result.wait_for(Option::is_some)).await;
        let value = finished.ok().and_then(|value| value.ok()?.clone());
        value.map_or_else(|| expired(FetchError::TimedOut), Ok)
    }

    /// The last result, during its grace.
    pub fn expired(&self, key: &K) -> Option<V> {
        self.0.lock().expired.get(key).and_then(|old| old.borrow().clone())
    }

    fn join<F>(
        &self,
        key: K,
        call: impl FnOnce() -> F,
    ) -> Result<watch::Receiver<Option<V>>, FetchError>
    where
        F: Future<Output = Fetched<V>> + Send + 'static,
    {
        let mut table = self.0.lock();
        if let Some(result) = table.current.get(&key) {
            return Ok(result.clone());
        }
        table.admit()?;
        let (sender, result) = watch::channel(None);
        table.current.insert(key.clone(), result.clone());
        drop(table);

        // Boxed so that its state is freed while the task sleeps.
        let (table, call, ours) = (self.0.clone(), Box::pin(call()), result.clone());
        tokio::spawn(async move {
            let Fetched { value, keep, grace, bytes } = call.await;
            let bytes = bytes + ENTRY_BYTES;
            let mut memory = budget().charge(Purpose::Caches);
            let remembered = table.lock().finish(memory.try_grow_to(bytes).ok().map(|()| bytes));
            sender.send_replace(Some(value));
            table.lock().expired.remove(&key);
            let take_ours = |from: &mut HashMap<K, watch::Receiver<Option<V>>>| {
                let there = from.get(&key).is_some_and(|result| result.same_channel(&ours));
                there && from.remove(&key).is_some()
            };
            if !remembered {
                take_ours(&mut table.lock().current);
                return;
            }
            tokio::time::sleep(keep).await;
            {
                let mut table = table.lock();
                if take_ours(&mut table.current) && !grace.is_zero() {
                    table.expired.insert(key.clone(), ours.clone());
                }
            }
            tokio::time::sleep(grace).await;
            let mut table = table.lock();
            take_ours(&mut table.expired);
            table.bytes -= bytes;
        });
        Ok(result)
    }

    pub fn forget(&self, key: &K) {
        self.0.lock().current.remove(key);
    }

    /// How many calls have been made.
    pub fn started(&self) -> u64 {
        self.0.lock().started
    }
}

impl<K, V> Table<K, V> {
    fn admit(&mut self) -> Result<(), FetchError> {
        let idle = std::mem::replace(&mut self.refilled, Instant::now()).elapsed();
        let earned = idle.as_secs_f64() * self.bounds.rate;
        self.tokens = (self.tokens + earned).min(2.0 * self.bounds.rate);
        if self.tokens < 1.0 || self.running >= self.bounds.running {
            return Err(FetchError::Overloaded);
        }
        self.tokens -= 1.0;
        self.running += 1;
        self.started += 1;
        Ok(())
    }

    /// Whether there is room to remember the result, if the memory budget has granted its `bytes`.
    fn finish(&mut self, bytes: Option<usize>) -> bool {
        self.running -= 1;
        let bytes = bytes.filter(|bytes| self.bytes + bytes <= self.bounds.remembered_bytes);
        self.bytes += bytes.unwrap_or(0);
        bytes.is_some()
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);
    const ROOMY: Bounds = Bounds { rate: 1000.0, running: 10, remembered_bytes: 1 << 20 };

    /// A call that takes 2 s and is remembered for 10, on a paused clock.
    async fn ask(calls: &SingleFlight<u32, u32>, key: u32, wait: u32) -> Result<u32, FetchError> {
        let until = (tokio::time::Instant::now() + wait * SECOND).into_std();
        let call = move || async move {
            sleep(2 * SECOND).await;
            Fetched { value: key, keep: 10 * SECOND, grace: 5 * SECOND, bytes: 100 }
        };
        calls.get(key, until, call).await
    }

    #[tokio::test(start_paused = true)]
    async fn a_call_outlives_its_caller_is_shared_and_is_remembered_for_a_while() {
        let calls = SingleFlight::new(ROOMY);
        assert_eq!(ask(&calls, 7, 1).await, Err(FetchError::TimedOut));
        assert_eq!(tokio::join!(ask(&calls, 7, 5), ask(&calls, 7, 5)), (Ok(7), Ok(7)));
        sleep(9 * SECOND).await;
        assert_eq!((ask(&calls, 7, 0).await, calls.started()), (Ok(7), 1));
        sleep(2 * SECOND).await;
        assert_eq!((ask(&calls, 7, 5).await, calls.started()), (Ok(7), 2));
    }

    #[tokio::test(start_paused = true)]
    async fn an_expired_result_stands_in_for_a_late_one_during_its_grace() {
        for (idle, want) in [(11, Ok(7)), (16, Err(FetchError::TimedOut))] {
            let calls = SingleFlight::new(ROOMY);
            assert_eq!(ask(&calls, 7, 5).await, Ok(7));
            sleep(idle * SECOND).await;
            assert_eq!((ask(&calls, 7, 1).await, calls.started()), (want, 2));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn calls_past_the_number_running_are_not_made() {
        let calls = SingleFlight::new(Bounds { running: 2, ..ROOMY });
        let three = tokio::join!(ask(&calls, 1, 5), ask(&calls, 2, 5), ask(&calls, 3, 5));
        assert_eq!(three.2, Err(FetchError::Overloaded));
        assert_eq!(ask(&calls, 3, 5).await, Ok(3));
    }

    #[test]
    fn calls_past_the_rate_are_not_made_until_time_has_passed() {
        let calls = SingleFlight::<u32, u32>::new(Bounds { rate: 1.0, ..ROOMY });
        let mut table = calls.0.lock();
        let mut admit_after = |idle| {
            table.refilled = Instant::now() - idle;
            table.admit()
        };
        let burst = [(); 3].map(|()| admit_after(Duration::ZERO));
        assert_eq!(burst, [Ok(()), Ok(()), Err(FetchError::Overloaded)]);
        assert_eq!(admit_after(SECOND), Ok(()));
    }

    #[tokio::test(start_paused = true)]
    async fn results_past_the_memory_bound_are_delivered_but_not_kept() {
        let calls = SingleFlight::new(Bounds { remembered_bytes: ENTRY_BYTES + 100, ..ROOMY });
        assert_eq!((ask(&calls, 1, 5).await, ask(&calls, 2, 5).await), (Ok(1), Ok(2)));
        assert_eq!(ask(&calls, 1, 0).await, Ok(1));
        assert_eq!(ask(&calls, 2, 0).await, Err(FetchError::TimedOut));
    }
}
