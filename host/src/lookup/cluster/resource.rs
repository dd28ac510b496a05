//! One resource of the cluster: what it is, and the calls for what no cache can answer.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use arc_swap::ArcSwapOption;
use serde_json::value::RawValue;
use tokio::sync::Semaphore;
use wadmit_core::{
    kinds::{KindInfo, ResourceName},
    lookup::{CacheSpec, Filter, LookupError, LookupResult, Miss, Object, check_size},
    selector::Selector,
};

use crate::{
    kube::{ApiError, Collection, Reader, Scope, in_time},
    lookup::single_flight::{Bounds, FetchError, Fetched, SingleFlight},
};

const BOUNDS: Bounds = Bounds { rate: 50.0, running: 32, remembered_bytes: 8 << 20 };
const CALL_TIME: Duration = Duration::from_secs(10);
/// Long enough to serve the pods of one rollout or one drained node from one call.
const KEEP: Duration = Duration::from_secs(2);
/// Walking all nodes is the dearest call there is, and a cluster's platforms seldom change.
const KEEP_PLATFORMS: Duration = Duration::from_secs(30);
/// Each holds a page in memory.
const LISTS_AT_ONCE: usize = 2;

type Discovered = Result<Option<Arc<KindInfo>>, ApiError>;

pub(in crate::lookup) struct ClusterResource {
    reader: Reader,
    pub(super) name: ResourceName,
    kind: ArcSwapOption<KindInfo>,
    discovery: SingleFlight<(), Discovered>,
    calls: SingleFlight<Call, LookupResult<Arc<[Arc<Object>]>>>,
    lists: Semaphore,
}

/// Plugins share results, so the caller must have held the scope against its grants.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::lookup) struct Call {
    pub scope: Scope,
    /// `None` for the preferred one.
    pub version: Option<String>,
    /// So that no result is shared with a grant of other fields.
    pub spec: Arc<CacheSpec>,
    pub selection: Selection,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::lookup) enum Selection {
    Named,
    All(Filter),
    OnePerPlatform(Selector),
}

impl Call {
    pub fn get(
        namespace: Option<&str>,
        name: &str,
        version: Option<&str>,
        spec: &Arc<CacheSpec>,
    ) -> Self {
        let scope = Scope { namespace: namespace.map(Into::into), name: Some(name.into()) };
        Self {
            scope,
            version: version.map(Into::into),
            spec: spec.clone(),
            selection: Selection::Named,
        }
    }
}

impl ClusterResource {
    pub(super) fn new(reader: Reader, name: ResourceName) -> Self {
        let (discovery, calls) = (SingleFlight::new(BOUNDS), SingleFlight::new(BOUNDS));
        let lists = Semaphore::new(LISTS_AT_ONCE);
        Self { reader, name, kind: ArcSwapOption::empty(), discovery, calls, lists }
    }

    pub fn known_kind(&self) -> Option<Arc<KindInfo>> {
        self.kind.load_full()
    }

    /// Asks the cluster what this resource is now; `None` if it is not installed.
    pub async fn discover(self: &Arc<Self>, until: Instant) -> Discovered {
        let this = self.clone();
        let call = || async move {
            let found = in_time(CALL_TIME, this.reader.discover(&this.name)).await;
            let value = found.map(|kind| kind.map(Arc::new));
            if let Ok(kind) = &value {
                this.kind.store(kind.clone());
            }
            Fetched { value, keep: KEEP / 2, grace: Duration::ZERO, bytes: 0 }
        };
        self.discovery.get((), until, call).await.unwrap_or_else(|_| Err(ApiError::timeout()))
    }

    pub async fn call(
        self: &Arc<Self>,
        call: Call,
        until: Instant,
    ) -> Result<LookupResult<Arc<[Arc<Object>]>>, FetchError> {
        let this = self.clone();
        let key = call.clone();
        let run = || async move {
            let value = in_time(CALL_TIME, this.fetch(&call)).await;
            let bytes = value.iter().flatten().map(|object| object.bytes()).sum();
            let platforms = matches!(call.selection, Selection::OnePerPlatform(_)) && value.is_ok();
            let keep = if platforms { KEEP_PLATFORMS } else { KEEP };
            Fetched { value: value.map(Arc::from), keep, grace: Duration::ZERO, bytes }
        };
        self.calls.get(key, until, run).await
    }

    async fn fetch(self: &Arc<Self>, call: &Call) -> LookupResult<Vec<Arc<Object>>> {
        let kind = match self.known_kind() {
            None => self.discover(Instant::now() + CALL_TIME).await?,
            known => known,
        };
        let Some(kind) = kind else { return Ok(Vec::new()) };
        let mut collection = self.collection(&kind, &call.scope);
        collection.api_version = call.version.as_deref().unwrap_or(collection.api_version);

        let object =
            |json: &RawValue| object(json, collection.api_version, &kind, &call.spec).map(Arc::new);
        let labels = match &call.selection {
            Selection::Named => {
                return collection.get().await?.iter().map(|json| Ok(object(json)?)).collect();
            }
            Selection::All(Filter { labels, .. }) | Selection::OnePerPlatform(labels) => labels,
        };
        let turn = self.lists.acquire().await;
        let _turn = turn.map_err(|closed| Miss::Unavailable.because(closed.to_string()))?;
        let (mut objects, mut bytes) = (Vec::<Arc<Object>>::new(), 0);
        let collect = |json: &RawValue| {
            let object = object(json)?;
            let wanted = match &call.selection {
                // The server selects by only a few fields of each kind.
                Selection::All(filter) => filter.apply(object)?,
                _ => {
                    Some(object).filter(|new| objects.iter().all(|it| it.platform != new.platform))
                }
            };
            if let Some(object) = wanted {
                bytes += object.json.len();
                objects.push(object);
            }
            check_size(bytes)
        };
        collection.list(labels, collect).await?;
        Ok(objects)
    }

    pub(super) fn collection<'a>(&'a self, kind: &'a KindInfo, scope: &'a Scope) -> Collection<'a> {
        let (reader, plural, api_version) =
            (&self.reader, &self.name.plural, &kind.api_versions[0]);
        Collection { reader, plural, api_version, scope }
    }

    /// A watch has newer word of this object than any remembered call.
    pub(super) fn forget(&self, object: &Object, spec: &Arc<CacheSpec>) {
        let namespace = Some(&*object.namespace).filter(|namespace| !namespace.is_empty());
        self.calls.forget(&Call::get(namespace, &object.name, None, spec));
    }

    pub fn calls(&self) -> u64 {
        self.calls.started()
    }
}

pub(super) fn object(
    json: &RawValue,
    version: &str,
    kind: &KindInfo,
    spec: &CacheSpec,
) -> Result<Object, ApiError> {
    spec.object(json.get(), version, &kind.kind).ok_or(ApiError::Malformed)
}

impl From<ApiError> for LookupError {
    fn from(error: ApiError) -> Self {
        let miss =
            if matches!(error, ApiError::TooLarge(_)) { Miss::TooLarge } else { Miss::Unavailable };
        miss.because(error.to_string())
    }
}
