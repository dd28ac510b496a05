//! The last line of `wadmit run`.

use std::fmt;

use super::evaluation::Evaluation;
use crate::{cli::terminal::count, offline::AdmissionTrace};

#[derive(Default)]
pub struct Totals {
    changed: usize,
    unchanged: usize,
    refused: usize,
    unmatched: usize,
    pods_changed: usize,
    pods_refused: usize,
    failures: usize,
    warned: usize,
    /// The objects whose results are the baseline's, which the other counts leave out.
    pub as_in_baseline: usize,
}

impl Totals {
    pub fn add(&mut self, evaluation: &Evaluation) {
        let Evaluation { own, descendants } = evaluation;
        self.failures += evaluation.failures();
        self.warned += usize::from(evaluation.is_warned_of());
        if evaluation.has_refused_pods() {
            self.pods_refused += 1;
        } else if descendants.iter().any(AdmissionTrace::is_changed) {
            self.pods_changed += 1;
        }
        *match evaluation.traces().flat_map(AdmissionTrace::calls).next() {
            None => &mut self.unmatched,
            _ if own.is_refused() => &mut self.refused,
            _ if own.is_changed() => &mut self.changed,
            _ => &mut self.unchanged,
        } += 1;
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            (self.changed, "changed"),
            (self.unchanged, "unchanged"),
            (self.refused, "denied"),
            (self.unmatched, "matched no webhook"),
            (self.as_in_baseline, "as in the baseline"),
        ];
        let all = count(parts.iter().map(|(n, _)| n).sum(), "object");
        let parts = parts.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!("{n} {what}"));
        write!(f, "{all}: {}", Vec::from_iter(parts).join(", "))?;
        for (workloads, what) in [(self.pods_changed, "changed"), (self.pods_refused, "denied")] {
            if workloads > 0 {
                write!(f, "; the pods of {} would be {what}", count(workloads, "workload"))?;
            }
        }
        if self.warned > 0 {
            write!(f, "; {} warned of", self.warned)?;
        }
        if self.failures > 0 {
            write!(f, "; {}", count(self.failures, "plugin failure"))?;
        }
        Ok(())
    }
}
