//! The thread that measures what nothing charges for, and keeps the queue moving.

use std::{io, thread, time::Duration};

use crate::{
    allocator,
    budget::{Budget, State},
    ledger,
};

const BUSY_PERIOD: Duration = Duration::from_millis(20);
const IDLE_PERIOD: Duration = Duration::from_secs(1);

/// A process's resident memory, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Resident {
    /// The program and its libraries.
    pub files: usize,
    /// All the rest, with the kernel's page tables.
    pub data: usize,
}

impl Resident {
    /// From the text of `/proc/self/status`.
    pub fn parse(status: &str) -> Option<Self> {
        let bytes = |name| {
            let value = status.lines().find_map(|line| line.strip_prefix(name))?;
            Some(value.trim().strip_suffix(" kB")?.parse::<usize>().ok()? << 10)
        };
        let (all, files) = (bytes("VmRSS:")?, bytes("RssFile:").unwrap_or(0));
        Some(Self { files, data: all.saturating_sub(files) + bytes("VmPTE:").unwrap_or(0) })
    }

    fn read() -> Option<Self> {
        Self::parse(&std::fs::read_to_string("/proc/self/status").ok()?)
    }
}

pub(crate) struct Monitor {
    budget: &'static Budget,
    /// The uncharged data when little was last in flight. Under load, charges that are not spent yet
    /// would hide it.
    quiet: usize,
    /// The least uncharged data since the allocator was last trimmed.
    trimmed: usize,
    /// Whether `quiet` is from the last measurement.
    was_quiet: bool,
}

pub(crate) fn start(budget: &'static Budget) -> io::Result<()> {
    let mut monitor = Monitor::new(budget);
    let run = move || {
        loop {
            monitor.check(Resident::read);
            thread::sleep(BUSY_PERIOD);
            monitor.wait_while_idle(IDLE_PERIOD);
        }
    };
    thread::Builder::new().name("wadmit-memory".into()).spawn(run).map(drop)
}

impl Monitor {
    pub fn new(budget: &'static Budget) -> Self {
        Self { budget, quiet: 0, trimmed: 0, was_quiet: true }
    }

    /// Returns once the budget is busy or a charge has to wait, or after `longest`. It does not wait
    /// until a pause has been measured, or else only the bursts would ever be.
    pub fn wait_while_idle(&self, longest: Duration) {
        {
            let State { ledger, queue } = &mut *self.budget.state.lock();
            if !self.was_quiet || ledger.is_busy() || !queue.waiters.is_empty() {
                return;
            }
            ledger.idle_monitor = Some(thread::current());
        }
        thread::park_timeout(longest);
    }

    /// Without `/proc`, there are only the charges to go by.
    pub fn check(&mut self, measure: impl Fn() -> Option<Resident>) {
        let little = ledger::little(self.budget.limit());
        let mut sample = self.sample(&measure);
        if sample.uncharged > self.trimmed + little {
            allocator::trim();
            sample = self.sample(&measure);
            self.trimmed = sample.uncharged;
        }
        self.trimmed = self.trimmed.min(sample.uncharged.max(self.quiet));
        self.was_quiet = sample.in_flight <= little;
        if self.was_quiet {
            self.quiet = sample.uncharged;
        }
        let stalled = {
            let State { ledger, queue } = &mut *self.budget.state.lock();
            ledger.overhead = sample.files + sample.uncharged.max(self.quiet);
            queue.break_deadlock(ledger);
            queue.stalled(ledger)
        };
        stalled.into_iter().for_each(|evict| evict());
    }

    fn sample(&self, measure: impl Fn() -> Option<Resident>) -> Sample {
        let charged = || {
            let ledger = &self.budget.state.lock().ledger;
            (ledger.charged.total(), ledger.in_flight())
        };
        // Charges come and go while the kernel is asked.
        let (before, resident, after) = (charged(), measure(), charged());
        let (total, in_flight) = before.max(after);
        let Resident { files, data } = resident.unwrap_or(Resident { files: 0, data: 0 });
        Sample { files, uncharged: data.saturating_sub(total), in_flight }
    }
}

struct Sample {
    files: usize,
    uncharged: usize,
    in_flight: usize,
}
