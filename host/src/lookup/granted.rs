//! Answering a query from the caches that one plugin's grants of one resource come to.

use std::{collections::BTreeSet, sync::Arc, time::Instant};

use wadmit_core::{
    kinds::{KindInfo, ResourceName},
    lookup::{Filter, LookupResult, Miss, Reach, ResourceRef, check_size, malformed, not_granted},
    selector::Selector,
};
use wadmit_memory::Charge;

use super::{owners::Owners, watched::WatchedResource};

/// All that a plugin may read of one resource.
pub(super) struct GrantedResource {
    pub name: ResourceName,
    /// Never empty. Of those that hold an object, the first has the most of its fields.
    pub watched: Vec<Arc<WatchedResource>>,
    /// `None` unless the plugin is a team's.
    pub reach: Option<Reach>,
    pub owners: Option<Owners>,
}

impl GrantedResource {
    pub async fn get(
        &self,
        target: &ResourceRef<'_>,
        namespace: Option<&str>,
        name: &str,
        filter: &Filter,
        until: Instant,
    ) -> LookupResult<Arc<str>> {
        let holding = |namespace| {
            let each = self.watched.iter().find(|each| each.scope.holds(namespace, Some(name)));
            each.ok_or_else(|| not_granted(&self.describe(namespace, name)))
        };
        if let Some((owners, namespace)) = self.owners.as_ref().zip(namespace)
            && self.reach.as_ref().is_none_or(|reach| reach.holds(namespace, name))
            && let spec = &holding(Some(namespace))?.cache.spec
            && let Some(owner) = owners.get(&self.name, namespace, name, spec)
        {
            spec.check(filter)?;
            if let Some(owner) = filter.apply(Arc::new(owner))? {
                return Ok(owner.json.clone());
            }
        }
        let Some(kind) = holding(namespace)?.kind(until).await? else {
            return Err(Miss::NotFound.because(format!("there are no {}", self.name)));
        };
        let namespace = namespace.filter(|_| kind.namespaced);
        if kind.namespaced && namespace.is_none() {
            return Err(malformed(format!("{} need a namespace", self.name)));
        }
        let version = self.other_version(target, &kind);
        let watched = holding(namespace)?;
        if self.reach.as_ref().is_some_and(|it| !it.holds(namespace.unwrap_or_default(), name)) {
            return Err(not_granted(&self.describe(namespace, name)));
        }
        watched.cache.spec.check(filter)?;
        let object = watched.get(namespace, name, version, until).await?;
        match object.map(|object| filter.apply(object)).transpose()?.flatten() {
            Some(object) => Ok(object.json.clone()),
            None => Err(Miss::NotFound.because(self.describe(namespace, name) + " not found")),
        }
    }

    pub async fn list(
        &self,
        target: &ResourceRef<'_>,
        namespace: Option<&str>,
        mut filter: Filter,
        until: Instant,
        memory: &mut Charge,
    ) -> LookupResult<Arc<str>> {
        filter.reach.clone_from(&self.reach);
        let filter = &filter;
        let kind = self.reaching(namespace, true)?[0].kind(until).await?;
        let namespaced = kind.as_ref().is_none_or(|kind| kind.namespaced);
        let namespace = namespace.filter(|_| namespaced);
        if let Some((namespace, reach)) = namespace.zip(self.reach.as_ref())
            && !reach.holds(namespace, "")
        {
            return Err(not_granted(&format!("{} in {namespace}", self.name)));
        }
        let reaching = self.reaching(namespace, namespaced)?;
        reaching.iter().try_for_each(|each| each.cache.spec.check(filter))?;
        let Some(kind) = kind else { return Ok("[]".into()) };
        let version = self.other_version(target, &kind);
        let mut objects = Vec::new();
        for each in reaching {
            objects.extend(each.list(namespace, filter, version, until, memory).await?);
        }
        // Scopes can overlap: one name in all namespaces, and all names in one. The sort is stable,
        // so the copy with the most fields stays.
        objects.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
        objects.dedup_by(|a, b| (&a.namespace, &a.name) == (&b.namespace, &b.name));
        let items: Vec<&str> = objects.iter().map(|object| &*object.json).collect();
        check_size(items.iter().map(|item| item.len()).sum())?;
        Ok(format!("[{}]", items.join(",")).into())
    }

    pub async fn platforms(&self, nodes: &Selector, until: Instant) -> LookupResult<Arc<str>> {
        let mut platforms = BTreeSet::new();
        for each in self.reaching(None, false)? {
            each.cache.spec.check_platforms(nodes)?;
            platforms.extend(each.platforms(nodes, until).await?);
        }
        Ok(serde_json::to_string(&platforms).expect("strings always serialise").into())
    }

    /// The watched resources that a list in one namespace, or in all, draws on. There is at least one.
    fn reaching(
        &self,
        namespace: Option<&str>,
        namespaced: bool,
    ) -> LookupResult<Vec<&WatchedResource>> {
        let mut watched: Vec<&WatchedResource> = Vec::new();
        for each in &self.watched {
            let (ours, name) = (each.scope.namespace.as_deref(), each.scope.name.as_deref());
            let reaches =
                ours.is_none_or(|ours| namespaced && namespace.is_none_or(|theirs| theirs == ours));
            // One that adds no object must not refuse the query for the fields that it lacks.
            if reaches && !watched.iter().any(|it| it.scope.holds(ours.or(namespace), name)) {
                watched.push(each);
            }
        }
        match (watched.is_empty(), namespace) {
            (false, _) => Ok(watched),
            (true, Some(namespace)) => Err(not_granted(&format!("{} in {namespace}", self.name))),
            (true, None) => Err(not_granted(&format!("{} outside namespaces", self.name))),
        }
    }

    /// The version asked for, if the cluster serves it and the cache holds another. An owner
    /// reference can name a version that is long gone, and then the cached one will do.
    fn other_version<'a>(&self, target: &ResourceRef<'_>, kind: &'a KindInfo) -> Option<&'a str> {
        let ResourceRef::Kind { api_version, .. } = target else { return None };
        kind.api_versions[1..].iter().map(String::as_str).find(|served| served == api_version)
    }

    fn describe(&self, namespace: Option<&str>, name: &str) -> String {
        let place = namespace.map(|namespace| format!(" in {namespace}")).unwrap_or_default();
        format!("{} {name:?}{place}", self.name)
    }
}
