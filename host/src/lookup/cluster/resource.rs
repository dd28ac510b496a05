//! One resource of the cluster: what it is, and the calls for what no cache can answer.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use arc_swap::ArcSwapOption;
use tokio::sync::Semaphore;
use wadmit_core::selector::Selector;

use super::api::{Api, Collection, Fault};
use crate::lookup::{
    answer::{Miss, Outcome, check_size},
    feed::Scope,
    flights::{Bounds, Flights, Landed, Missed},
    names::{KindInfo, ResourceName},
    object::Object,
    query::Filter,
};

const BOUNDS: Bounds = Bounds { rate: 50.0, running: 32, remembered_bytes: 8 << 20 };
const CALL_TIME: Duration = Duration::from_secs(10);
/// Long enough to serve the pods of one rollout or one drained node from one call.
const KEEP: Duration = Duration::from_secs(2);
/// Walking all nodes is the dearest call there is, and a cluster's platforms seldom change.
const KEEP_PLATFORMS: Duration = Duration::from_secs(30);
/// Each holds a page in memory.
const LISTS_AT_ONCE: usize = 2;

type Discovered = Result<Option<Arc<KindInfo>>, Fault>;

pub(in crate::lookup) struct Resource {
    api: Api,
    pub(super) name: ResourceName,
    kind: ArcSwapOption<KindInfo>,
    discovery: Flights<(), Discovered>,
    calls: Flights<Call, Outcome<Arc<[Arc<Object>]>>>,
    lists: Semaphore,
}

/// Plugins share results, so the caller must have held the scope against its grants.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::lookup) struct Call {
    pub scope: Scope,
    /// `None` for the preferred one.
    pub version: Option<String>,
    pub wanted: Wanted,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::lookup) enum Wanted {
    Named,
    All(Filter),
    OnePerPlatform(Selector),
}

impl Call {
    pub fn get(namespace: Option<&str>, name: &str, version: Option<&str>) -> Self {
        let scope = Scope { namespace: namespace.map(Into::into), name: Some(name.into()) };
        Self { scope, version: version.map(Into::into), wanted: Wanted::Named }
    }
}

impl Resource {
    pub(super) fn new(api: Api, name: ResourceName) -> Self {
        let (discovery, calls) = (Flights::new(BOUNDS), Flights::new(BOUNDS));
        let lists = Semaphore::new(LISTS_AT_ONCE);
        Self { api, name, kind: ArcSwapOption::empty(), discovery, calls, lists }
    }

    pub fn known_kind(&self) -> Option<Arc<KindInfo>> {
        self.kind.load_full()
    }

    /// Asks the cluster what this resource is now; `None` if it is not installed.
    pub async fn discover(self: &Arc<Self>, until: Instant) -> Discovered {
        let this = self.clone();
        let call = || async move {
            let found = tokio::time::timeout(CALL_TIME, this.api.discover(&this.name)).await;
            let value = found.unwrap_or_else(|_| Err(Fault::timeout())).map(|k| k.map(Arc::new));
            if let Ok(kind) = &value {
                this.kind.store(kind.clone());
            }
            Landed { value, keep: KEEP / 2, grace: Duration::ZERO, bytes: 0 }
        };
        self.discovery.get((), until, call).await.unwrap_or_else(|_| Err(Fault::timeout()))
    }

    pub async fn call(
        self: &Arc<Self>,
        call: Call,
        until: Instant,
    ) -> Result<Outcome<Arc<[Arc<Object>]>>, Missed> {
        let this = self.clone();
        let key = call.clone();
        let run = || async move {
            let found = tokio::time::timeout(CALL_TIME, this.fetch(&call)).await;
            let value = found.unwrap_or_else(|_| Err(Fault::timeout().into()));
            let bytes = value.iter().flatten().map(|object| object.bytes()).sum();
            let platforms = matches!(call.wanted, Wanted::OnePerPlatform(_)) && value.is_ok();
            let keep = if platforms { KEEP_PLATFORMS } else { KEEP };
            Landed { value: value.map(Arc::from), keep, grace: Duration::ZERO, bytes }
        };
        self.calls.get(key, until, run).await
    }

    async fn fetch(self: &Arc<Self>, call: &Call) -> Outcome<Vec<Arc<Object>>> {
        let kind = match self.known_kind() {
            None => self.discover(Instant::now() + CALL_TIME).await?,
            known => known,
        };
        let Some(kind) = kind else { return Ok(Vec::new()) };
        let mut collection = self.collection(&kind, &call.scope);
        collection.api_version = call.version.as_deref().unwrap_or(collection.api_version);

        let labels = match &call.wanted {
            Wanted::Named => return Ok(Vec::from_iter(collection.get().await?.map(Arc::new))),
            Wanted::All(Filter { labels, .. }) | Wanted::OnePerPlatform(labels) => labels,
        };
        let turn = self.lists.acquire().await;
        let _turn = turn.map_err(|closed| Miss::Unavailable.because(closed.to_string()))?;
        let (mut objects, mut bytes) = (Vec::<Arc<Object>>::new(), 0);
        let collect = |object: Object| {
            let wanted = match &call.wanted {
                // The server selects by only a few fields of each kind.
                Wanted::All(filter) => filter.fields.matches(&object),
                _ => objects.iter().all(|other| other.platform != object.platform),
            };
            if wanted {
                bytes += object.json.len();
                objects.push(Arc::new(object));
            }
            check_size(bytes)
        };
        collection.list(labels, collect).await?;
        Ok(objects)
    }

    pub(super) fn collection<'a>(&'a self, kind: &'a KindInfo, scope: &'a Scope) -> Collection<'a> {
        let (api, plural, api_version) = (&self.api, &self.name.plural, &kind.api_versions[0]);
        Collection { api, plural, api_version, kind: &kind.kind, scope }
    }

    /// A watch has newer word of this object than any remembered call.
    pub(super) fn forget(&self, object: &Object) {
        let namespace = Some(&*object.namespace).filter(|namespace| !namespace.is_empty());
        self.calls.forget(&Call::get(namespace, &object.name, None));
    }

    pub fn calls(&self) -> u64 {
        self.calls.started()
    }
}
