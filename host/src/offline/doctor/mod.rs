//! Finds the ways in which anyone's webhook configurations can take a cluster down.
//!
//! It plays the requests that a cluster cannot do without against each webhook's rules, selectors
//! and conditions, and checks that the API server could reach the webhook at all.

mod critical_requests;
mod cycles;
mod entry;
mod finding;
mod lockouts;
mod reachability;
mod scenario;
mod snapshot;

use wadmit_core::matching::timeouts;

use self::{
    entry::WebhookEntry,
    finding::{Diagnosis, Finding},
};
pub use self::{finding::Severity, snapshot::Snapshot};

/// One diagnosis for each webhook, sound or not.
pub fn diagnose(snapshot: &Snapshot, now: jiff::Timestamp) -> Vec<Diagnosis> {
    let dependencies = cycles::Dependencies::of(snapshot);
    let diagnose = |hook: &WebhookEntry| {
        let mut findings = Vec::new();
        if !hook.rules().is_empty() {
            findings.extend(lockouts::check(hook, snapshot));
            findings.extend(dependencies.cycle(hook, snapshot));
            findings.extend(reachability::ca_bundle(hook, snapshot, now));
            findings.extend(reachability::endpoints(hook, snapshot));
        }
        findings.sort_by_key(|finding| finding.severity);
        Diagnosis { webhook: hook.title.clone(), findings }
    };
    let mut diagnoses: Vec<_> = snapshot.hooks.iter().map(diagnose).collect();
    let ignored = snapshot.hooks.iter().enumerate().filter(|(_, hook)| !hook.fails_closed);
    let (indexes, webhooks): (Vec<_>, Vec<_>) = ignored.map(|(at, it)| (at, it.waited())).unzip();
    for timeouts::Overrun { first, fact, fix } in timeouts::overruns(&webhooks) {
        let (severity, check, outage) = (Severity::Note, "timeouts-add-up", timeouts::OUTAGE);
        let finding = Finding { severity, check, facts: vec![fact], outage, fix };
        diagnoses[indexes[first]].findings.push(finding);
    }
    diagnoses
}
