//! Who waits for memory, who is served next, and who must give way.
//!
//! A request waits while it holds its body and perhaps an instance, so waiters can hold all that
//! each other need. The first in line then keeps its place, and the greediest of the others fail.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tokio::{sync::oneshot, time::Instant};

use crate::{
    holdings::Holdings,
    ledger::{Ledger, Priority},
    purpose::Purpose,
};

/// Time for requests that are between two steps to end by themselves.
const DEADLOCK_AFTER: Duration = Duration::from_millis(50);

/// How long a client may leave a body unfinished or a reply unread while a small request waits.
const STALLED_FOR_SMALL: Duration = Duration::from_millis(500);
/// The same for a large one. Large bodies that arrive together must not evict each other.
const STALLED_FOR_LARGE: Duration = Duration::from_secs(2);

/// Requests that may wait outside a plugin's call, which has its own bound. Each holds a connection.
const MOST_WAITING_REQUESTS: usize = 128;

/// What a few calls of a small plugin hold.
const LIGHT_PATH_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Exhausted {
    #[error(
        "it needs {} MiB, and the host's memory limit leaves it {} MiB; raise the limit",
        .needed.div_ceil(1 << 20),
        .room >> 20
    )]
    TooLarge { needed: usize, room: usize },
    #[error("other work holds all the memory that the host's limit leaves")]
    Busy,
}

/// An account, as far as the queue knows it.
pub(crate) trait Asker: Send + Sync {
    fn holdings(&self) -> &Holdings;
}

type Evict = Box<dyn FnOnce() + Send>;

pub(crate) struct Queue {
    pub waiters: Vec<Waiter>,
    /// Requests that wait for their clients, by account.
    pub idle: BTreeMap<u64, (Instant, Evict)>,
    pub waits: u64,
    pub refusals: u64,
    tickets: u64,
}

pub(crate) struct Waiter {
    ticket: u64,
    /// Never the last clone, whose drop would take the lock: the waiting charge has one.
    account: Arc<dyn Asker>,
    purpose: Purpose,
    more: usize,
    since: Instant,
    /// Dropping it refuses the charge.
    granted: oneshot::Sender<()>,
}

impl Waiter {
    fn priority(&self, ledger: &Ledger) -> Priority {
        self.account.holdings().priority(ledger, self.purpose, self.more)
    }

    /// Lower is served first: the path that holds least, and on it the oldest request.
    fn rank(&self, ledger: &Ledger) -> (Priority, usize, u64) {
        (
            self.priority(ledger),
            self.account.holdings().path_total(),
            self.account.holdings().number,
        )
    }

    fn is_large(&self, ledger: &Ledger) -> bool {
        !matches!(self.priority(ledger), Priority::Reserved | Priority::Small)
    }

    /// Whether it is a load that would not fit even if every request ended.
    fn waits_for_other_loads(&self, ledger: &Ledger) -> bool {
        self.priority(ledger) == Priority::Loading
            && ledger.charged.of(&[Purpose::Loading]) + self.more
                > ledger.ceiling(Priority::Loading)
    }

    fn is_body(&self) -> bool {
        self.purpose == Purpose::Bodies
    }
}

/// Whether `account` could have `more` if all other work ended.
fn could_fit(
    ledger: &Ledger,
    account: &Holdings,
    purpose: Purpose,
    more: usize,
) -> Result<(), Exhausted> {
    let best = match account.priority(ledger, purpose, more) {
        // A small request comes into its path's reserve when the path's others end.
        Priority::Small => Priority::Reserved,
        priority => priority,
    };
    let is_body = purpose == Purpose::Bodies;
    let room = if is_body { ledger.bodies_ceiling(best) } else { ledger.ceiling(best) };
    let needed = account.total() + more;
    if needed > room { Err(Exhausted::TooLarge { needed, room }) } else { Ok(()) }
}

impl Queue {
    pub const fn new() -> Self {
        Self { waiters: Vec::new(), idle: BTreeMap::new(), waits: 0, refusals: 0, tickets: 0 }
    }

    /// Charges `more` now, or else gives a ticket and the signal that it has been charged.
    pub fn ask(
        &mut self,
        ledger: &mut Ledger,
        account: &Arc<impl Asker + 'static>,
        purpose: Purpose,
        more: usize,
    ) -> Result<Option<(u64, oneshot::Receiver<()>)>, Exhausted> {
        let priority = account.holdings().priority(ledger, purpose, more);
        let may_pass = priority == Priority::Reserved || self.waiters.is_empty();
        if may_pass && ledger.fits(priority, purpose, more) {
            account.holdings().add(ledger, purpose, more);
            return Ok(None);
        }
        ledger.wake_monitor();
        could_fit(ledger, account.holdings(), purpose, more).inspect_err(|_| self.refusals += 1)?;
        self.tickets += 1;
        let (ticket, account, (granted, signal)) =
            (self.tickets, account.clone(), oneshot::channel());
        self.waiters.push(Waiter {
            ticket,
            account,
            purpose,
            more,
            since: Instant::now(),
            granted,
        });
        self.grant(ledger);
        self.shed(ledger);
        self.waits += u64::from(signal.is_empty());
        Ok(Some((ticket, signal)))
    }

    /// Fails the last in line, if too many requests wait.
    fn shed(&mut self, ledger: &Ledger) {
        let is_request =
            |waiter: &&Waiter| !matches!(waiter.purpose, Purpose::Guests | Purpose::Loading);
        let requests = self.waiters.iter().filter(is_request);
        if requests.clone().count() > MOST_WAITING_REQUESTS
            && let Some(last) = requests.max_by_key(|waiter| waiter.rank(ledger))
        {
            self.refuse(last.ticket);
        }
    }

    pub fn leave(&mut self, ledger: &mut Ledger, ticket: u64) {
        if self.refuse(ticket) {
            self.grant(ledger);
        }
    }

    fn refuse(&mut self, ticket: u64) -> bool {
        let at = self.waiters.iter().position(|waiter| waiter.ticket == ticket);
        self.refusals += u64::from(at.is_some());
        at.map(|at| self.waiters.swap_remove(at)).is_some()
    }

    /// Serves every waiter whose turn it is.
    pub fn grant(&mut self, ledger: &mut Ledger) {
        while !self.waiters.is_empty()
            && let Some(at) = self.next(ledger)
        {
            let Waiter { account, purpose, more, granted, .. } = self.waiters.swap_remove(at);
            account.holdings().add(ledger, purpose, more);
            // A waiter leaves the queue before it stops listening.
            _ = granted.send(());
        }
    }

    /// The first large waiter holds up all that are younger and no more urgent, so that it cannot
    /// starve. A body holds up only bodies, because it may be waiting for others to be judged. A load
    /// holds up nothing while only the end of another load can help it.
    fn next(&self, ledger: &Ledger) -> Option<usize> {
        let [first_body, first_work] = [true, false].map(|body| self.first(ledger, true, body));
        let may_go = |waiter: &Waiter| {
            let (priority, _, number) = waiter.rank(ledger);
            let mut ahead = first_work.iter().chain(first_body.iter().filter(|_| waiter.is_body()));
            let is_held_up = |first: &&Waiter| {
                first.account.holdings().number < number
                    && first.priority(ledger) <= priority
                    && !first.waits_for_other_loads(ledger)
            };
            ledger.fits(priority, waiter.purpose, waiter.more) && !ahead.any(is_held_up)
        };
        let ready = self.waiters.iter().enumerate().filter(|(_, waiter)| may_go(waiter));
        ready.min_by_key(|(_, waiter)| waiter.rank(ledger)).map(|(at, _)| at)
    }

    /// The first in one of the four lines: large or small, and for a body or for anything else.
    fn first(&self, ledger: &Ledger, large: bool, body: bool) -> Option<&Waiter> {
        let line = self
            .waiters
            .iter()
            .filter(|waiter| waiter.is_body() == body && waiter.is_large(ledger) == large);
        line.min_by_key(|waiter| waiter.rank(ledger))
    }

    /// Fails as few waiters as let the first in a line go on once all running work has ended.
    ///
    /// It does not count on bodies to be freed, because they may be queued for the very instances
    /// that wait here.
    pub fn break_deadlock(&mut self, ledger: &mut Ledger) {
        // The room shrinks as modules and caches grow.
        let never_fits = |it: &mut Waiter| {
            could_fit(ledger, it.account.holdings(), it.purpose, it.more).is_err()
        };
        self.refusals += self.waiters.extract_if(.., never_fits).count() as u64;
        let lines = [(false, false), (false, true), (true, false), (true, true)];
        let victims = lines.into_iter().find_map(|(large, body)| {
            let first = self.first(ledger, large, body)?;
            let victims = self.victims(ledger, first);
            (first.since.elapsed() >= DEADLOCK_AFTER && !victims.is_empty()).then_some(victims)
        });
        for ticket in victims.unwrap_or_default() {
            self.refuse(ticket);
        }
        self.grant(ledger);
    }

    fn victims(&self, ledger: &Ledger, first: &Waiter) -> Vec<u64> {
        let waiting = |purposes: &[Purpose]| -> usize {
            self.waiters.iter().map(|waiter| waiter.account.holdings().held(purposes)).sum()
        };
        let priority = first.priority(ledger);
        let running = ledger.charged.of(&Purpose::WORK).saturating_sub(waiting(&Purpose::WORK));
        let mut short =
            (ledger.in_flight() - running + first.more).saturating_sub(ledger.ceiling(priority));
        if first.is_body() {
            let bodies = waiting(&[Purpose::Bodies]) + first.more;
            short = short.max(bodies.saturating_sub(ledger.bodies_ceiling(priority)));
        }
        let mut others = Vec::from_iter(self.waiters.iter().filter_map(|other| {
            let (theirs, on_path, _) = other.rank(ledger);
            let held = other.account.holdings().total();
            (other.ticket != first.ticket && theirs >= priority && held > 0).then_some((
                theirs,
                on_path,
                held,
                other.ticket,
            ))
        }));
        // The shortage may lie with bodies that do not wait here. Light paths are not failed for those.
        if others.iter().map(|(_, _, held, _)| held).sum::<usize>() < short {
            others.retain(|(theirs, on_path, ..)| {
                *theirs > Priority::Small || *on_path > LIGHT_PATH_BYTES
            });
        }
        others.sort_unstable();
        let mut victims = Vec::new();
        while short > 0
            && let Some((_, _, held, ticket)) = others.pop()
        {
            victims.push(ticket);
            short = short.saturating_sub(held);
        }
        victims
    }

    pub fn add_idle(&mut self, account: u64, evict: Evict) {
        self.idle.insert(account, (Instant::now(), evict));
    }

    /// Takes out the requests whose clients have stalled, if anything waits for their memory.
    pub fn stalled(&mut self, ledger: &Ledger) -> Vec<Evict> {
        let patience = match self.waiters.iter().map(|waiter| waiter.priority(ledger)).min() {
            Some(Priority::Reserved | Priority::Small) => STALLED_FOR_SMALL,
            Some(Priority::Loading | Priority::Large) => STALLED_FOR_LARGE,
            Some(Priority::Shadow) | None => return Vec::new(),
        };
        let stalled = self.idle.extract_if(.., |_, (since, _)| since.elapsed() >= patience);
        stalled.map(|(_, (_, evict))| evict).collect()
    }
}
