//! The host's side of one instance.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use tokio::{sync::Semaphore, time::Instant};
use wasmtime::{Memory, Store, UpdateDeadline};

use super::{
    Cause, Engine, Failure, Input, denial::is_denial, lane::Pace, logs::Logs, memory::Limiter,
    ticker::Ticking, v1, wapc,
};
use crate::{
    json::write_string,
    limits::{ANSWER_BYTES, LOOKUP_QUERY_BYTES, LOOKUPS_PER_CALL},
};

/// What every instance of one plugin is given.
pub(super) struct Setup {
    /// JSON text.
    pub settings: String,
    pub memory_limit: usize,
    pub large_calls: Arc<Semaphore>,
    pub unsupported: wapc::Unsupported,
}

pub(super) struct State {
    pub setup: Arc<Setup>,
    /// `None` while the plugin is being configured.
    pub input: Option<Input>,
    pub deadline: Instant,
    pub memory: Option<Memory>,
    pub logs: Logs,
    /// The guest's first answer.
    pub answer: Option<Vec<u8>>,
    pub selected: v1::Selected,
    pub wapc: wapc::Buffers,
    lookups: usize,
    give_up: Option<Instant>,
    limiter: Limiter,
    pace: Pace,
    ticking: Ticking,
    /// The tick at which the call began.
    began: u64,
    /// The tick at which a host function last gave way, or the call began.
    paused: u64,
}

impl State {
    pub fn store(engine: &Engine, setup: Arc<Setup>, deadline: Instant, pace: Pace) -> Store<Self> {
        let ticking = engine.ticker.keep_ticking();
        let began = ticking.ticks();
        let state = Self {
            limiter: Limiter::new(setup.memory_limit, setup.large_calls.clone(), deadline),
            setup,
            input: None,
            deadline,
            memory: None,
            logs: Logs::default(),
            answer: None,
            selected: v1::Selected::default(),
            wapc: wapc::Buffers::default(),
            lookups: 0,
            give_up: None,
            pace: pace.clone(),
            ticking,
            began,
            paused: began,
        };
        let mut store = Store::new(engine.linker.engine(), state);
        store.limiter_async(|state| &mut state.limiter);
        // The next tick may be due at once; the one after it grants a whole slice.
        store.set_epoch_deadline(2);
        store.epoch_deadline_callback(move |_| {
            if Instant::now() >= deadline {
                return out_of_time();
            }
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(pace.clone().pause())))
        });
        if engine.count_fuel {
            store.set_fuel(u64::MAX).expect("the engine was built to count fuel");
        }
        store
    }

    pub fn is_late(&self) -> bool {
        self.ticking.ticks() != self.began && Instant::now() >= self.deadline
    }

    pub async fn keep_pace(&mut self) {
        if self.ticking.ticks() > self.paused + 2 {
            self.pace.clone().pause().await;
            self.paused = self.ticking.ticks();
        }
    }

    pub fn respond(&mut self, answer: &[u8]) -> wasmtime::Result<()> {
        if self.answer.is_some() {
            return Failure::stop(Cause::Answer, "answered twice");
        }
        if self.input.is_some() && is_denial(answer) {
            self.pace.flags.denied.store(true, Relaxed);
        }
        if answer.len() > ANSWER_BYTES {
            return Failure::stop(
                Cause::Answer,
                format!("answered with more than {ANSWER_BYTES} bytes"),
            );
        }
        self.answer = Some(answer.to_vec());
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
        input.lookups.answer(query, *self.give_up.get_or_insert_with(halfway)).await
    }
}

pub(super) fn out_of_time<T>() -> wasmtime::Result<T> {
    Failure::stop(Cause::Timeout, "still running at its timeout or the request's deadline")
}

impl Input {
    /// Writes the whole AdmissionRequest, with the object as this plugin is to see it.
    pub(super) fn write_request(&self, out: &mut String, with_nulls: bool) {
        out.reserve(self.request.json().raw().len());
        let mut separator = '{';
        for (key, value) in self.request.json().entries() {
            let value = if key == "object" { self.object().unwrap_or(value) } else { value };
            if with_nulls || !value.is_null() {
                out.push(std::mem::replace(&mut separator, ','));
                write_string(out, &key);
                out.extend([":", value.raw()]);
            }
        }
        out.push('}');
    }
}
