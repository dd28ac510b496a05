//! One configured plugin, and the life of a call to it.

use std::{
    panic::AssertUnwindSafe,
    pin::pin,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use futures_util::FutureExt;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{Instant, sleep_until, timeout_at},
};
use wadmit_core::{
    failure::{Cause, Failure},
    limits::{CALLS_IN_FLIGHT, CALLS_QUEUED, LARGE_BYTES},
    verdict::{Answer, Verdict},
};

use crate::{
    engine::Engine,
    inline::{Backoff, MustWait},
    input::Input,
    lane::{TimeSlice, Turns},
    logs::LogLine,
    program::Program,
    share::Share,
    state::Setup,
    wapc::{self, capabilities::Unsupported},
};

/// How long past its deadline a call may take to say so itself, and so keep its logs.
const GRACE: Duration = Duration::from_millis(50);

/// What a module is run with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spec {
    /// For the log.
    pub name: String,
    /// What WASI gives as the first argument.
    pub program_name: String,
    /// JSON text.
    pub settings: String,
    pub timeout: Duration,
    pub memory_bytes: usize,
    /// Whether its calls run at a low priority, apart from those that requests wait for.
    pub shadow: bool,
    /// Whose quota its snapshot counts against.
    pub team: Option<String>,
}

impl Spec {
    pub(crate) fn setup(&self) -> Arc<Setup> {
        Arc::new(Setup {
            program_name: self.program_name.clone(),
            settings: self.settings.clone(),
            memory_limit: self.memory_bytes,
            unsupported: Unsupported::new(&self.name),
        })
    }
}

pub struct Guest {
    engine: Arc<Engine>,
    program: Arc<Program>,
    setup: Arc<Setup>,
    timeout: Duration,
    shadow: bool,
    in_flight: Semaphore,
    queue: Semaphore,
    turns: Arc<Turns>,
    backoff: Backoff,
}

/// How a call ended.
#[derive(Debug)]
pub struct Called {
    pub result: Result<Answer, Failure>,
    pub logs: Vec<LogLine>,
    /// Instructions run, if the engine counts them.
    pub fuel: Option<u64>,
}

impl From<Failure> for Called {
    fn from(failure: Failure) -> Self {
        Self { result: Err(failure), logs: Vec::new(), fuel: None }
    }
}

impl Guest {
    /// It has the settings that `program` was loaded with, and the rest of `spec`.
    pub fn new(engine: &Arc<Engine>, program: Arc<Program>, spec: &Spec) -> Self {
        let shadow = spec.shadow;
        Self {
            setup: Spec { settings: program.settings.clone(), ..spec.clone() }.setup(),
            program,
            timeout: spec.timeout,
            shadow,
            in_flight: Semaphore::new(CALLS_IN_FLIGHT),
            queue: Semaphore::new(CALLS_QUEUED),
            turns: Turns::new(engine.lane(shadow).threads),
            backoff: Backoff::default(),
            engine: engine.clone(),
        }
    }

    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    pub fn sha256(&self) -> &str {
        &self.program.module.sha256
    }

    /// What else the module says it wants, and will not get.
    pub fn cautions(
        &self,
        has_registries: bool,
        has_reviews: bool,
        validating: bool,
    ) -> Vec<String> {
        let metadata = self.program.code.metadata.iter();
        metadata
            .flat_map(|it| wapc::metadata::cautions(it, has_registries, has_reviews, validating))
            .collect()
    }

    /// False if each call has to run the module's initialization again.
    pub fn starts_initialized(&self) -> bool {
        self.program.snapshot.initialized
    }

    /// Has a fresh instance judge `input`. Dropping the future stops the guest.
    pub async fn call(self: &Arc<Self>, input: Input) -> Called {
        let slice = TimeSlice::new(self.turns.clone());
        let flags = slice.flags.clone();
        let mut called = self.schedule(input, slice).await;
        if called.result.is_err() && flags.denied.load(Relaxed) {
            let verdict = Verdict::Deny { message: None, code: None };
            called.result =
                Ok(Answer { verdict, warnings: Vec::new(), audit_annotations: Vec::new() });
        }
        called
    }

    async fn schedule(self: &Arc<Self>, input: Input, slice: TimeSlice) -> Called {
        let deadline = input.deadline.min(Instant::now() + self.timeout);
        let share = input.share.clone();
        let mut call = Box::pin(self.clone().run_caught(input, deadline, slice.clone()));
        // A shadow plugin's caller is already in its lane.
        if self.shadow {
            return call.await;
        }
        let scheduled = pin!(async {
            // While some calls run long, a crowd of new ones must not each take a slice from I/O.
            if !self.turns.any_running_long()
                && let Some(called) = slice.first_slice(call.as_mut()).await
            {
                return called;
            }
            match timeout_at(deadline + GRACE, self.engine.spawn_on_lane(false, call)).await {
                Ok(called) => called.unwrap_or_else(panicked),
                Err(_) => {
                    Failure::new(Cause::Timeout, "still waiting for a thread at its deadline")
                        .into()
                }
            }
        });
        self.engine.waiting.run(&share, scheduled).await.unwrap_or_else(|| {
            let detail = "too many calls are waiting on all paths, and its path has the most";
            Failure::new(Cause::Overload, detail).into()
        })
    }

    /// Takes one of this plugin's places and one of the pool's, queueing for them if need be.
    async fn enter<'a>(
        &'a self,
        share: &'a Share,
        deadline: Instant,
    ) -> Result<[Option<SemaphorePermit<'a>>; 3], Failure> {
        let slots = &self.engine.lane(self.shadow).slots;
        if let Ok(place) = self.in_flight.try_acquire()
            && let Ok(slot) = slots.try_acquire()
        {
            return Ok([Some(place), Some(slot), None]);
        }
        let Ok(_queued) = self.queue.try_acquire() else {
            let detail = format!("{CALLS_QUEUED} calls are already waiting");
            return Err(Failure::new(Cause::Overload, detail));
        };
        let late = |detail| Failure::new(Cause::Overload, detail);
        let place = timeout_at(deadline, self.in_flight.acquire()).await;
        let place =
            place.map_err(|_| late("still queued behind its other calls at the deadline"))?;
        let place = place.ok();
        tokio::select! {
            biased;
            slot = slots.acquire() => Ok([place, slot.ok(), None]),
            Some([own, slot]) = share.reserve(&self.engine.reserved), if !self.shadow => {
                Ok([place, Some(slot), Some(own)])
            }
            () = sleep_until(deadline) => Err(late("still waiting for an instance at the deadline")),
        }
    }

    /// A panic is this call's failure on whichever thread it runs. All that it can leave half done
    /// is in the call's own store, which goes with it.
    async fn run_caught(
        self: Arc<Self>,
        input: Input,
        deadline: Instant,
        slice: TimeSlice,
    ) -> Called {
        let ran = AssertUnwindSafe(self.run(input, deadline, slice)).catch_unwind().await;
        ran.unwrap_or_else(|_| panicked())
    }

    async fn run(&self, input: Input, deadline: Instant, slice: TimeSlice) -> Called {
        let _places = match self.enter(&input.share, deadline).await {
            Ok(places) => places,
            Err(failure) => return failure.into(),
        };
        if Instant::now() >= deadline {
            return Failure::new(Cause::Timeout, "no time was left to start it").into();
        }
        let abi = self.program.code.abi;
        let mut is_inline = self.program.code.inline_linker.is_some()
            && self.starts_initialized()
            && self.backoff.is_over();
        let (mut store, ran) = loop {
            let mut store =
                self.engine.store(self.setup.clone(), deadline, slice.clone(), is_inline);
            store.data_mut().limiter.charge_to(&input.account, abi.input_bytes(&input));
            let ran = async {
                let entry = self.program.instantiate(&mut store).await?;
                self.engine.residue.update();
                store.data_mut().input = Some(input.clone());
                abi.admit(&mut store, entry).await
            };
            let ran = slice.meter(&self.engine.ticker, pin!(ran)).await;
            if !ran.as_ref().is_err_and(wasmtime::Error::is::<MustWait>) {
                break (store, ran);
            }
            self.backoff.start();
            is_inline = false;
        };
        let stopped = ran.err().map(|error| store.data().failure(&error));

        let answer = match store.data_mut().answer.take().filter(|_| store.data().input.is_some()) {
            Some(answer) => {
                if answer.len() > LARGE_BYTES {
                    slice.pause().await;
                }
                abi.read_answer(answer, &input, deadline).await
            }
            None => Err(Failure::new(Cause::Answer, "returned without answering")),
        };
        let result = match (answer, stopped) {
            // What a guest does after it has denied cannot take the denial back.
            (Ok(denial), _) if denial.is_denial() => Ok(denial),
            (_, Some(failure)) => Err(failure),
            (answer, None) => answer,
        };
        let fuel = self.engine.count_fuel.then(|| store.get_fuel().ok()).flatten();
        Called {
            result,
            logs: store.data_mut().logs.finish(),
            fuel: fuel.map(|left| u64::MAX - left),
        }
    }
}

fn panicked() -> Called {
    Failure::new(Cause::Trap, "the host panicked while running it").into()
}
