//! The trials in figures, and the disagreements in groups that one rule would fix.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
};

use serde_json::Value;

use super::trial::{Outcome, Trial};

const ROWS: [(Outcome, &str); 14] = [
    (Outcome::Applied, "Admitted with the patch"),
    (Outcome::NoChange, "Admitted; the patch changed nothing"),
    (Outcome::RemovalsDropped, "Admitted without the patch's removals"),
    (Outcome::LeftOut, "Admitted without a change to what a controller owns"),
    (Outcome::Blanked, "Admitted; the API server omits a field that the patch set to zero"),
    (Outcome::Cleared, "Admitted; a new value made the API server clear a field"),
    (Outcome::Skipped, "Plugin failed; the API server refuses the patch too"),
    (Outcome::NotStrictPatch, "Plugin failed by design: the patch breaks RFC 6902"),
    (Outcome::ChangesIdentity, "Plugin failed by design: it changed the object's identity"),
    (
        Outcome::WrongType,
        "Plugin failed by design: a wrong type, which the API server drops or coerces",
    ),
    (Outcome::NeedsRemoval, "Plugin failed by design: the patch is invalid without its removals"),
    (Outcome::TooStrict, "**A valid patch was failed**"),
    (Outcome::Rejected, "**The request was rejected**"),
    (Outcome::Lost, "**A field was lost**"),
];

const SHOWN_CHARS: usize = 400;

pub struct Report<'a> {
    trials: &'a [Trial<'a>],
    /// The guard's reason for each failure, by the case's seed.
    reasons: HashMap<u64, String>,
}

impl<'a> Report<'a> {
    pub fn new(trials: &'a [Trial<'a>], reasons: HashMap<u64, String>) -> Self {
        Self { trials, reasons }
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.trials.iter().filter(|trial| trial.outcome == outcome).count()
    }

    /// Of the cases of those kinds whose validation the guard knows.
    pub fn rejected_share(&self) -> f64 {
        let rejected = self.of_kinds(true).filter(|trial| trial.outcome == Outcome::Rejected);
        rejected.count() as f64 / self.of_kinds(true).count() as f64
    }

    fn of_kinds(&self, covered: bool) -> impl Iterator<Item = &Trial<'a>> {
        self.trials.iter().filter(move |trial| trial.case.subject.is_covered == covered)
    }

    fn disagreements(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for trial @ Trial { case, outcome, message } in self.trials {
            let reason = match outcome {
                Outcome::TooStrict | Outcome::WrongType => {
                    self.reasons.get(&case.seed).map_or("", |it| it)
                }
                Outcome::Rejected | Outcome::Lost | Outcome::Cleared => message,
                _ => continue,
            };
            let patch: Value = serde_json::from_str(&case.patch).unwrap();
            let path = generalized(patch[0]["path"].as_str().unwrap());
            let key = (outcome, &case.subject.kind, path, generalized(reason));
            groups.entry(key).or_default().push((trial, reason));
        }
        for ((outcome, kind, path, _), group) in groups {
            let (Trial { case, .. }, reason) = group[0];
            writeln!(f, "{outcome:?}, {} times: {kind} {path}", group.len())?;
            writeln!(f, "  {}, {:?}: {:.SHOWN_CHARS$}", case.subject.name, case.route, case.patch)?;
            writeln!(f, "  {reason:.SHOWN_CHARS$}")?;
        }
        Ok(())
    }
}

/// Without quoted values, indices and other numbers.
fn generalized(text: &str) -> String {
    text.split('"').step_by(2).flat_map(str::chars).filter(|c| !c.is_ascii_digit()).collect()
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.disagreements(f)?;
        writeln!(f, "\n| Outcome | Covered kinds | Other kinds |\n|---|--:|--:|")?;
        for (outcome, text) in ROWS {
            let [covered, other] = [true, false]
                .map(|covered| self.of_kinds(covered).filter(|it| it.outcome == outcome).count());
            writeln!(f, "| {text} | {covered} | {other} |")?;
        }
        let [covered, other] = [true, false].map(|covered| self.of_kinds(covered).count());
        writeln!(f, "| All | {covered} | {other} |\n")?;
        writeln!(f, "Rejected, of the covered kinds: {:.3}%", 100.0 * self.rejected_share())
    }
}
