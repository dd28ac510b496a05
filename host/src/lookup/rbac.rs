//! The least that the host must be allowed, to answer a config's lookups.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::rbac::v1::PolicyRule;
use wadmit_core::{
    config::{LookupGrant, ModuleSource, Plugin, SecretName, Team},
    kinds::ResourceName,
};

use super::scopes::scopes;

/// The rules for a ClusterRole under `None`, and for a Role under its namespace.
///
/// A team's come from its ceiling, so that no change to its files needs a change of roles.
///
/// A watch for one name selects by `metadata.name`, which is what lets `resourceNames` allow it.
pub fn rbac_rules<'a>(
    plugins: impl IntoIterator<Item = &'a Plugin>,
    teams: &'a [Team],
    sources: &[ModuleSource],
    own_namespace: &str,
) -> BTreeMap<Option<String>, Vec<PolicyRule>> {
    let mut grants: BTreeMap<ResourceName, Vec<LookupGrant>> = BTreeMap::new();
    let mut add =
        |grant: LookupGrant| grants.entry(ResourceName::of(&grant)).or_default().push(grant);
    let to_read = |secret: &SecretName| LookupGrant {
        resource: "secrets".into(),
        namespaces: vec![secret.namespace.as_deref().unwrap_or(own_namespace).into()],
        names: vec![secret.name.clone()],
        ..LookupGrant::default()
    };
    sources.iter().filter_map(|source| source.auth_secret.as_ref()).map(to_read).for_each(&mut add);
    // Any team may write an override with a `namespaceSelector`.
    let ceilings = teams.iter().map(|team| (&team.lookups, &team.registries, true));
    let plugins =
        plugins.into_iter().map(|it| (&it.lookups, &it.registries, it.selects_namespaces()));
    for (lookups, registries, selects_namespaces) in plugins.chain(ceilings) {
        let secrets = registries.iter().filter_map(|grant| grant.auth_secret.as_ref());
        let labels = selects_namespaces.then(LookupGrant::namespace_labels);
        lookups.iter().cloned().chain(secrets.map(to_read)).chain(labels).for_each(&mut add);
    }

    let mut roles: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (resource, grants) in grants {
        let mut names: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        let mut verbs = &["get", "list", "watch"][..];
        if grants[0].is_access_reviews() {
            // A review lies in no namespace, whichever it asks about.
            (names, verbs) = ([(None, BTreeSet::new())].into(), &["create"]);
        } else {
            for scope in scopes(grants.iter()) {
                names.entry(scope.namespace).or_default().extend(scope.name);
            }
        }
        for (namespace, names) in names {
            roles.entry(namespace).or_default().push(PolicyRule {
                api_groups: Some(vec![resource.group.clone()]),
                resources: Some(vec![resource.plural.clone()]),
                resource_names: (!names.is_empty()).then(|| names.into_iter().collect()),
                verbs: verbs.iter().map(|&verb| verb.into()).collect(),
                non_resource_urls: None,
            });
        }
    }
    roles
}
