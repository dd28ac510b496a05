//! The watches and RBAC rules that grants come to.

use std::collections::BTreeSet;

use wadmit_core::config::LookupGrant;

use crate::kube::Scope;

/// The scopes that one resource's grants come to, without any that lies inside another.
pub(super) fn scopes<'a>(grants: impl Iterator<Item = &'a LookupGrant>) -> Vec<Scope> {
    let each = |list: &[String]| match list {
        [] => vec![None],
        _ => list.iter().cloned().map(Some).collect(),
    };
    let mut all = BTreeSet::new();
    for grant in grants {
        for namespace in each(&grant.namespaces) {
            let names = each(&grant.names).into_iter();
            all.extend(names.map(|name| Scope { namespace: namespace.clone(), name }));
        }
    }
    let inside =
        |a: &Scope, b: &Scope| a != b && b.holds(a.namespace.as_deref(), a.name.as_deref());
    all.iter().filter(|a| !all.iter().any(|b| inside(a, b))).cloned().collect()
}
