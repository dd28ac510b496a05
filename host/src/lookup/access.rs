//! One plugin's view: each query is held against its grants, then answered.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use wadmit_core::{
    kinds::{KindInfo, ResourceName, group_of},
    lookup::{
        Answer, Filter, LookupError, LookupResult, Miss, Query, ResourceRef, check_size, malformed,
    },
    selector::Selector,
};

use super::{
    images::{self, GrantedRegistry},
    status::GrantStatus,
    watched::{Origin, WatchedResource},
};

/// Long enough to list the largest cache from a busy API server.
const SETTLE_TIME: Duration = Duration::from_secs(60);

pub struct Access {
    pub(super) resources: Vec<GrantedResource>,
    pub(super) registries: Vec<Arc<GrantedRegistry>>,
    pub(super) timeout: Duration,
}

/// All that a plugin may read of one resource.
pub(super) struct GrantedResource {
    pub name: ResourceName,
    /// Never empty.
    pub watched: Vec<Arc<WatchedResource>>,
}

impl Access {
    /// Waits on a server for at most half of the plugin's timeout.
    pub async fn answer(&self, query: &[u8]) -> Answer {
        self.answer_by(query, Instant::now() + self.timeout / 2).await
    }

    /// Answers `unavailable` rather than wait on a server past `until`. What is cached is answered
    /// at any time, and only a long list yields. Safe to drop.
    pub async fn answer_by(&self, query: &[u8], until: Instant) -> Answer {
        let found = self.find(query, until).await;
        match found.and_then(|json| check_size(json.len()).map(|()| json)) {
            Ok(json) => Answer::Found(json),
            Err(LookupError { miss, message }) => Answer::Error(miss, message),
        }
    }

    /// Waits, for a bounded time, until each cache is filled or has failed to fill.
    pub async fn settled(&self) {
        let until = tokio::time::Instant::now() + SETTLE_TIME;
        for each in self.all_watched() {
            // One that is still starting says so in its answers and its status.
            let _ = tokio::time::timeout_at(until, each.cache.settled()).await;
        }
    }

    pub fn status(&self) -> Vec<GrantStatus> {
        let registries = self.registries.iter().map(|registry| registry.status());
        self.caches().chain(registries).collect()
    }

    /// The same without the registries.
    pub fn caches(&self) -> impl Iterator<Item = GrantStatus> {
        self.all_watched().map(|each| each.status())
    }

    fn all_watched(&self) -> impl Iterator<Item = &Arc<WatchedResource>> {
        let secrets = self.registries.iter().filter_map(|registry| registry.secret.as_ref());
        self.resources.iter().flat_map(|granted| &granted.watched).chain(secrets)
    }

    async fn find(&self, query: &[u8], until: Instant) -> LookupResult<Arc<str>> {
        match Query::parse(query)? {
            Query::Get { of, namespace, name } => {
                self.resolve(&of, until).await?.get(&of, namespace.as_deref(), &name, until).await
            }
            Query::List { of, namespace, filter } => {
                self.resolve(&of, until)
                    .await?
                    .list(&of, namespace.as_deref(), &filter, until)
                    .await
            }
            Query::Platforms(nodes) => self.by_name("nodes")?.platforms(&nodes, until).await,
            Query::Image { reference, manifest } => {
                Box::pin(images::answer(&self.registries, &reference, manifest, until)).await
            }
        }
    }

    pub(super) fn by_name(&self, resource: &str) -> LookupResult<&GrantedResource> {
        let granted = self.resources.iter().find(|granted| granted.name.is(resource));
        granted.ok_or_else(|| not_granted(resource))
    }

    /// Goes by the likely plural only for a resource whose kind is not known.
    pub(super) fn by_kind(&self, api_version: &str, kind: &str) -> LookupResult<&GrantedResource> {
        let guess = ResourceName::guess(api_version, kind);
        let granted = self.resources.iter().find(|granted| match granted.watched[0].known_kind() {
            Some(known) => granted.name.group == guess.group && known.kind == kind,
            None => granted.name == guess,
        });
        granted.ok_or_else(|| not_granted(&guess.to_string()))
    }

    async fn resolve(
        &self,
        target: &ResourceRef<'_>,
        until: Instant,
    ) -> LookupResult<&GrantedResource> {
        let (api_version, kind) = match target {
            ResourceRef::Resource(resource) => return self.by_name(resource),
            ResourceRef::Kind { api_version, kind } => (api_version, kind),
        };
        if let Ok(granted) = self.by_kind(api_version, kind) {
            return Ok(granted);
        }
        // A grant with an unusual plural may yet turn out to be for this kind.
        for granted in self.resources.iter().filter(|each| each.name.group == group_of(api_version))
        {
            if matches!(granted.watched[0].origin, Origin::Cluster { .. }) {
                granted.watched[0].kind(until).await?;
            }
        }
        self.by_kind(api_version, kind)
    }
}

impl GrantedResource {
    async fn get(
        &self,
        target: &ResourceRef<'_>,
        namespace: Option<&str>,
        name: &str,
        until: Instant,
    ) -> LookupResult<Arc<str>> {
        let holding = |namespace| {
            let each = self.watched.iter().find(|each| each.scope.holds(namespace, Some(name)));
            each.ok_or_else(|| not_granted(&self.describe(namespace, name)))
        };
        let Some(kind) = holding(namespace)?.kind(until).await? else {
            return Err(Miss::NotFound.because(format!("there are no {}", self.name)));
        };
        let namespace = namespace.filter(|_| kind.namespaced);
        if kind.namespaced && namespace.is_none() {
            return Err(malformed(format!("{} need a namespace", self.name)));
        }
        let version = self.other_version(target, &kind);
        match holding(namespace)?.get(namespace, name, version, until).await? {
            Some(object) => Ok(object.json.clone()),
            None => Err(Miss::NotFound.because(self.describe(namespace, name) + " not found")),
        }
    }

    async fn list(
        &self,
        target: &ResourceRef<'_>,
        namespace: Option<&str>,
        filter: &Filter,
        until: Instant,
    ) -> LookupResult<Arc<str>> {
        let Some(kind) = self.reaching(namespace, true)?[0].kind(until).await? else {
            return Ok("[]".into());
        };
        let namespace = namespace.filter(|_| kind.namespaced);
        let version = self.other_version(target, &kind);
        let mut objects = Vec::new();
        for each in self.reaching(namespace, kind.namespaced)? {
            objects.extend(each.list(namespace, filter, version, until).await?);
        }
        // Scopes can overlap: one name in all namespaces, and all names in one.
        objects.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
        objects.dedup_by(|a, b| (&a.namespace, &a.name) == (&b.namespace, &b.name));
        let items: Vec<&str> = objects.iter().map(|object| &*object.json).collect();
        check_size(items.iter().map(|item| item.len()).sum())?;
        Ok(format!("[{}]", items.join(",")).into())
    }

    async fn platforms(&self, nodes: &Selector, until: Instant) -> LookupResult<Arc<str>> {
        let mut platforms = BTreeSet::new();
        for each in self.reaching(None, false)? {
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
        let watched = self.watched.iter().filter(|each| match each.scope.namespace.as_deref() {
            None => true,
            Some(ours) => namespaced && namespace.is_none_or(|theirs| theirs == ours),
        });
        let watched: Vec<_> = watched.map(|each| &**each).collect();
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

fn not_granted(what: &str) -> LookupError {
    Miss::NotGranted.because(format!("this plugin's lookups do not grant {what}"))
}
