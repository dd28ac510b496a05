//! The cluster's version and OpenAPI v3 schemas, fetched in the background. No request waits for one.
//!
//! `/openapi/v3` lists one document for each API group version, under a URL with its hash. Polling
//! that list notices a changed CRD, and any authenticated user may read it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::Context;
use parking_lot::RwLock;
use serde_json::Value;
use tokio::{
    sync::Notify,
    task::JoinSet,
    time::{Instant, sleep, timeout},
};
use wadmit_core::{
    config::{Config, WebhookType},
    json::{Document, Node},
    limits,
    schema::{self, OpenApi, Schema},
};
use wadmit_memory::{Purpose, budget};

use super::{
    reader::Reader,
    schema_cache::{GroupVersion, Kinds, SchemaCache},
    version::ServerVersion,
};

const POLL: Duration = Duration::from_secs(10);
/// However many requests name a group that does not exist, the list is read no more often.
const PAUSE: Duration = Duration::from_secs(1);
/// A schema that cannot be confirmed may be stale, and a stale one fails good patches.
const MAX_UNCONFIRMED: Duration = Duration::from_secs(60);

/// What a rule for every group warms in a server: fetching them all would cost more than it is likely to save.
const WORKLOAD_GROUPS: [&str; 3] = ["", "apps", "batch"];

/// The background task ends with the last clone.
#[derive(Clone)]
pub struct Schemas {
    shared: Arc<Shared>,
    /// Empty without a cluster.
    task: Arc<JoinSet<()>>,
}

struct Shared {
    cache: RwLock<SchemaCache>,
    version: ServerVersion,
    wake: Notify,
    /// Why the latest attempt failed.
    error: RwLock<Option<String>>,
}

impl Shared {
    fn new() -> Arc<Self> {
        let cache = RwLock::new(SchemaCache::new(within_budget(limits::SCHEMA_BYTES)));
        Arc::new(Self {
            cache,
            version: ServerVersion::default(),
            wake: Notify::new(),
            error: RwLock::default(),
        })
    }

    /// What is published now. The version is read alongside, so that it follows an upgrade.
    async fn poll(&self, reader: &Reader) -> anyhow::Result<HashMap<GroupVersion, String>> {
        tokio::join!(published(reader), self.version.refresh(reader)).0
    }
}

impl Schemas {
    /// Runs on the current Tokio runtime, and asks for nothing until a schema is wanted.
    pub fn new(client: kube::Client) -> Self {
        let shared = Shared::new();
        let mut task = JoinSet::new();
        task.spawn(keep_current(Reader(client), shared.clone()));
        Self { shared, task: Arc::new(task) }
    }

    /// Without a cluster: the schemas of the CustomResourceDefinitions among `objects`.
    pub fn defined_by<'a>(objects: impl IntoIterator<Item = &'a Value>) -> Self {
        let definitions = objects.into_iter().filter(|it| it["kind"] == "CustomResourceDefinition");
        let mut groups = HashMap::<_, Kinds>::new();
        for definition in definitions.filter_map(|it| Document::parse(it.to_string()).ok()) {
            for ([group, version, kind], schema) in schema::defined_by(definition.root()) {
                let kinds = groups.entry(GroupVersion { group, version }).or_default();
                kinds.insert(kind, Arc::new(schema));
            }
        }
        let shared = Shared::new();
        for (name, kinds) in groups {
            keep(&shared.cache, &name, String::new(), kinds);
        }
        Self { shared, task: Arc::default() }
    }

    /// For a command whose result should not depend on timing: waits for one attempt to fetch the
    /// schemas of what `config` can patch.
    pub async fn loaded(client: kube::Client, config: &Config) -> Self {
        let schemas = Self::new(client.clone());
        let reader = Reader(client);
        let cache = &schemas.shared.cache;
        cache.write().warm(patchable(config, &["*"]));
        let attempt = async { refresh(&reader, cache, &schemas.shared.poll(&reader).await?).await };
        // The background task tries again, and logs what is wrong.
        _ = timeout(POLL, attempt).await;
        schemas
    }

    /// `None` if the cluster has none or it is not here yet. A miss starts a background fetch.
    pub fn get(&self, group: &str, version: &str, kind: &str) -> Option<Arc<Schema>> {
        if let Some(kinds) = self.shared.cache.read().get(group, version) {
            return kinds.get(kind).cloned();
        }
        if !self.task.is_empty() && self.shared.cache.write().want(group, version) {
            self.shared.wake.notify_one();
        }
        None
    }

    /// The API versions that were warmed and are not here, each with the latest attempt's error.
    pub fn missing(&self) -> Vec<(String, Option<String>)> {
        let (cache, error) = (self.shared.cache.read(), self.shared.error.read());
        cache.missing().iter().map(|name| (name.to_string(), error.clone())).collect()
    }

    /// The API server's version, as in 1.x, once it is known.
    pub fn minor(&self) -> Option<u32> {
        self.shared.version.minor()
    }

    /// Fetches ahead of the first request the schemas of what `config` can patch.
    pub fn warm(&self, config: &Config) {
        if !self.task.is_empty() {
            self.shared.cache.write().warm(patchable(config, &WORKLOAD_GROUPS));
            self.shared.wake.notify_one();
        }
    }
}

/// A rule for every group is taken to be for those of `wildcard`.
fn patchable(config: &Config, wildcard: &[&str]) -> Vec<GroupVersion> {
    let mutating = config.webhooks.iter().filter(|hook| hook.kind == WebhookType::Mutating);
    let mut patterns = Vec::new();
    for rule in mutating.flat_map(|webhook| &webhook.rules) {
        let groups = rule.api_groups.iter().flatten().flat_map(|group| match group.as_str() {
            "*" => wildcard.to_vec(),
            group => vec![group],
        });
        for group in groups {
            let versions = rule.api_versions.iter().flatten();
            patterns.extend(versions.map(|version| GroupVersion::new(group, version)));
        }
    }
    patterns
}

async fn keep_current(reader: Reader, shared: Arc<Shared>) {
    let mut confirmed = Instant::now();
    loop {
        _ = timeout(POLL, shared.wake.notified()).await;
        if shared.cache.read().is_idle() {
            continue;
        }
        let outcome = match shared.poll(&reader).await {
            Ok(published) => {
                confirmed = Instant::now();
                refresh(&reader, &shared.cache, &published).await
            }
            Err(error) => Err(error),
        };
        if confirmed.elapsed() > MAX_UNCONFIRMED {
            shared.cache.write().invalidate();
        }
        let error = outcome.err().map(|error| format!("{error:#}"));
        let before = std::mem::replace(&mut *shared.error.write(), error.clone());
        if let (Some(error), None) = (error, before) {
            tracing::warn!(
                error,
                "cannot read schemas; patches are not checked against those that are missing"
            );
        }
        sleep(PAUSE).await;
    }
}

/// One group version that cannot be read, such as an aggregated API that is down, holds up no other.
async fn refresh(
    reader: &Reader,
    cache: &RwLock<SchemaCache>,
    published: &HashMap<GroupVersion, String>,
) -> anyhow::Result<()> {
    let due = cache.write().reconcile(published);
    let mut outcome = Ok(());
    for (name, url) in due {
        match kinds(reader, &name, &url).await {
            Ok(kinds) => keep(cache, &name, url, kinds),
            Err(error) => outcome = Err(error),
        }
    }
    outcome
}

fn keep(cache: &RwLock<SchemaCache>, name: &GroupVersion, url: String, kinds: Kinds) {
    let count = kinds.len();
    if cache.write().put(name, url, kinds) {
        tracing::info!(api = %name, kinds = count, "schemas loaded");
    } else {
        tracing::warn!(api = %name, "schemas too large to keep; patches are not checked against them");
    }
}

/// The URL of each group version's document.
async fn published(reader: &Reader) -> anyhow::Result<HashMap<GroupVersion, String>> {
    let index = Document::from_bytes(fetch(reader, "/openapi/v3").await?)?;
    let paths = index.root().get("paths").into_iter().flat_map(Node::entries);
    let entries = paths.filter_map(|(path, entry)| {
        let url = entry.text("serverRelativeURL")?.into_owned();
        Some((GroupVersion::from_path(&path)?, url))
    });
    Ok(entries.collect())
}

async fn kinds(reader: &Reader, name: &GroupVersion, url: &str) -> anyhow::Result<Kinds> {
    let (bytes, name) = (fetch(reader, url).await?, name.clone());
    let most = within_budget(limits::SCHEMA_BYTES);
    let needed = bytes.len() + wadmit_core::json::most_index_bytes(&bytes, usize::MAX) + most;
    let memory = budget().account().take(Purpose::Loading, needed, Instant::now() + POLL).await?;
    let compile = move || {
        let _memory = memory;
        let document = Document::from_bytes(bytes)?;
        let api = OpenApi::new(document.root());
        let (mut kinds, mut bytes) = (Kinds::new(), 0);
        for (kind, schema) in api.kinds(&name.group, &name.version) {
            bytes += schema.bytes();
            kinds.insert(kind, Arc::new(schema));
            // The cache will not take them, and rules compile to far more than their text.
            if bytes > most {
                break;
            }
        }
        Ok(kinds)
    };
    tokio::task::spawn_blocking(compile).await?
}

/// Under a low memory limit, schemas get less than their own bounds allow.
fn within_budget(bytes: usize) -> usize {
    bytes.min(budget().limit() / 16)
}

async fn fetch(reader: &Reader, url: &str) -> anyhow::Result<Vec<u8>> {
    let body = reader.get_within(url, within_budget(limits::SCHEMA_DOCUMENT_BYTES)).await;
    Ok(body.with_context(|| format!("GET {url}"))?.into())
}
