//! Finishing what a script left to do, so that a forgotten `await` loses no denial and no error.

use std::cell::RefCell;

use rquickjs::{Ctx, Persistent, Result, Runtime, Value};

type Saved = Persistent<Value<'static>>;

thread_local! {
    /// Each promise that is rejected and has no handler so far, with its reason.
    static UNHANDLED: RefCell<Vec<(Saved, Saved)>> = const { RefCell::new(Vec::new()) };
}

pub fn track(runtime: &Runtime) {
    runtime.set_host_promise_rejection_tracker(Some(Box::new(
        |ctx, promise, reason, is_handled| {
            let promise = Persistent::save(&ctx, promise);
            UNHANDLED.with_borrow_mut(|unhandled| match is_handled {
                true => unhandled.retain(|(other, _)| *other != promise),
                false => unhandled.push((promise, Persistent::save(&ctx, reason))),
            });
        },
    )));
}

/// Runs every pending job, and throws the first rejection that nothing has handled.
pub fn settle(ctx: &Ctx<'_>) -> Result<()> {
    if let Err(error) = ctx.drain_jobs() {
        return Err(ctx.throw(error.into_value(ctx)?));
    }
    match UNHANDLED.take().into_iter().next() {
        Some((_, reason)) => Err(ctx.throw(reason.restore(ctx)?)),
        None => Ok(()),
    }
}
