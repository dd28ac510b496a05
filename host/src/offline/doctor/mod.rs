//! Finds the ways in which anyone's webhook configurations can take a cluster down.
//!
//! It plays the requests that a cluster cannot do without against each webhook's rules, selectors
//! and conditions, and checks that the API server could reach the webhook at all.

mod ca_source;
mod critical_requests;
mod cycles;
mod entry;
mod finding;
mod lockouts;
mod own_requests;
mod reachability;
mod report;
mod scenario;
mod snapshot;

use wadmit_core::matching::timeouts;

use self::{
    entry::WebhookId,
    finding::{Finding, Severity},
};
pub use self::{report::Report, snapshot::Snapshot};

pub fn diagnose(snapshot: &Snapshot, now: jiff::Timestamp) -> Report {
    let mut report = Report::of(snapshot.hooks.len());
    let dependencies = cycles::Dependencies::of(snapshot);
    for hook in &snapshot.hooks {
        if hook.rules().is_empty() {
            report.add(&hook.id, Finding::not_judged("it has no rules yet"));
            continue;
        }
        let findings = lockouts::check(hook, snapshot)
            .into_iter()
            .chain(dependencies.cycle(hook, snapshot))
            .chain(reachability::ca_bundle(hook, snapshot, now))
            .chain(reachability::endpoints(hook, snapshot));
        findings.for_each(|finding| report.add(&hook.id, finding));
    }
    // `wadmit manifests` prints both kinds of configuration, though a config may need only one.
    let has_twin = |id: &&WebhookId| {
        let is_ours =
            |it: &WebhookId| it.name.as_ref().is_some_and(|name| name.ends_with(".wadmit.dev"));
        snapshot.hooks.iter().any(|it| it.id.configuration == id.configuration && is_ours(&it.id))
    };
    for id in snapshot.empty_configurations.iter().filter(|id| !has_twin(id)) {
        report.add(id, Finding::not_judged("it has no webhooks yet"));
    }
    let ignored = Vec::from_iter(snapshot.hooks.iter().filter(|hook| !hook.fails_closed));
    let waited = Vec::from_iter(ignored.iter().map(|hook| hook.waited()));
    for timeouts::Overrun { first, fact, fix } in timeouts::overruns(&waited) {
        let (severity, check, outage) = (Severity::Note, "timeouts-add-up", timeouts::OUTAGE);
        report.add(&ignored[first].id, Finding { severity, check, facts: vec![fact], outage, fix });
    }
    report
}
