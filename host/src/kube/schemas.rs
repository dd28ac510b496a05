//! The cluster's OpenAPI v3 schemas, fetched in the background. No request waits for one.
//!
//! `/openapi/v3` lists one document for each API group version, under a URL with its hash. Polling
//! that list notices a changed CRD, and any authenticated user may read it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::Context;
use parking_lot::RwLock;
use tokio::{
    sync::Notify,
    task::JoinSet,
    time::{Instant, sleep, timeout},
};
use wadmit_core::{
    config::{Config, WebhookType},
    json::{Document, Node},
    limits,
    schema::{OpenApi, Schema},
};

use super::{
    reader::Reader,
    schema_cache::{GroupVersion, Kinds, SchemaCache},
};

const POLL: Duration = Duration::from_secs(10);
/// However many requests name a group that does not exist, the list is read no more often.
const PAUSE: Duration = Duration::from_secs(1);
/// A schema that cannot be confirmed may be stale, and a stale one fails good patches.
const MAX_UNCONFIRMED: Duration = Duration::from_secs(60);

/// What a rule for every group warms: fetching them all would cost more than it is likely to save.
const WORKLOAD_GROUPS: [&str; 3] = ["", "apps", "batch"];

/// The background task ends with the last clone.
#[derive(Clone)]
pub struct Schemas {
    shared: Arc<Shared>,
    _task: Arc<JoinSet<()>>,
}

struct Shared {
    cache: RwLock<SchemaCache>,
    wake: Notify,
    /// Why the latest attempt failed.
    error: RwLock<Option<String>>,
}

impl Schemas {
    /// Runs on the current Tokio runtime, and asks for nothing until a schema is wanted.
    pub fn new(client: kube::Client) -> Self {
        let cache = RwLock::new(SchemaCache::new(limits::SCHEMA_BYTES));
        let shared = Arc::new(Shared { cache, wake: Notify::new(), error: RwLock::default() });
        let mut task = JoinSet::new();
        task.spawn(keep_current(Reader(client), shared.clone()));
        Self { shared, _task: Arc::new(task) }
    }

    /// For a command whose result should not depend on timing: waits for one attempt to fetch the
    /// schemas of what `config` can patch.
    pub async fn loaded(client: kube::Client, config: &Config) -> Self {
        let schemas = Self::new(client.clone());
        let reader = Reader(client);
        let cache = &schemas.shared.cache;
        cache.write().warm(patchable(config));
        let attempt = async { refresh(&reader, cache, &published(&reader).await?).await };
        // The background task tries again, and logs what is wrong.
        _ = timeout(POLL, attempt).await;
        schemas
    }

    /// `None` if the cluster has none or it is not here yet. A miss starts a background fetch.
    pub fn get(&self, group: &str, version: &str, kind: &str) -> Option<Arc<Schema>> {
        if let Some(kinds) = self.shared.cache.read().get(group, version) {
            return kinds.get(kind).cloned();
        }
        if self.shared.cache.write().want(group, version) {
            self.shared.wake.notify_one();
        }
        None
    }

    /// The API versions that were warmed and are not here, each with the latest attempt's error.
    pub fn missing(&self) -> Vec<(String, Option<String>)> {
        let (cache, error) = (self.shared.cache.read(), self.shared.error.read());
        cache.missing().iter().map(|name| (name.to_string(), error.clone())).collect()
    }

    /// Fetches ahead of the first request the schemas of what `config` can patch.
    pub fn warm(&self, config: &Config) {
        self.shared.cache.write().warm(patchable(config));
        self.shared.wake.notify_one();
    }
}

fn patchable(config: &Config) -> Vec<GroupVersion> {
    let mutating = config.webhooks.iter().filter(|hook| hook.kind == WebhookType::Mutating);
    let mut patterns = Vec::new();
    for rule in mutating.flat_map(|webhook| &webhook.rules) {
        let groups = rule.api_groups.iter().flatten().flat_map(|group| match group.as_str() {
            "*" => WORKLOAD_GROUPS.to_vec(),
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
        let outcome = match published(&reader).await {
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
            tracing::warn!(error, "cannot read schemas; patches without one get no type check");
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
            Ok(kinds) => {
                let count = kinds.len();
                if cache.write().put(&name, url, kinds) {
                    tracing::info!(api = %name, kinds = count, "schemas loaded");
                } else {
                    tracing::warn!(api = %name, "schemas too large to keep; no type check for them");
                }
            }
            Err(error) => outcome = Err(error),
        }
    }
    outcome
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
    let compile = move || {
        let document = Document::from_bytes(bytes)?;
        let api = OpenApi::new(document.root());
        let kinds = api.kinds(&name.group, &name.version);
        Ok(kinds.map(|(kind, schema)| (kind, Arc::new(schema))).collect())
    };
    tokio::task::spawn_blocking(compile).await?
}

async fn fetch(reader: &Reader, url: &str) -> anyhow::Result<Vec<u8>> {
    let body = reader.get_within(url, limits::SCHEMA_DOCUMENT_BYTES).await;
    Ok(body.with_context(|| format!("GET {url}"))?.into())
}
