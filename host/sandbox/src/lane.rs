//! Where a call runs, and how calls share the processor.
//!
//! Nearly every call ends within its first time slice, so it starts on the thread that read the
//! request and pays for no hand-off. One that outlasts the slice moves to a lane: threads that
//! serve no I/O, on which plugins, not calls, take turns. A slice counts only the time that a
//! call runs, and not the time that it waits for a lookup or for memory.

use std::{
    future::poll_fn,
    pin::{Pin, pin},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    task::Poll,
};

use tokio::{
    runtime::{Builder, Handle, Runtime},
    sync::{Semaphore, oneshot},
};
use wadmit_core::limits::THREAD_STACK_BYTES;

use crate::ticker::Ticker;

pub(crate) struct Lane {
    handle: Handle,
    /// Taken only to shut it down.
    runtime: Option<Runtime>,
    pub threads: usize,
    /// This lane's share of the pool of instances.
    pub slots: Semaphore,
}

impl Lane {
    pub fn new(name: &str, threads: usize, slots: usize, on_start: fn()) -> std::io::Result<Self> {
        let runtime = Builder::new_multi_thread()
            .thread_name(name)
            .worker_threads(threads)
            .thread_stack_size(THREAD_STACK_BYTES)
            .on_thread_start(on_start)
            // Every task here runs for a whole slice, so newcomers are let in after each one.
            .global_queue_interval(1)
            .build()?;
        let handle = runtime.handle().clone();
        Ok(Self { handle, runtime: Some(runtime), threads, slots: Semaphore::new(slots) })
    }

    /// Runs `work` here, and stops it if the returned future is dropped. `None` if it panicked.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Option<T> {
        let home = Handle::current();
        let (mut sender, receiver) = oneshot::channel();
        self.handle.spawn(async move {
            let mut work = pin!(work);
            // Timers, sockets and tasks that lookups make must live where no guest can delay them.
            let work = poll_fn(|context| {
                let _home = home.enter();
                work.as_mut().poll(context)
            });
            tokio::select! {
                biased;
                () = sender.closed() => {}
                output = work => drop(sender.send(output)),
            }
        });
        receiver.await.ok()
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        // Dropping a runtime blocks, which async code may not.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// How one plugin's calls share a lane.
pub(crate) struct Turns {
    /// Only a holder may wait for a thread.
    permits: Semaphore,
    /// Calls that have outlasted their first slice, and wait for nothing but a thread.
    running_long: AtomicUsize,
}

impl Turns {
    pub fn new(threads: usize) -> Arc<Self> {
        Arc::new(Self { permits: Semaphore::new(threads), running_long: AtomicUsize::new(0) })
    }

    pub fn any_running_long(&self) -> bool {
        self.running_long.load(Relaxed) > 0
    }
}

/// One call's link to its caller and to the scheduler.
#[derive(Clone)]
pub(crate) struct TimeSlice {
    pub flags: Arc<Flags>,
}

/// What is known of a call from outside, even one that has to be cut off.
pub(crate) struct Flags {
    pub denied: AtomicBool,
    /// Whether it has given way, and is waiting for its next turn.
    paused: AtomicBool,
    /// Whether it is among its plugin's `running_long`.
    counted: AtomicBool,
    /// The ticks that passed while it was not running.
    waited: AtomicU64,
    turns: Arc<Turns>,
}

impl Flags {
    fn count(&self, running_long: bool) {
        match (self.counted.swap(running_long, Relaxed), running_long) {
            (false, true) => _ = self.turns.running_long.fetch_add(1, Relaxed),
            (true, false) => _ = self.turns.running_long.fetch_sub(1, Relaxed),
            _ => {}
        }
    }
}

impl Drop for Flags {
    fn drop(&mut self) {
        self.count(false);
    }
}

impl TimeSlice {
    pub fn new(turns: Arc<Turns>) -> Self {
        let [denied, paused, counted] = Default::default();
        Self { flags: Arc::new(Flags { denied, paused, counted, waited: 0.into(), turns }) }
    }

    /// Gives the thread up until this call's next turn, which will be in a lane.
    pub async fn pause(self) {
        self.flags.count(true);
        self.flags.paused.store(true, Relaxed);
        let _turn = self.flags.turns.permits.acquire().await;
        tokio::task::yield_now().await;
        self.flags.paused.store(false, Relaxed);
    }

    /// Runs `call` on this thread until it ends or, giving `None`, first pauses.
    pub async fn first_slice<F: Future>(&self, mut call: Pin<&mut F>) -> Option<F::Output> {
        poll_fn(|context| match call.as_mut().poll(context) {
            Poll::Pending if self.flags.paused.load(Relaxed) => Poll::Ready(None),
            progress => progress.map(Some),
        })
        .await
    }

    /// Runs `guest`, and keeps the time in which it does not run out of its slice.
    pub async fn meter<F: Future>(&self, ticker: &Ticker, mut guest: Pin<&mut F>) -> F::Output {
        let mut since = None;
        poll_fn(|context| {
            if let Some(since) = since {
                self.flags.waited.fetch_add(ticker.ticks() - since, Relaxed);
            }
            let progress = guest.as_mut().poll(context);
            if progress.is_pending() {
                since = Some(ticker.ticks());
                self.flags.count(self.flags.paused.load(Relaxed));
            }
            progress
        })
        .await
    }

    pub fn waited(&self) -> u64 {
        self.flags.waited.load(Relaxed)
    }
}
