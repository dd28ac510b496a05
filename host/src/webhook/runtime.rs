//! Turns a config into webhooks.

use std::{path::PathBuf, sync::Arc, time::Duration};

use prometheus_client::registry::Registry;
use tokio::sync::Semaphore;
use wadmit_core::{
    config,
    config::{Mode, Source, WebhookType},
    guard::{CONTROLLED_RESOURCES, PointerSet},
    limits::SHADOW_BUFFERED_BYTES,
    matching::Target,
};
use wadmit_sandbox::{Engine, Guest, LoadError, Options, Spec};

use super::{
    blocking::BlockingPool,
    chain::Webhook,
    deadline,
    metrics::PluginMetrics,
    plugin::{Granted, Loaded, Plugin},
    problem::{Problem, Severity},
    set::Webhooks,
};
use crate::{kube::Schemas, lookup::Lookups};

/// What outlives any one config.
pub struct Runtime {
    engine: Arc<Engine>,
    lookups: Lookups,
    schemas: Option<Schemas>,
    shadow_bytes: Arc<Semaphore>,
}

/// Why a plugin did not load, and the key of its config that is at fault.
struct PluginError {
    key: &'static str,
    message: String,
}

impl Runtime {
    pub fn new(lookups: Lookups, options: Options) -> Result<Self, wadmit_sandbox::StartError> {
        let shadow_bytes = Arc::new(Semaphore::new(SHADOW_BUFFERED_BYTES));
        Ok(Self { engine: Engine::new(options)?, lookups, schemas: None, shadow_bytes })
    }

    /// A runtime that answers lookups from elsewhere, and compiles nothing that this one has loaded.
    pub fn with_lookups(&self, lookups: Lookups) -> Self {
        let (engine, shadow_bytes) = (self.engine.clone(), self.shadow_bytes.clone());
        Self { engine, lookups, schemas: None, shadow_bytes }
    }

    /// Has the guard check patches against these schemas.
    pub fn with_schemas(self, schemas: Schemas) -> Self {
        Self { schemas: Some(schemas), ..self }
    }

    pub fn register_metrics(&self, registry: &mut Registry) {
        self.lookups.register_metrics(registry);
    }

    /// Loads every plugin, compiling only what is not in use already.
    ///
    /// One that does not load carries on as it was in `previous`; if it is not there, each call
    /// of it is a failure. Either way it is among the [problems](Webhooks::problems).
    pub async fn load(&self, source: &Source, previous: Option<&Webhooks>) -> Webhooks {
        self.load_around(source, previous, &[]).await
    }

    /// The same, but a plugin whose module is still `being_written` stays as it is if it can: a
    /// module cut off between two sections may be valid.
    pub async fn load_around(
        &self,
        source: &Source,
        previous: Option<&Webhooks>,
        being_written: &[PathBuf],
    ) -> Webhooks {
        let config = &source.config;
        if let Some(schemas) = &self.schemas {
            schemas.warm(config);
        }
        let mut webhooks = Vec::new();
        for (index, webhook) in config.webhooks.iter().enumerate() {
            let previous = previous.and_then(|previous| previous.get(&webhook.path));
            let mut problems = Vec::new();
            let mut note = |severity, at: String, message| {
                problems.push(Problem {
                    severity,
                    place: source.locate(&format!("/webhooks/{index}{at}")),
                    message,
                });
            };
            let mut plugins = Vec::new();
            for (index, plugin) in webhook.plugins.iter().enumerate() {
                let mut earlier = previous.into_iter().flat_map(|previous| &previous.plugins);
                let earlier = earlier.find(|earlier| earlier.config.name == plugin.name);
                let mut note = |severity, key: &str, text: &str| {
                    let message = format!("plugin {} on {}: {text}", plugin.name, webhook.path);
                    note(severity, format!("/plugins/{index}/{key}"), message);
                };
                if let Some(earlier) = earlier.filter(|earlier| earlier.config == *plugin)
                    && earlier.validating == (webhook.kind == WebhookType::Validating)
                    && being_written.contains(&plugin.module)
                {
                    earlier
                        .load_error
                        .iter()
                        .for_each(|error| note(Severity::Error, "module", error));
                    plugins.push(earlier.clone());
                    continue;
                }
                plugins.push(Arc::new(
                    self.plugin(webhook, plugin, earlier.map(|plugin| &**plugin), note).await,
                ));
            }
            if let Some(message) = too_slow(webhook) {
                note(Severity::Warning, "/plugins".into(), message);
            }
            if let Some(message) = mutates_controlled(webhook) {
                note(Severity::Warning, "/rules".into(), message);
            }
            webhooks.push(Arc::new(Webhook {
                config: webhook.clone(),
                plugins,
                problems,
                schemas: self.schemas.clone().filter(|_| webhook.kind == WebhookType::Mutating),
                share: previous.map(|previous| previous.share.clone()).unwrap_or_default(),
                metrics: previous.map(|previous| previous.metrics.clone()).unwrap_or_default(),
                blocking: BlockingPool::new(),
                shadow_bytes: self.shadow_bytes.clone(),
            }));
        }
        webhooks.into_iter().collect()
    }

    async fn plugin(
        &self,
        webhook: &config::Webhook,
        wanted: &config::Plugin,
        earlier: Option<&Plugin>,
        mut note: impl FnMut(Severity, &str, &str),
    ) -> Plugin {
        let metrics = earlier.map(|earlier| earlier.metrics.clone()).unwrap_or_default();
        let mut config = wanted.clone();
        let (loaded, load_error) = match self.start(wanted, earlier, &metrics, &mut note).await {
            Ok(loaded) => (Some(loaded), None),
            Err(PluginError { key, message: error }) => {
                note(Severity::Error, key, &error);
                let last_good = earlier.filter(|earlier| earlier.is_loaded());
                if let Some(earlier) = last_good {
                    config = earlier.config.clone();
                }
                (last_good.and_then(|earlier| earlier.loaded.clone()), Some(error))
            }
        };
        let validating = webhook.kind == WebhookType::Validating;
        for text in loaded
            .iter()
            .flat_map(|loaded| loaded.guest.cautions(!config.registries.is_empty(), validating))
        {
            note(Severity::Warning, "module", &text);
        }
        Plugin {
            path: webhook.path.clone(),
            validating,
            allow_remove: PointerSet::new(&config.allow_remove),
            allow_invalid: PointerSet::new(&config.allow_invalid),
            engine: self.engine.clone(),
            metrics,
            last_failure: earlier.map(|earlier| earlier.last_failure.clone()).unwrap_or_default(),
            config,
            loaded,
            load_error,
        }
    }

    async fn start(
        &self,
        config: &config::Plugin,
        earlier: Option<&Plugin>,
        metrics: &PluginMetrics,
        note: &mut impl FnMut(Severity, &str, &str),
    ) -> Result<Loaded, PluginError> {
        let guest = self.guest(config, earlier).await.map_err(|error| {
            let (key, message) = match error {
                LoadError::Settings(_) => ("settings", error.to_string()),
                LoadError::Digest { .. } => ("sha256", error.to_string()),
                _ => ("module", format!("{}: {error}", config.module.display())),
            };
            PluginError { key, message }
        })?;
        let access = self
            .lookups
            .access(config)
            .map_err(|error| PluginError { key: "lookups", message: format!("{error:#}") })?;
        let unmet = guest.needs().map(|needs| access.unmet(needs)).unwrap_or_default();
        let (fatal, doubtful): (Vec<_>, Vec<_>) = unmet.into_iter().partition(|unmet| unmet.fatal);
        doubtful.iter().for_each(|unmet| note(Severity::Warning, "module", &unmet.message));
        if !fatal.is_empty() {
            let messages: Vec<_> = fatal.into_iter().map(|unmet| unmet.message).collect();
            return Err(PluginError { key: "settings", message: messages.join("; ") });
        }
        if !guest.starts_initialized() {
            let text =
                "the module cannot be snapshotted, so every call runs its initialization again";
            note(Severity::Warning, "module", text);
        }
        Ok(Loaded {
            guest,
            lookups: Arc::new(Granted { access, results: metrics.lookups.clone() }),
        })
    }

    async fn guest(
        &self,
        config: &config::Plugin,
        earlier: Option<&Plugin>,
    ) -> Result<Arc<Guest>, LoadError> {
        let (path, sha256) = (config.module.clone(), config.sha256.clone());
        let file =
            tokio::task::spawn_blocking(move || crate::modules::read(&path, sha256.as_deref()));
        let file = file.await.map_err(std::io::Error::from)??;
        // The same guest keeps the same queue, so a reload does not let more calls in.
        let same = earlier
            .filter(|earlier| earlier.config == *config && earlier.sha256() == Some(&file.sha256));
        if let Some(loaded) = same.and_then(|earlier| earlier.loaded.as_ref()) {
            return Ok(loaded.guest.clone());
        }
        let guest = Guest::load(&self.engine, file, spec(config)).await?;
        for line in guest.load_logs() {
            tracing::info!(plugin = config.name, text = line.text, "plugin log");
        }
        Ok(Arc::new(guest))
    }
}

/// What the sandbox needs to know of a plugin's config.
pub fn spec(plugin: &config::Plugin) -> Spec {
    Spec {
        name: plugin.name.clone(),
        settings: plugin.settings.to_string(),
        timeout: plugin.limits.timeout,
        memory_bytes: plugin.limits.memory,
        shadow: plugin.mode == Mode::Shadow,
    }
}

/// The warning for a chain that could use up its request's time before its last plugin ends.
fn too_slow(webhook: &config::Webhook) -> Option<String> {
    let enforcing = webhook.plugins.iter().filter(|plugin| plugin.mode == Mode::Enforce);
    let sum: Duration = enforcing.map(|plugin| plugin.limits.timeout).sum();
    let budget = deadline::budget(webhook.timeout);
    (sum > budget).then(|| {
        format!(
            "the timeouts of the plugins on {} add up to {sum:?}, past the deadline of {budget:?} \
             that timeoutSeconds: {} leaves them; lower limits.timeout or raise timeoutSeconds",
            webhook.path,
            webhook.timeout.as_secs(),
        )
    })
}

/// The warning for a webhook that may change what a controller makes for an owner.
fn mutates_controlled(webhook: &config::Webhook) -> Option<String> {
    let covered = CONTROLLED_RESOURCES.into_iter().filter(|&(group, resource)| {
        let target = Target { group, version: None, resource, subresource: "", namespaced: true };
        ["CREATE", "UPDATE"].iter().any(|operation| target.is_covered_by(&webhook.rules, operation))
    });
    let names = Vec::from_iter(covered.map(|(group, plural)| format!("{plural}.{group}")));
    (webhook.kind == WebhookType::Mutating && !names.is_empty()).then(|| {
        format!(
            "the rules of {} cover {}, which controllers make and compare with their owners; a \
             change to what they compare would set them looping and is left out, so change the \
             owners or the pods instead",
            webhook.path,
            names.join(", "),
        )
    })
}
