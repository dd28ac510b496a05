//! A bound on the work that patterns and rules may do for one object.

use std::cell::Cell;

/// A step is about as long as copying one value or evaluating one node of an expression.
pub const STEPS: usize = 400_000;

/// This much text counts as one step.
pub const BYTES_PER_STEP: usize = 32;

pub struct Budget(Cell<usize>);

impl Default for Budget {
    fn default() -> Self {
        Self::new()
    }
}

impl Budget {
    pub const fn new() -> Self {
        Self(Cell::new(STEPS))
    }

    /// `None`, and nothing is spent, if there are not so many left.
    pub fn spend(&self, steps: usize) -> Option<()> {
        self.0.get().checked_sub(steps).map(|left| self.0.set(left))
    }

    /// For one value with this much text.
    pub fn spend_on(&self, bytes: usize) -> Option<()> {
        self.spend(1 + bytes / BYTES_PER_STEP)
    }

    pub(super) fn swap(&self, other: &Self) {
        self.0.swap(&other.0);
    }
}
