//! The host's side of one instance.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use tokio::time::Instant;
use wadmit_core::{
    denial::is_denial,
    failure::{Cause, Failure},
    limits::{ANSWER_BYTES, LOOKUP_QUERY_BYTES, LOOKUPS_PER_CALL},
};
use wasmtime::{Instance, Memory, Store, UpdateDeadline};

use crate::{
    inline::must_wait,
    input::Input,
    lane::TimeSlice,
    limiter::Limiter,
    logs::Logs,
    rego::profile::Profile,
    stdio::Stdio,
    ticker::Ticking,
    trap::{classify, out_of_time, stop},
    v1::selection::Selected,
    wapc::{buffers::Buffers, capabilities::Unsupported},
};

/// The next tick may be due at once; the one after it grants a whole slice.
const SLICE_TICKS: u64 = 2;

/// What every instance of one plugin is given.
pub(crate) struct Setup {
    pub program_name: String,
    /// JSON text.
    pub settings: String,
    pub memory_limit: usize,
    pub unsupported: Unsupported,
}

pub(crate) struct CallState {
    pub setup: Arc<Setup>,
    /// `None` while the plugin is being configured.
    pub input: Option<Input>,
    pub deadline: Instant,
    pub is_inline: bool,
    pub instance: Option<Instance>,
    pub memory: Option<Memory>,
    pub logs: Logs,
    /// The guest's first answer.
    pub answer: Option<Vec<u8>>,
    pub selected: Selected,
    pub wapc: Buffers,
    pub rego: Option<Arc<Profile>>,
    /// `None` unless the guest is running as a command.
    pub stdio: Option<Stdio>,
    lookups: usize,
    give_up: Option<Instant>,
    pub limiter: Limiter,
    slice: TimeSlice,
    ticking: Ticking,
    /// The tick at which the call began.
    began: u64,
    /// How long the call [had run](Self::ticks_run) when a host function last gave way.
    paused: u64,
}

impl CallState {
    pub fn store(
        engine: &wasmtime::Engine,
        ticking: Ticking,
        setup: Arc<Setup>,
        deadline: Instant,
        slice: TimeSlice,
        is_inline: bool,
    ) -> Store<Self> {
        let began = ticking.ticks();
        let state = Self {
            limiter: Limiter::new(setup.memory_limit, deadline),
            setup,
            input: None,
            deadline,
            is_inline,
            instance: None,
            memory: None,
            logs: Logs::default(),
            answer: None,
            selected: Selected::default(),
            wapc: Buffers::default(),
            rego: None,
            stdio: None,
            lookups: 0,
            give_up: None,
            slice,
            ticking,
            began,
            paused: 0,
        };
        let mut store = Store::new(engine, state);
        if is_inline {
            store.limiter(|state| &mut state.limiter);
        } else {
            store.limiter_async(|state| &mut state.limiter);
        }
        store.set_epoch_deadline(SLICE_TICKS);
        // It captures nothing, and so is not allocated.
        store.epoch_deadline_callback(|store| {
            let state = store.data();
            if Instant::now() >= state.deadline {
                return out_of_time();
            }
            Ok(match SLICE_TICKS.saturating_sub(state.ticks_run()) {
                0 if state.is_inline => return must_wait(),
                0 => UpdateDeadline::YieldCustom(1, Box::pin(state.slice.clone().pause())),
                left => UpdateDeadline::Continue(left),
            })
        });
        store
    }

    /// Why the guest stopped with `error`.
    pub fn failure(&self, error: &wasmtime::Error) -> Failure {
        let mut failure = classify(error);
        if failure.cause == Cause::Trap {
            failure.guest_text = self.logs.last_words();
        }
        failure
    }

    pub fn is_late(&self) -> bool {
        self.ticking.ticks() != self.began && Instant::now() >= self.deadline
    }

    fn ticks_run(&self) -> u64 {
        (self.ticking.ticks() - self.began).saturating_sub(self.slice.waited())
    }

    pub fn is_due_to_yield(&self) -> bool {
        self.ticks_run() > self.paused + SLICE_TICKS
    }

    pub async fn yield_if_due(&mut self) {
        if self.is_due_to_yield() {
            self.slice.clone().pause().await;
            self.paused = self.ticks_run();
        }
    }

    pub async fn respond(&mut self, answer: &[u8]) -> wasmtime::Result<()> {
        if self.answer.is_some() {
            return stop(Cause::Answer, "answered twice");
        }
        if self.input.is_some() && is_denial(answer) {
            self.slice.flags.denied.store(true, Relaxed);
        }
        if answer.len() > ANSWER_BYTES {
            return stop(Cause::Answer, format!("answered with more than {ANSWER_BYTES} bytes"));
        }
        self.limiter.hold(answer.len()).await?;
        self.answer = Some(answer.to_vec());
        Ok(())
    }

    /// Takes what the guest writes to standard output or error.
    pub fn print(&mut self, stderr: bool, bytes: &[u8]) -> wasmtime::Result<()> {
        let Some(Stdio { output, .. }) = self.stdio.as_mut().filter(|_| !stderr) else {
            return self.logs.write(stderr, bytes);
        };
        // One byte too many is enough for `respond` to refuse it, and to see whether it denies.
        let kept = &bytes[..bytes.len().min(ANSWER_BYTES + 1 - output.len())];
        if !self.limiter.may_hold_lookup(2 * (output.len() + kept.len())) {
            return stop(Cause::Overload, "no memory for what it prints");
        }
        output.extend_from_slice(kept);
        Ok(())
    }

    /// Runs a lookup. Whatever goes wrong is an answer that the guest can handle.
    pub async fn lookup(&mut self, query: &[u8]) -> String {
        let refuse = |error, message: String| {
            serde_json::json!({"error": error, "message": message}).to_string()
        };
        let Some(input) = &self.input else {
            return refuse("notGranted", "there are no lookups while configuring".into());
        };
        self.lookups += 1;
        if self.lookups > LOOKUPS_PER_CALL {
            return refuse("tooLarge", format!("more than {LOOKUPS_PER_CALL} lookups in one call"));
        }
        if query.len() > LOOKUP_QUERY_BYTES {
            return refuse("tooLarge", format!("a query of more than {LOOKUP_QUERY_BYTES} bytes"));
        }
        // All its lookups may wait half the time it has left at the first, so that it can still
        // decide without their answers.
        let halfway = || self.deadline - (self.deadline - Instant::now()) / 2;
        let give_up = *self.give_up.get_or_insert_with(halfway);
        let answer = input.lookups.answer(query, give_up, &input.account).await;
        if !self.limiter.may_hold_lookup(answer.len()) {
            return refuse("unavailable", "the host has no memory for the answer".into());
        }
        answer
    }
}
