//! Fail-closed webhooks that each spare their own pods, but not one another's.

use k8s_openapi::api::admissionregistration::v1::ServiceReference;

use super::{
    Finding, Severity,
    hook::{Called, Hook},
    inventory::Inventory,
    lockouts::leave_out,
    vitals,
};

/// Pairs of Services, where the second's pods cannot start until the first is up.
pub(super) struct Dependencies<'a>(Vec<[&'a ServiceReference; 2]>);

impl<'a> Dependencies<'a> {
    pub fn of(inventory: &'a Inventory) -> Self {
        let pairs = |hook: &'a Hook| {
            let blocked = blocked_by(hook, inventory).into_iter();
            blocked.filter_map(|other| Some([hook.service()?, other]))
        };
        Self(inventory.hooks.iter().flat_map(pairs).collect())
    }

    pub fn cycle(&self, hook: &Hook, inventory: &Inventory) -> Option<Finding> {
        let own = hook.service()?;
        let mut others = blocked_by(hook, inventory);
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
fn blocked_by<'a>(hook: &Hook, inventory: &'a Inventory) -> Vec<&'a ServiceReference> {
    let Some(own) = hook.service().filter(|_| hook.fails_closed()) else { return Vec::new() };
    let closed = inventory.hooks.iter().filter(|other| other.fails_closed());
    let mut others: Vec<_> = closed.filter_map(Hook::service).collect();
    others.sort_by_key(|other| (&other.namespace, &other.name));
    others.dedup_by(|a, b| same(a, b));
    others.retain(|other| {
        let mut needs = vitals::own_pods(other, inventory).into_iter();
        !same(own, other) && needs.any(|(_, probe)| hook.is_called_for(&probe) == Called::Yes)
    });
    others
}

fn same(a: &ServiceReference, b: &ServiceReference) -> bool {
    a.namespace == b.namespace && a.name == b.name
}
