//! How far a guest may grow, and charging the memory budget before it does.

use tokio::time::Instant;
use wadmit_core::{
    failure::{Cause, Failure},
    limits::LOG_BYTES,
};
use wadmit_memory::{Account, Charge, Exhausted, Purpose, budget};
use wasmtime::{ResourceLimiter, ResourceLimiterAsync, Result};

use crate::{inline::at_once, trap::stop};

/// Go modules, the largest seen, have about 20,000.
pub(crate) const TABLE_ELEMENTS: usize = 100_000;

/// A pointer in the table, and the record of the function that it leads to.
const ELEMENT_BYTES: usize = 40;

/// Enough for a guest to recurse through an object at the nesting limit.
pub(crate) const GUEST_STACK_BYTES: usize = 1 << 20;

/// Charged with the instance, so that most calls go to the budget only once.
const SPARE_BYTES: usize = 64 << 10;

/// A call that has grown by more than this is charged for as much again. Otherwise a crowd of such
/// calls would creep up together, and hold what each other need.
const GRADUAL_GROWTH_BYTES: usize = 4 << 20;

/// Traps a guest that grows too far, instead of refusing quietly, so that the cause is known.
pub(crate) struct Limiter {
    limit: usize,
    deadline: Instant,
    /// `None` until it is known whose call this is.
    charge: Option<Charge>,
    first_memory: usize,
    memory: usize,
    /// Its stack, its table and the host's buffers.
    beside: usize,
    /// The largest answer to a lookup, or argument of a builtin. Each replaces the one before it.
    passing: usize,
}

impl Limiter {
    pub fn new(limit: usize, deadline: Instant) -> Self {
        let beside = GUEST_STACK_BYTES + LOG_BYTES;
        Self { limit, deadline, charge: None, first_memory: 0, memory: 0, beside, passing: 0 }
    }

    /// Has a request pay for the instance, and for the `buffers` that it will be given.
    pub fn charge_to(&mut self, account: &Account, buffers: usize) {
        self.charge = Some(account.charge(Purpose::Guests));
        self.beside += buffers;
    }

    /// Waits until the host may hold this much more for the guest.
    pub async fn hold(&mut self, bytes: usize) -> Result<()> {
        self.beside += bytes;
        Ok(self.cover(0).await.map_err(overload)?)
    }

    /// The same for what is dropped before the next such thing, or the next lookup, is made.
    pub async fn hold_for_now(&mut self, bytes: usize) -> Result<()> {
        self.passing = self.passing.max(bytes);
        Ok(self.cover(0).await.map_err(overload)?)
    }

    /// Whether the host may hold a lookup's answer of this size. It exists, so it cannot wait.
    pub fn may_hold_lookup(&mut self, bytes: usize) -> bool {
        let needed = self.memory + self.beside + bytes;
        let fits = self.charge().try_grow_to(needed).is_ok();
        self.passing = self.passing.max(if fits { bytes } else { 0 });
        fits
    }

    fn charge(&mut self) -> &mut Charge {
        self.charge.get_or_insert_with(|| budget().charge(Purpose::Guests))
    }

    /// Sees that all is charged for. If it must ask for more, it asks for `ahead` bytes besides.
    async fn cover(&mut self, ahead: usize) -> Result<(), Exhausted> {
        let (needed, deadline) = (self.memory + self.beside + self.passing, self.deadline);
        let charge = self.charge();
        if needed <= charge.bytes() {
            return Ok(());
        }
        match charge.grow_to(needed + ahead, deadline).await {
            Err(Exhausted::TooLarge { .. }) if ahead > 0 => charge.grow_to(needed, deadline).await,
            result => result,
        }
    }

    async fn grow_memory(&mut self, current: usize, desired: usize) -> Result<bool> {
        let limit = self.limit;
        if desired > limit {
            let detail = format!("asked for {desired} bytes of memory; limits.memory is {limit}");
            return stop(Cause::Memory, detail);
        }
        // Instances share their first pages only until they write to them, so those count too.
        if current == 0 {
            self.first_memory = desired;
            self.charge().account().allow_for_instance(desired + GUEST_STACK_BYTES);
        }
        self.memory = desired;
        let ahead = match desired.saturating_sub(self.first_memory) {
            ..=GRADUAL_GROWTH_BYTES => SPARE_BYTES,
            grown => grown.min(limit - desired).min(budget().limit() / 16),
        };
        self.cover(ahead).await.map_err(overload)?;
        Ok(true)
    }

    async fn grow_table(&mut self, current: usize, desired: usize) -> Result<bool> {
        if desired > TABLE_ELEMENTS {
            return stop(Cause::Memory, format!("asked for a table of {desired} elements"));
        }
        self.hold(desired.saturating_sub(current) * ELEMENT_BYTES).await.map(|()| true)
    }
}

/// What a call that gets no memory fails with.
pub fn overload(error: Exhausted) -> Failure {
    Failure::new(Cause::Overload, format!("no memory for it: {error}"))
}

#[async_trait::async_trait]
impl ResourceLimiterAsync for Limiter {
    async fn memory_growing(&mut self, from: usize, to: usize, _: Option<usize>) -> Result<bool> {
        self.grow_memory(from, to).await
    }

    async fn table_growing(&mut self, from: usize, to: usize, _: Option<usize>) -> Result<bool> {
        self.grow_table(from, to).await
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(&mut self, from: usize, to: usize, _: Option<usize>) -> Result<bool> {
        at_once(self.grow_memory(from, to))
    }

    fn table_growing(&mut self, from: usize, to: usize, _: Option<usize>) -> Result<bool> {
        at_once(self.grow_table(from, to))
    }
}
