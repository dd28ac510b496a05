//! What is wrong with a webhook.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Danger,
    /// A lesser outage, or a danger that the input is not enough to confirm.
    Warning,
    /// Advice that never changes the exit status.
    Note,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Danger => "DANGER",
            Self::Warning => "warning",
            Self::Note => "note",
        })
    }
}

#[derive(Debug)]
pub(super) struct Finding {
    pub severity: Severity,
    pub check: &'static str,
    /// What was found, one fact each.
    pub facts: Vec<String>,
    pub outage: &'static str,
    pub fix: String,
}

impl Finding {
    pub fn not_judged(fact: &str) -> Self {
        Self {
            severity: Severity::Warning,
            check: "not-judged",
            facts: vec![fact.into()],
            outage: "unknown, because the project decides what is sent to it when it runs",
            fix: "run wadmit doctor on a cluster in which the project is running".into(),
        }
    }
}
