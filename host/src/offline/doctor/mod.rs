//! Finds the ways in which anyone's webhook configurations can take a cluster down.
//!
//! It plays the requests that a cluster cannot do without against each webhook's rules, selectors
//! and conditions, and checks that the API server could reach the webhook at all.

mod conditions;
mod cycles;
mod hook;
mod inventory;
mod lockouts;
mod probe;
mod reach;
mod vitals;

use std::fmt;

pub use inventory::Inventory;

use self::hook::Hook;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Danger,
    /// A lesser outage, or a danger that the input is not enough to confirm.
    Warning,
}

#[derive(Debug)]
pub struct Finding {
    pub severity: Severity,
    check: &'static str,
    /// What was found, one fact each.
    facts: Vec<String>,
    outage: &'static str,
    fix: String,
}

/// One webhook's findings, dangers first.
pub struct Diagnosis {
    webhook: String,
    pub findings: Vec<Finding>,
}

/// One diagnosis for each webhook, sound or not.
pub fn diagnose(inventory: &Inventory, now: jiff::Timestamp) -> Vec<Diagnosis> {
    let dependencies = cycles::Dependencies::of(inventory);
    let diagnose = |hook: &Hook| {
        let mut findings = Vec::new();
        if !hook.rules().is_empty() {
            findings.extend(lockouts::check(hook, inventory));
            findings.extend(dependencies.cycle(hook, inventory));
            findings.extend(reach::ca_bundle(hook, inventory, now));
            findings.extend(reach::endpoints(hook, inventory));
        }
        findings.sort_by_key(|finding| finding.severity);
        Diagnosis { webhook: hook.title.clone(), findings }
    };
    inventory.hooks.iter().map(diagnose).collect()
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Finding { severity, check, facts, outage, fix } in &self.findings {
            let severity = if *severity == Severity::Danger { "DANGER" } else { "warning" };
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
