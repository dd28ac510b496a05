//! Turns a config into webhooks.

use std::{sync::Arc, time::Duration};

use prometheus_client::registry::Registry;
use tokio::sync::Semaphore;
use wadmit_core::{
    config,
    config::{Mode, Source, WebhookType},
    guard::CONTROLLED_RESOURCES,
    kinds::{is_built_in, plural},
    limits::SHADOW_BUFFERED_BYTES,
    matching::Target,
};
use wadmit_memory::budget;
use wadmit_sandbox::{Engine, Options};

use super::{
    assemble::Assembly,
    blocking::BlockingPool,
    chain::Webhook,
    deadline,
    loads::Loads,
    plugin::Group,
    problem::{Problem, Severity},
    set::Webhooks,
};
use crate::{kube::Schemas, lookup::Lookups, modules::Puller};

/// What outlives any one config.
pub struct Runtime {
    engine: Arc<Engine>,
    lookups: Lookups,
    puller: Arc<Puller>,
    schemas: Option<Schemas>,
    shadow_bytes: Arc<Semaphore>,
}

impl Runtime {
    pub fn new(lookups: Lookups, options: Options) -> Result<Self, wadmit_sandbox::StartError> {
        let shadow_bytes =
            Arc::new(Semaphore::new(SHADOW_BUFFERED_BYTES.min(budget().limit() / 16)));
        let puller = Arc::new(Puller::new(lookups.clone(), options.cache.clone()));
        Ok(Self { engine: Engine::new(options)?, lookups, puller, schemas: None, shadow_bytes })
    }

    /// A runtime that answers lookups from elsewhere, and compiles nothing that this one has loaded.
    pub fn with_lookups(&self, lookups: Lookups) -> Self {
        let (engine, shadow_bytes) = (self.engine.clone(), self.shadow_bytes.clone());
        Self { engine, lookups, puller: self.puller.clone(), schemas: None, shadow_bytes }
    }

    /// Has the guard check patches against these schemas.
    pub fn with_schemas(self, schemas: Schemas) -> Self {
        Self { schemas: Some(schemas), ..self }
    }

    /// Pulls modules with this, and not as a command does.
    pub fn with_puller(self, puller: Puller) -> Self {
        Self { puller: Arc::new(puller), ..self }
    }

    pub fn puller(&self) -> &Puller {
        &self.puller
    }

    pub fn register_metrics(&self, registry: &mut Registry) {
        self.lookups.register_metrics(registry);
    }

    /// Loads every plugin, in parallel, compiling only what is not in use already.
    ///
    /// One that does not load carries on with its module in `previous`; if it is not there, each
    /// call of it is a failure. Either way it is among the [problems](Webhooks::problems).
    pub async fn load(&self, source: &Source, previous: Option<&Webhooks>) -> Webhooks {
        let (webhooks, mut loads) = (&source.config.webhooks, self.loads());
        self.warm(&source.config);
        loads.want(webhooks.iter().flat_map(|webhook| &webhook.plugins));
        loads.finished().await;
        let assemble = |(index, webhook): (usize, &config::Webhook)| {
            let locate = |key: &str| source.locate(&format!("/webhooks/{index}{key}"));
            let previous = previous.and_then(|previous| previous.get(&webhook.path));
            self.assemble(webhook, &locate, previous.map(Arc::as_ref), &loads)
        };
        webhooks.iter().enumerate().map(assemble).collect()
    }

    /// For a caller that does not wait for every load before it [assembles](Self::assemble).
    pub fn loads(&self) -> Loads {
        Loads::new(self.engine.clone(), self.lookups.clone(), self.puller.clone())
    }

    /// Starts to fetch the schemas of what `config` may patch.
    pub fn warm(&self, config: &config::Config) {
        if let Some(schemas) = &self.schemas {
            schemas.warm(config);
        }
    }

    /// Makes a webhook of what has loaded so far. `locate` gives the place of one of its keys.
    pub fn assemble(
        &self,
        webhook: &config::Webhook,
        locate: &dyn Fn(&str) -> String,
        previous: Option<&Webhook>,
        loads: &Loads,
    ) -> Arc<Webhook> {
        let mut problems = Vec::new();
        let mut note = |severity, at: String, message| {
            problems.push(Problem { severity, place: locate(&at), message });
        };
        let team = webhook.team_name();
        // A team's module never stands in for anyone else's.
        let previous = previous.filter(|previous| previous.config.team_name() == team);
        let (engine, lookups, mut plugins) = (&self.engine, &self.lookups, Vec::new());
        for (index, wanted) in webhook.plugins.iter().enumerate() {
            let mut earlier = previous.into_iter().flat_map(|previous| &previous.plugins);
            let earlier = earlier.find(|it| it.config.name == wanted.name).map(Arc::as_ref);
            let mut note = |severity, key: &str, text: &str| {
                let message = format!("plugin {} on {}: {text}", wanted.name, webhook.path);
                note(severity, format!("/plugins/{index}/{key}"), message);
            };
            let assembly = Assembly { engine, lookups, webhook, wanted, earlier };
            plugins.push(Arc::new(assembly.plugin(loads, &mut note)));
        }
        for (at, plugin) in webhook.chain() {
            for index in open_exceptions(&plugin) {
                let message = format!(
                    "plugin {} on {}: this override relaxes it by an object's name or labels alone, \
                     which any tenant can choose; add `namespaces`, `users` or `groups`",
                    plugin.name, webhook.path,
                );
                note(Severity::Warning, format!("{at}/overrides/{index}"), message);
            }
        }
        if let Some(message) = too_slow(webhook) {
            note(Severity::Warning, "/plugins".into(), message);
        }
        for message in mutates_controlled(webhook).into_iter().chain(singular_resources(webhook)) {
            note(Severity::Warning, "/rules".into(), message);
        }
        let selects_namespaces = webhook.chain().iter().any(|(_, it)| it.selects_namespaces());
        let earlier = previous.and_then(|previous| previous.group.as_deref());
        Arc::new(Webhook {
            namespaces: lookups.namespaces(team, selects_namespaces),
            config: webhook.clone(),
            group: Group::assemble(webhook, &plugins, engine, earlier),
            plugins,
            problems,
            schemas: self.schemas.clone().filter(|_| webhook.kind == WebhookType::Mutating),
            share: previous.map(|previous| previous.share.clone()).unwrap_or_default(),
            metrics: previous.map(|previous| previous.metrics.clone()).unwrap_or_default(),
            blocking: previous.map_or_else(BlockingPool::new, |previous| previous.blocking.clone()),
            memory: previous.map_or_else(|| budget().path(), |previous| previous.memory.clone()),
            shadow_bytes: self.shadow_bytes.clone(),
        })
    }
}

/// The indexes of the overrides that let any tenant out of a stricter mode.
fn open_exceptions(plugin: &config::Plugin) -> impl Iterator<Item = usize> {
    (0..plugin.overrides.len()).filter(|&index| {
        let (this, later) = (&plugin.overrides[index], &plugin.overrides[index + 1..]);
        let mut otherwise = later.iter().map(|it| it.mode).chain([plugin.mode]);
        this.is_tenants_choice() && otherwise.any(|mode| this.mode.is_laxer_than(mode))
    })
}

/// The warning for a chain that could use up its request's time before its last plugin ends.
fn too_slow(webhook: &config::Webhook) -> Option<String> {
    let enforcing = webhook.plugins.iter().filter(|plugin| plugin.has_mode(Mode::Enforce));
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

/// A warning for each rule that names one of Kubernetes' own resources in the singular.
fn singular_resources(webhook: &config::Webhook) -> impl Iterator<Item = String> {
    let rules = webhook.rules.iter();
    let built_in = rules.filter(|rule| rule.api_groups.iter().flatten().all(|it| is_built_in(it)));
    built_in.flat_map(|rule| rule.resources.iter().flatten()).filter_map(|resource| {
        let name = resource.split_once('/').map_or(&**resource, |(name, _)| name);
        (name != "*" && (!name.ends_with('s') || name.ends_with("ss"))).then(|| {
            let (path, plural) = (&webhook.path, plural(name));
            format!("the rules of {path} name `{name}`, which matches nothing; write `{plural}`")
        })
    })
}
