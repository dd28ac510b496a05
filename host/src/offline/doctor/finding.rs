//! What is wrong with a webhook, and how it is printed.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Danger,
    /// A lesser outage, or a danger that the input is not enough to confirm.
    Warning,
    /// Advice that never changes the exit status.
    Note,
}

#[derive(Debug)]
pub struct Finding {
    pub severity: Severity,
    pub(super) check: &'static str,
    /// What was found, one fact each.
    pub(super) facts: Vec<String>,
    pub(super) outage: &'static str,
    pub(super) fix: String,
}

/// One webhook's findings, dangers first.
pub struct Diagnosis {
    pub(super) webhook: String,
    pub findings: Vec<Finding>,
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Finding { severity, check, facts, outage, fix } in &self.findings {
            let severity = match severity {
                Severity::Danger => "DANGER",
                Severity::Warning => "warning",
                Severity::Note => "note",
            };
            writeln!(f, "{severity} {check}: {}", one_line(&self.webhook))?;
            for fact in facts {
                writeln!(f, "  found:  {}", one_line(fact))?;
            }
            writeln!(f, "  outage: {outage}\n  fix:    {}\n", one_line(fix))?;
        }
        Ok(())
    }
}

/// Names come from other people's files, and must not forge a line or drive the terminal.
fn one_line(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
