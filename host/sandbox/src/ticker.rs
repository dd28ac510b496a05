//! The clock that interrupts running guests.

use std::{
    sync::{
        Arc,
        atomic::{
            AtomicBool, AtomicU64, AtomicUsize,
            Ordering::{Relaxed, SeqCst},
        },
    },
    thread::{self, Thread},
    time::Duration,
};

/// The length of a time slice.
const TICK: Duration = Duration::from_millis(1);

/// Advances the engine's epoch while guests run, from a thread that no guest can hold up.
pub(crate) struct Ticker {
    shared: Arc<Shared>,
    thread: Thread,
}

#[derive(Default)]
struct Shared {
    ticks: AtomicU64,
    running: AtomicUsize,
    /// Whether a call has begun since the last tick.
    called: AtomicBool,
    parked: AtomicBool,
    stopped: AtomicBool,
}

/// Keeps the clock going.
pub(crate) struct Ticking(Arc<Shared>);

impl Ticker {
    pub fn start(engine: wasmtime::Engine) -> std::io::Result<Self> {
        let shared = Arc::new(Shared::default());
        let seen = shared.clone();
        let handle = thread::Builder::new().name("wadmit-epoch".into()).spawn(move || {
            while !seen.stopped.load(SeqCst) {
                seen.called.store(false, Relaxed);
                thread::sleep(TICK);
                seen.ticks.fetch_add(1, Relaxed);
                engine.increment_epoch();
                // Running on while calls keep coming spares a busy host a wake-up for each.
                if seen.called.load(Relaxed) {
                    continue;
                }
                seen.parked.store(true, SeqCst);
                if seen.running.load(SeqCst) == 0 {
                    thread::park();
                }
                seen.parked.store(false, SeqCst);
            }
        })?;
        Ok(Self { shared, thread: handle.thread().clone() })
    }

    pub fn ticks(&self) -> u64 {
        self.shared.ticks.load(Relaxed)
    }

    pub fn keep_ticking(&self) -> Ticking {
        self.shared.called.store(true, Relaxed);
        self.shared.running.fetch_add(1, SeqCst);
        if self.shared.parked.load(SeqCst) {
            self.thread.unpark();
        }
        Ticking(self.shared.clone())
    }
}

impl Ticking {
    /// The slices so far. Far cheaper to read than the time.
    pub fn ticks(&self) -> u64 {
        self.0.ticks.load(Relaxed)
    }
}

impl Drop for Ticking {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, SeqCst);
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.shared.stopped.store(true, SeqCst);
        self.thread.unpark();
    }
}
