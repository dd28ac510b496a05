//! The account of the rule that this thread is evaluating.
//!
//! The interpreter calls plain functions and hands them no state, so the account is the thread's.

use std::cell::Cell;

use super::budget::Budget;

struct Meter {
    budget: Budget,
    /// Calls that were given their operands and have not returned a value.
    open_calls: Cell<isize>,
    gave_up: Cell<bool>,
}

thread_local! {
    static METER: Meter = const {
        Meter { budget: Budget::new(), open_calls: Cell::new(0), gave_up: Cell::new(false) }
    };
}

/// What `evaluate` gives, unless it went over the budget or made a call that failed only here.
/// `||` and `all` swallow errors, so the value itself cannot tell.
pub fn measure<T>(budget: &Budget, evaluate: impl FnOnce() -> Option<T>) -> Option<T> {
    METER.with(|meter| {
        meter.open_calls.set(0);
        meter.gave_up.set(false);
        meter.budget.swap(budget);
        let value = evaluate();
        meter.budget.swap(budget);
        value.filter(|_| !meter.gave_up.get() && meter.open_calls.get() == 0)
    })
}

/// Once `work` has been undecided, so is all later work.
pub fn charge<T>(work: impl FnOnce(&Budget) -> Option<T>) -> Option<T> {
    METER.with(|meter| {
        let value = if meter.gave_up.get() { None } else { work(&meter.budget) };
        meter.gave_up.set(meter.gave_up.get() || value.is_none());
        value
    })
}

pub fn spend(steps: usize) -> Option<()> {
    charge(|budget| budget.spend(steps))
}

pub fn open_call() {
    METER.with(|meter| meter.open_calls.update(|calls| calls + 1));
}

pub fn close_call() {
    METER.with(|meter| meter.open_calls.update(|calls| calls - 1));
}
