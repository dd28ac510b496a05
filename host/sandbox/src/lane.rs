//! Where a call runs, and how calls share the processor.
//!
//! Nearly every call ends within its first time slice, so it starts on the thread that read the
//! request and pays for no hand-off. One that outlasts the slice moves to a lane: threads that
//! serve no I/O, on which plugins, not calls, take turns.

use std::{
    future::poll_fn,
    pin::{Pin, pin},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::Poll,
};

use tokio::{
    runtime::{Builder, Handle, Runtime},
    sync::{Semaphore, oneshot},
};
use wadmit_core::limits::THREAD_STACK_BYTES;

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

/// What is known of a call from outside, even one that has to be cut off.
#[derive(Default)]
pub(crate) struct Flags {
    outlasted: AtomicBool,
    pub denied: AtomicBool,
}

/// One call's link to its caller and to the scheduler.
#[derive(Clone)]
pub(crate) struct TimeSlice {
    pub flags: Arc<Flags>,
    /// Shared by a plugin's calls; only a holder may wait for a thread.
    turns: Arc<Semaphore>,
}

impl TimeSlice {
    pub fn new(turns: Arc<Semaphore>) -> Self {
        Self { flags: Arc::default(), turns }
    }

    /// Gives the thread up until this call's next turn, which will be in a lane.
    pub async fn pause(self) {
        self.flags.outlasted.store(true, Relaxed);
        let _turn = self.turns.acquire().await;
        tokio::task::yield_now().await;
    }

    /// Runs `call` on this thread until it ends or, giving `None`, first pauses.
    pub async fn first_slice<F: Future>(&self, mut call: Pin<&mut F>) -> Option<F::Output> {
        poll_fn(|context| match call.as_mut().poll(context) {
            Poll::Pending if self.flags.outlasted.load(Relaxed) => Poll::Ready(None),
            progress => progress.map(Some),
        })
        .await
    }
}
