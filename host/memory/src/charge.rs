//! Taking memory from the budget, and giving it back.

use tokio::{
    sync::oneshot,
    time::{Instant, timeout_at},
};

use crate::{
    account::Account,
    budget::{Budget, State},
    purpose::Purpose,
    queue::Exhausted,
};

/// An amount of memory that its owner may use. It is given back when this is dropped.
pub struct Charge {
    account: Account,
    purpose: Purpose,
    bytes: usize,
}

impl Budget {
    /// An empty charge for what is no request's.
    pub fn charge(&'static self, purpose: Purpose) -> Charge {
        self.account().charge(purpose)
    }
}

impl Account {
    /// An empty charge.
    pub fn charge(&self, purpose: Purpose) -> Charge {
        Charge { account: self.clone(), purpose, bytes: 0 }
    }

    /// A charge of `bytes`, as soon as there is room for it.
    pub async fn take(
        &self,
        purpose: Purpose,
        bytes: usize,
        deadline: Instant,
    ) -> Result<Charge, Exhausted> {
        let mut charge = self.charge(purpose);
        charge.grow_to(bytes, deadline).await.map(|()| charge)
    }
}

impl Charge {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn account(&self) -> &Account {
        &self.account
    }

    /// Waits until it holds at least `bytes`. It fails at the deadline, or sooner if the wait could
    /// never end, or if older work needs what its account holds.
    pub async fn grow_to(&mut self, bytes: usize, deadline: Instant) -> Result<(), Exhausted> {
        let more = bytes.saturating_sub(self.bytes);
        if more == 0 {
            return Ok(());
        }
        let queued = {
            let State { ledger, queue } = &mut *self.account.0.budget.state.lock();
            queue.ask(ledger, &self.account.0, self.purpose, more)?
        };
        let Some((ticket, granted)) = queued else {
            self.bytes = bytes;
            return Ok(());
        };
        let mut waiting = Waiting { charge: self, more, ticket, granted };
        // Boxed so that the many calls which never wait carry no timer.
        if let Ok(Ok(())) = Box::pin(timeout_at(deadline, &mut waiting.granted)).await {
            waiting.charge.bytes = bytes;
        }
        drop(waiting);
        if self.bytes == bytes { Ok(()) } else { Err(Exhausted::Busy) }
    }

    /// Grows to at least `bytes` only if there is room now.
    pub fn try_grow_to(&mut self, bytes: usize) -> Result<(), Exhausted> {
        if let Some(more @ 1..) = bytes.checked_sub(self.bytes) {
            let holder = &self.account.0;
            let State { ledger, queue } = &mut *holder.budget.state.lock();
            if !ledger.fits(
                holder.holdings.priority(ledger, self.purpose, more),
                self.purpose,
                more,
            ) {
                queue.refusals += 1;
                return Err(Exhausted::Busy);
            }
            holder.holdings.add(ledger, self.purpose, more);
            self.bytes = bytes;
        }
        Ok(())
    }

    /// Makes it `bytes`, room or no room. To grow so is only for what has a bound of its own, and
    /// then leaves others less.
    pub fn set(&mut self, bytes: usize) {
        let holder = &self.account.0;
        let before = std::mem::replace(&mut self.bytes, bytes);
        if bytes > before {
            holder.holdings.add(
                &mut holder.budget.state.lock().ledger,
                self.purpose,
                bytes - before,
            );
        } else if bytes < before {
            let State { ledger, queue } = &mut *holder.budget.state.lock();
            holder.holdings.remove(ledger, self.purpose, before - bytes);
            queue.grant(ledger);
        }
    }

    /// Leaves it with its account, to be given back when that ends.
    pub fn keep(mut self) {
        self.bytes = 0;
    }

    /// Ends it, and leaves `bytes` of its results with its account as [`Purpose::Objects`].
    pub fn keep_results(mut self, bytes: usize) {
        let holder = &self.account.0;
        let State { ledger, queue } = &mut *holder.budget.state.lock();
        holder.holdings.remove(ledger, self.purpose, std::mem::take(&mut self.bytes));
        holder.holdings.add(ledger, Purpose::Objects, bytes);
        queue.grant(ledger);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}

impl std::fmt::Debug for Charge {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Charge({} bytes for {})", self.bytes, self.purpose.as_str())
    }
}

/// A place in the queue, which is given up however the wait ends.
struct Waiting<'a> {
    charge: &'a mut Charge,
    more: usize,
    ticket: u64,
    granted: oneshot::Receiver<()>,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let State { ledger, queue } = &mut *self.charge.account.0.budget.state.lock();
        queue.leave(ledger, self.ticket);
        if self.granted.try_recv().is_ok() {
            self.charge.bytes += self.more;
        }
    }
}
