//! Fail-closed webhooks that each spare their own pods, but not one another's.

use k8s_openapi::api::admissionregistration::v1::ServiceReference;
use wadmit_core::matching::Match;

use super::{
    entry::WebhookEntry,
    finding::{Finding, Severity},
    lockouts::leave_out,
    own_requests::Backend,
    snapshot::Snapshot,
};

/// Pairs of Services, where the second's pods cannot start until the first is up.
pub(super) struct Dependencies<'a>(Vec<[&'a ServiceReference; 2]>);

impl<'a> Dependencies<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let pairs = |hook: &'a WebhookEntry| {
            let blocked = blocked_by(hook, snapshot).into_iter();
            blocked.filter_map(|other| Some([hook.service.as_ref()?, other]))
        };
        Self(snapshot.hooks.iter().flat_map(pairs).collect())
    }

    pub fn cycle(&self, hook: &WebhookEntry, snapshot: &Snapshot) -> Option<Finding> {
        let own = hook.service.as_ref()?;
        let mut others = blocked_by(hook, snapshot);
        others.retain(|other| self.is_needed_by(other, own));
        let fact = |other: &&ServiceReference| {
            let ServiceReference { namespace, name, .. } = other;
            format!("it is called for the pods of {namespace}/{name}, which its own pods wait for")
        };
        let namespaces: Vec<_> = others.iter().map(|other| other.namespace.as_str()).collect();
        (!others.is_empty()).then(|| Finding {
            severity: Severity::Danger,
            check: "mutual-dependency",
            facts: others.iter().map(fact).collect(),
            outage: "once all are down together, as after a scale from zero, none can start",
            fix: leave_out(&namespaces.join(", ")),
        })
    }

    fn is_needed_by(&self, first: &ServiceReference, last: &ServiceReference) -> bool {
        let (mut reached, mut unused) = (vec![first], self.0.clone());
        while let Some(service) = reached.pop() {
            if same(service, last) {
                return true;
            }
            let next = unused.extract_if(.., |[blocker, _]| same(blocker, service));
            reached.extend(next.map(|[_, blocked]| blocked));
        }
        false
    }
}

/// The Services of other fail-closed webhooks whose pods this one must admit.
fn blocked_by<'a>(hook: &WebhookEntry, snapshot: &'a Snapshot) -> Vec<&'a ServiceReference> {
    let Some(own) = hook.service.as_ref().filter(|_| hook.fails_closed) else { return Vec::new() };
    let closed = snapshot.hooks.iter().filter(|other| other.fails_closed);
    let mut others: Vec<_> = closed.filter_map(|hook| hook.service.as_ref()).collect();
    others.sort_by_key(|other| (&other.namespace, &other.name));
    others.dedup_by(|a, b| same(a, b));
    others.retain(|other| {
        let mut needs = Backend::of(other, snapshot).startup().into_iter();
        // No project labels its namespace to opt out of another's webhook.
        !same(own, other)
            && needs.any(|(_, it)| hook.matches(&it.in_plain_namespace()) == Match::Yes)
    });
    others
}

fn same(a: &ServiceReference, b: &ServiceReference) -> bool {
    a.namespace == b.namespace && a.name == b.name
}
