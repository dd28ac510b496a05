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

use self::{entry::WebhookEntry, finding::Diagnosis};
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
    snapshot.hooks.iter().map(diagnose).collect()
}
