//! One plugin's view: each query is held against its grants, then answered.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use wadmit_core::{
    digest::sha256,
    kinds::{ResourceName, group_of},
    lookup::{Answer, LookupError, LookupResult, Query, ResourceRef, check_size, not_granted},
};
use wadmit_memory::{Account, Charge, Purpose};

use super::{
    access_reviews::GrantedReviews,
    granted::GrantedResource,
    images::{self, GrantedRegistry},
    status::GrantStatus,
    watched::{Origin, WatchedResource},
};

/// Long enough to list the largest cache from a busy API server.
const SETTLE_TIME: Duration = Duration::from_secs(60);

pub struct Access {
    pub(super) resources: Vec<GrantedResource>,
    pub(super) registries: Vec<Arc<GrantedRegistry>>,
    pub(super) reviews: GrantedReviews,
}

impl Access {
    /// Answers `unavailable` rather than wait on a server past `until`. What is cached is answered
    /// at any time, and only a long list yields. Safe to drop.
    pub async fn answer_for(&self, account: &Account, query: &[u8], until: Instant) -> Answer {
        let found = self.find(query, until, &mut account.charge(Purpose::Guests)).await;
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

    pub fn resource_names(&self) -> Vec<String> {
        self.resources.iter().map(|granted| granted.name.to_string()).collect()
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

    async fn find(
        &self,
        query: &[u8],
        until: Instant,
        memory: &mut Charge,
    ) -> LookupResult<Arc<str>> {
        match Query::parse(query)? {
            Query::Get { of, namespace, name, filter } => {
                let granted = self.resolve(&of, until).await?;
                granted.get(&of, namespace.as_deref(), &name, &filter, until).await
            }
            Query::List { of, namespace, filter } => {
                self.resolve(&of, until)
                    .await?
                    .list(&of, namespace.as_deref(), filter, until, memory)
                    .await
            }
            Query::Platforms(nodes) => self.by_name("nodes")?.platforms(&nodes, until).await,
            Query::Image { reference, wanted } => {
                Box::pin(images::answer(&self.registries, &reference, wanted, until)).await
            }
            Query::Signatures { reference, wanted } => {
                let (registry, reference) = images::locate(&self.registries, &reference)?;
                Box::pin(registry.signatures(reference, wanted, sha256(query), until)).await
            }
            Query::AccessReview { review, fresh } => {
                Box::pin(self.reviews.answer(*review, fresh, until)).await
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
