//! Who holds memory: a request, and the path that it came to.
//!
//! Their counters are atomic only so that they can be shared. They change under the budget's lock.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

use crate::{
    MIB,
    ledger::{Budget, Ledger, Priority, State},
    purpose::Purpose,
};

/// A request that holds more than this, beside a fresh instance, is a large one from then on.
const SMALL_REQUEST_BYTES: usize = 4 * MIB;

/// One path's share of the budget. A path keeps the same one across reloads.
#[derive(Clone)]
pub struct PathShare(Arc<Path>);

struct Path {
    budget: &'static Budget,
    held: AtomicUsize,
    /// The part of that which is [`Purpose::WORK`].
    work: AtomicUsize,
}

/// All that one request, or one load, is charged. What it has [kept](crate::Charge::keep) is given
/// back with its last clone.
#[derive(Clone)]
pub struct Account(pub(crate) Arc<Holder>);

pub(crate) struct Holder {
    pub budget: &'static Budget,
    /// Lower is older.
    pub number: u64,
    path: Option<PathShare>,
    /// For a shadow plugin's call, the account of the request that it keeps alive.
    shadow_of: Option<Account>,
    large: AtomicBool,
    instance_bytes: AtomicUsize,
    held: [AtomicUsize; Purpose::ALL.len()],
}

impl Budget {
    pub fn path(&'static self) -> PathShare {
        self.state.lock().ledger.paths += 1;
        PathShare(Arc::new(Path { budget: self, held: 0.into(), work: 0.into() }))
    }

    /// An account for work that is no request's, such as loading a module.
    pub fn account(&'static self) -> Account {
        self.open(None, None)
    }

    fn open(&'static self, path: Option<PathShare>, shadow_of: Option<Account>) -> Account {
        Account(Arc::new(Holder {
            budget: self,
            number: self.accounts_opened.fetch_add(1, Relaxed),
            large: AtomicBool::new(false),
            path,
            shadow_of,
            instance_bytes: AtomicUsize::new(0),
            held: Default::default(),
        }))
    }
}

impl PathShare {
    /// An account for a request that has just arrived.
    pub fn account(&self) -> Account {
        self.0.budget.open(Some(self.clone()), None)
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
        self.0.large.store(true, Relaxed);
    }

    /// Lets it hold this much more and still be small: no request chooses its plugin's runtime.
    pub fn allow_for_instance(&self, bytes: usize) {
        self.0.instance_bytes.fetch_max(bytes, Relaxed);
    }

    /// Notes that it waits for its client, until the result is dropped. If that goes on while others
    /// wait for memory, `evict` is called, and must soon end the request.
    pub fn idle(&self, evict: impl FnOnce() + Send + 'static) -> Idle {
        self.0.budget.state.lock().queue.add_idle(self.0.number, Box::new(evict));
        Idle(self.clone())
    }
}

/// See [`Account::idle`].
pub struct Idle(Account);

impl Drop for Idle {
    fn drop(&mut self) {
        let holder = &self.0.0;
        let _dropped_after_the_lock = holder.budget.state.lock().queue.idle.remove(&holder.number);
    }
}

impl Holder {
    pub fn held(&self, purposes: &[Purpose]) -> usize {
        purposes.iter().map(|purpose| self.held[*purpose as usize].load(Relaxed)).sum()
    }

    pub fn total(&self) -> usize {
        self.held(&Purpose::ALL)
    }

    pub fn path_total(&self) -> usize {
        self.path.as_ref().map_or(0, |path| path.0.held.load(Relaxed))
    }

    /// Where it stands when it asks for `more`.
    pub fn priority(&self, ledger: &Ledger, purpose: Purpose, more: usize) -> Priority {
        let Some(PathShare(path)) = &self.path else {
            return if self.shadow_of.is_some() { Priority::Shadow } else { Priority::Loading };
        };
        let (own, held) = (self.total(), path.held.load(Relaxed));
        // An instance can be larger than a path's share, and the path must still run one at a time.
        let works_alone =
            || purpose.is_work() && path.work.load(Relaxed) == self.held(&Purpose::WORK);
        if self.large.load(Relaxed) || self.is_past_small(own + more) {
            Priority::Large
        } else if held <= own || works_alone() || held + more <= ledger.path_share() {
            Priority::Reserved
        } else {
            Priority::Small
        }
    }

    fn is_past_small(&self, bytes: usize) -> bool {
        bytes > SMALL_REQUEST_BYTES + self.instance_bytes.load(Relaxed)
    }

    pub fn add(&self, ledger: &mut Ledger, purpose: Purpose, bytes: usize) {
        ledger.charged.0[purpose as usize] += bytes;
        self.adjust(purpose, |held| held + bytes);
        if self.is_past_small(self.total()) {
            self.large.store(true, Relaxed);
        }
    }

    pub fn remove(&self, ledger: &mut Ledger, purpose: Purpose, bytes: usize) {
        ledger.charged.0[purpose as usize] -= bytes;
        self.adjust(purpose, |held| held - bytes);
    }

    fn adjust(&self, purpose: Purpose, change: impl Fn(usize) -> usize) {
        let path = self.path.as_ref().map(|path| &path.0.held);
        let work = self.path.as_ref().filter(|_| purpose.is_work()).map(|path| &path.0.work);
        for held in path.into_iter().chain(work).chain([&self.held[purpose as usize]]) {
            held.store(change(held.load(Relaxed)), Relaxed);
        }
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        if self.total() > 0 {
            let State { ledger, queue } = &mut *self.budget.state.lock();
            for purpose in Purpose::ALL {
                self.remove(ledger, purpose, self.held(&[purpose]));
            }
            queue.grant(ledger);
        }
    }
}
