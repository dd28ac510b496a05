//! The watches and RBAC rules that grants come to.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use wadmit_core::{
    config::LookupGrant,
    lookup::{CacheSpec, QueryError},
};

use crate::kube::Scope;

/// The scopes that one resource's grants come to, without any that lies inside another.
pub(super) fn scopes<'a>(grants: impl Iterator<Item = &'a LookupGrant>) -> Vec<Scope> {
    let all: BTreeSet<_> = grants.flat_map(scopes_of).collect();
    all.iter().filter(|scope| !around(scope).any(|wider| all.contains(&wider))).cloned().collect()
}

/// The caches that one resource's grants come to, those with the most fields first. An object
/// that several grants reach has the fields of them all.
pub(super) fn caches(grants: &[&LookupGrant]) -> Result<Vec<(Scope, CacheSpec)>, QueryError> {
    let mut granted: BTreeMap<Scope, Vec<&LookupGrant>> = BTreeMap::new();
    for &grant in grants {
        scopes_of(grant).for_each(|scope| granted.entry(scope).or_default().push(grant));
    }
    // A whole namespace and a name in all namespaces meet in one object.
    let namespaces = granted.keys().filter(|scope| scope.name.is_none());
    let meetings = namespaces.flat_map(|Scope { namespace, .. }| {
        let names = granted.keys().filter(|scope| scope.namespace.is_none());
        names.map(|Scope { name, .. }| Scope { namespace: namespace.clone(), name: name.clone() })
    });
    let mut specs = BTreeMap::new();
    for scope in granted.keys().cloned().chain(meetings) {
        let holding = around(&scope).chain([scope.clone()]).filter_map(|each| granted.get(&each));
        let spec = CacheSpec::of(&Vec::from_iter(holding.flatten().copied()))?;
        specs.insert(scope, spec);
    }
    let mut caches = Vec::from_iter(specs.clone());
    caches.retain(|(scope, spec)| !around(scope).any(|wider| specs.get(&wider) == Some(spec)));
    caches.sort_by_key(|(_, spec)| Reverse(spec.breadth()));
    Ok(caches)
}

fn scopes_of(grant: &LookupGrant) -> impl Iterator<Item = Scope> {
    let each = |list: &[String]| match list {
        [] => vec![None],
        _ => list.iter().cloned().map(Some).collect(),
    };
    each(&grant.namespaces).into_iter().flat_map(move |namespace| {
        let names = each(&grant.names).into_iter();
        names.map(move |name| Scope { namespace: namespace.clone(), name })
    })
}

/// The other scopes that hold all of this one.
fn around(scope: &Scope) -> impl Iterator<Item = Scope> {
    let wider = [(None, None), (scope.namespace.clone(), None), (None, scope.name.clone())];
    let wider = wider.into_iter().map(|(namespace, name)| Scope { namespace, name });
    wider.filter(move |wider| wider != scope)
}
