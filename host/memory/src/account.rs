//! Who holds memory: a request, and the path that it came to.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use crate::{
    budget::{Budget, State},
    holdings::{Holdings, PathHoldings},
    purpose::Purpose,
    queue::Asker,
};

/// One path's share of the budget. A path keeps the same one across reloads.
#[derive(Clone)]
pub struct PathShare(Arc<Path>);

struct Path {
    budget: &'static Budget,
    holdings: Arc<PathHoldings>,
}

/// All that one request, or one load, is charged. What it has [kept](crate::Charge::keep) is given
/// back with its last clone.
#[derive(Clone)]
pub struct Account(pub(crate) Arc<Holder>);

pub(crate) struct Holder {
    pub budget: &'static Budget,
    pub holdings: Holdings,
    /// For a shadow plugin's call, the account of the request that it keeps alive.
    _shadow_of: Option<Account>,
}

impl Asker for Holder {
    fn holdings(&self) -> &Holdings {
        &self.holdings
    }
}

impl Budget {
    pub fn path(&'static self) -> PathShare {
        self.state.lock().ledger.paths += 1;
        PathShare(Arc::new(Path { budget: self, holdings: Arc::default() }))
    }

    /// An account for work that is no request's, such as loading a module.
    pub fn account(&'static self) -> Account {
        self.open(None, None)
    }

    fn open(&'static self, path: Option<Arc<PathHoldings>>, shadow_of: Option<Account>) -> Account {
        let number = self.accounts_opened.fetch_add(1, Relaxed);
        let holdings = Holdings::new(number, path, shadow_of.is_some());
        Account(Arc::new(Holder { budget: self, holdings, _shadow_of: shadow_of }))
    }
}

impl PathShare {
    /// An account for a request that has just arrived.
    pub fn account(&self) -> Account {
        self.0.budget.open(Some(self.0.holdings.clone()), None)
    }
}

impl Drop for Path {
    fn drop(&mut self) {
        self.budget.state.lock().ledger.paths -= 1;
    }
}

impl Account {
    /// An account for a shadow plugin's call on this request. It is served after all others.
    pub fn shadow(&self) -> Self {
        self.0.budget.open(None, Some(self.clone()))
    }

    /// Ranks it with large requests before it has grown to be one.
    pub fn mark_large(&self) {
        self.0.holdings.large.store(true, Relaxed);
    }

    /// Lets it hold this much more and still be small: no request chooses its plugin's runtime.
    pub fn allow_for_instance(&self, bytes: usize) {
        self.0.holdings.instance_bytes.fetch_max(bytes, Relaxed);
    }

    /// Notes that it waits for its client, until the result is dropped. If that goes on while others
    /// wait for memory, `evict` is called, and must soon end the request.
    pub fn idle(&self, evict: impl FnOnce() + Send + 'static) -> Idle {
        self.0.budget.state.lock().queue.add_idle(self.0.holdings.number, Box::new(evict));
        Idle(self.clone())
    }
}

/// See [`Account::idle`].
pub struct Idle(Account);

impl Drop for Idle {
    fn drop(&mut self) {
        let holder = &self.0.0;
        let _dropped_after_the_lock =
            holder.budget.state.lock().queue.idle.remove(&holder.holdings.number);
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        if self.holdings.total() > 0 {
            let State { ledger, queue } = &mut *self.budget.state.lock();
            for purpose in Purpose::ALL {
                self.holdings.remove(ledger, purpose, self.holdings.held(&[purpose]));
            }
            queue.grant(ledger);
        }
    }
}
