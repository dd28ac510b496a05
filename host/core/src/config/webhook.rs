//! The paths that the host serves, and how each is registered with Kubernetes.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use k8s_openapi::{
    api::admissionregistration::v1::{MatchCondition, RuleWithOperations},
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{
    exempt::Exempt,
    failure_policy::FailurePolicy,
    group::Group,
    matching,
    plugin::{OnFailure, Plugin},
    sources::{ModuleSource, Pull},
    team::Team,
};
use crate::{
    limits::LONGEST_TIMEOUT,
    validate::{Field, Format},
};

const DEFAULT_MATCH_POLICY: &str = "Equivalent";
const DEFAULT_REINVOCATION_POLICY: &str = "Never";

/// Which plugins answer which path, and what each may do.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "wadmit config")]
pub struct Config {
    /// The version of this format.
    #[schemars(extend("enum" = [1], "default" = 1))]
    version: Option<i64>,
    /// The folder of modules, relative to this file.
    #[serde(default)]
    #[schemars(extend("default" = "."))]
    pub modules: PathBuf,
    /// Where modules may be pulled from. An oci:// module must be under one of these.
    #[serde(default)]
    pub sources: Vec<ModuleSource>,
    #[serde(default)]
    pub(super) exempt: Exempt,
    /// One entry for each path that the host serves.
    // Those of the teams follow, once their files have been read.
    pub webhooks: Vec<Webhook>,
    /// Other teams' webhooks, in files that fail on their own.
    #[serde(default)]
    pub include: Vec<Team>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "webhook")]
pub struct Webhook {
    /// The URL path, such as /mutate-pods. Each segment is a lower-case DNS name.
    #[schemars(transform = Format::WebhookPath)]
    pub path: String,
    /// Only a mutating webhook may change objects.
    #[serde(default, rename = "type")]
    pub kind: WebhookType,
    /// The requests that Kubernetes sends here.
    #[serde(default)]
    #[schemars(with = "Vec<matching::Rule>")]
    pub rules: Vec<RuleWithOperations>,
    #[schemars(with = "Option<matching::Selector>")]
    pub namespace_selector: Option<LabelSelector>,
    #[schemars(with = "Option<matching::Selector>")]
    pub object_selector: Option<LabelSelector>,
    /// CEL expressions that must all hold for Kubernetes to send a request.
    // Kubernetes takes 64, and the registration adds up to five.
    #[serde(default)]
    #[schemars(with = "Vec<matching::Condition>", length(max = 59))]
    pub match_conditions: Vec<MatchCondition>,
    /// Whether a rule also matches other versions of its resources.
    #[schemars(extend("enum" = ["Equivalent", "Exact"], "default" = DEFAULT_MATCH_POLICY))]
    pub match_policy: Option<String>,
    /// Whether Kubernetes calls a mutating webhook again after later changes.
    #[schemars(extend("enum" = ["Never", "IfNeeded"], "default" = DEFAULT_REINVOCATION_POLICY))]
    pub reinvocation_policy: Option<String>,
    /// How long Kubernetes waits for the whole chain.
    #[serde(rename = "timeoutSeconds", default = "default_timeout", deserialize_with = "seconds")]
    #[schemars(with = "u64", range(min = 1, max = LONGEST_TIMEOUT.as_secs()))]
    #[schemars(extend("default" = default_timeout().as_secs()))]
    pub timeout: Duration,
    /// What Kubernetes does when it cannot reach the host.
    #[serde(default)]
    pub failure_policy: FailurePolicy,
    /// Call plugins also for an update that only takes finalizers off an object being deleted.
    #[serde(default)]
    pub check_finalizer_removal: bool,
    /// Requests that Kubernetes never sends here. The config's own `exempt` is added.
    #[serde(default)]
    pub exempt: Exempt,
    /// Decides by an expression over the plugins, which then run only as it calls them.
    pub group: Option<Group>,
    /// Run in order. The first denial ends the chain.
    pub plugins: Vec<Plugin>,
    /// The team whose file it is from, with the ceiling that it is held to.
    #[serde(skip)]
    pub team: Option<Arc<Team>>,
}

fn default_timeout() -> Duration {
    Duration::from_secs(10)
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    u64::deserialize(deserializer).map(Duration::from_secs)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum WebhookType {
    #[default]
    Mutating,
    Validating,
}

impl Config {
    /// Paths are relative to `folder`.
    pub(super) fn resolve(&mut self, at: &Field<'_>, folder: &Path) {
        self.modules = match (folder.as_os_str().is_empty(), self.modules.as_os_str().is_empty()) {
            (_, false) => folder.join(&self.modules),
            (false, true) => folder.to_owned(),
            (true, true) => ".".into(),
        };
        ModuleSource::resolve_all(&mut self.sources, &at.get("sources"), folder);
        let (teams, list) = (at.get("include"), at.get("webhooks"));
        for (team, at) in self.include.iter_mut().zip(teams.items()) {
            team.resolve(&at, folder, &self.modules);
        }
        teams.check_unique(Some("name"), self.include.iter().map(|it| &it.name), |name, line| {
            format!("the team on line {line} is already named {name}")
        });
        let mut webhooks = std::mem::take(&mut self.webhooks);
        self.resolve_webhooks(&mut webhooks, &list, folder);
        for (webhook, at) in webhooks.iter().zip(list.items()) {
            webhook.check_sources(&at);
            if let Some(Team { name, .. }) = self.team_of(&webhook.path) {
                at.get("path").problem(format!("the paths under /{name} are team {name}'s"));
            }
        }
        self.webhooks = webhooks;
    }

    /// The team that `path` is served for.
    pub fn team_of(&self, path: &str) -> Option<&Team> {
        self.include.iter().find(|team| team.has_path(path))
    }

    /// For the `list` of a file in `folder`.
    pub(super) fn resolve_webhooks(
        &self,
        webhooks: &mut [Webhook],
        list: &Field<'_>,
        folder: &Path,
    ) {
        for (webhook, at) in webhooks.iter_mut().zip(list.items()) {
            webhook.exempt = webhook.exempt.added_to(&self.exempt, &at.get("exempt"));
            for plugin in &mut webhook.plugins {
                plugin.pull = Pull::of(&plugin.module, &self.sources);
            }
            webhook.resolve(&at, folder, &self.modules);
        }
        let paths = webhooks.iter().map(|webhook| &webhook.path);
        list.check_unique(Some("path"), paths, |path, line| {
            format!(
                "{path} is already served by the webhook on line {line}; give each its own path"
            )
        });
    }
}

impl Webhook {
    /// Whether the two give any request that reaches them the same reply.
    pub fn judges_like(&self, other: &Self) -> bool {
        self.kind == other.kind
            && self.check_finalizer_removal == other.check_finalizer_removal
            && self.group == other.group
            && self.plugins == other.plugins
    }

    /// Whether Kubernetes calls the two alike.
    pub fn is_called_like(&self, other: &Self) -> bool {
        *self == Self { group: self.group.clone(), plugins: self.plugins.clone(), ..other.clone() }
    }

    /// What has a mode of its own, each with the pointer to it: the group, or else every plugin.
    pub fn chain(&self) -> Vec<(String, Cow<'_, Plugin>)> {
        let Some(group) = &self.group else {
            let plugins = self.plugins.iter().enumerate();
            return plugins.map(|(at, it)| (format!("/plugins/{at}"), Cow::Borrowed(it))).collect();
        };
        vec![("/group".into(), Cow::Owned(group.as_plugin(self.team_name())))]
    }

    /// `None` for one of the config's own.
    pub fn team_name(&self) -> Option<&str> {
        self.team.as_ref().map(|team| &*team.name)
    }

    pub(super) fn check_sources(&self, at: &Field<'_>) {
        for (plugin, at) in self.plugins.iter().zip(at.get("plugins").items()) {
            if let (Some(it), None) = (plugin.reference(), &plugin.pull) {
                at.get("module").problem(format!(
                    "is under none of the config's `sources`; add one, such as {{prefix: {}/{}}}",
                    it.host, it.repository
                ));
            }
        }
    }

    /// Has its modules' tags resolved for this `text` of `file`.
    pub(super) fn written_in(&mut self, file: &Path, text: &[u8]) {
        let pulls = self.plugins.iter_mut().filter_map(|plugin| plugin.pull.as_mut());
        pulls.for_each(|pull| pull.written_in(file, text));
    }

    pub fn match_policy(&self) -> &str {
        self.match_policy.as_deref().unwrap_or(DEFAULT_MATCH_POLICY)
    }

    pub fn reinvocation_policy(&self) -> &str {
        self.reinvocation_policy.as_deref().unwrap_or(DEFAULT_REINVOCATION_POLICY)
    }

    fn resolve(&mut self, at: &Field<'_>, folder: &Path, modules: &Path) {
        if self.kind == WebhookType::Validating && self.reinvocation_policy.is_some() {
            let why = "only a mutating webhook is reinvoked; take this out";
            at.get("reinvocationPolicy").problem(why);
        }
        for (rule, at) in self.rules.iter_mut().zip(at.get("rules").items()) {
            matching::resolve_rule(rule, &at);
        }
        matching::check_selector(self.namespace_selector.as_ref(), &at.get("namespaceSelector"));
        matching::check_selector(self.object_selector.as_ref(), &at.get("objectSelector"));
        let names = self.match_conditions.iter().map(|condition| &condition.name);
        at.get("matchConditions").check_unique(Some("name"), names, |name, line| {
            format!("the condition on line {line} is already named {name}")
        });

        let on_failure = match self.failure_policy {
            FailurePolicy::Ignore => OnFailure::Allow,
            FailurePolicy::Fail => OnFailure::Deny,
        };
        for (plugin, at) in self.plugins.iter_mut().zip(at.get("plugins").items()) {
            plugin.resolve(&at, folder, modules);
            if !at.get("onFailure").is_set() {
                plugin.on_failure = on_failure;
            }
        }
        if let Some(group) = &mut self.group {
            if self.kind == WebhookType::Mutating {
                at.get("group").problem("cannot change objects; write `type: validating`");
            }
            if !at.get("group").get("onFailure").is_set() {
                group.on_failure = on_failure;
            }
            group.resolve(at, &mut self.plugins);
        }
        let names = self.plugins.iter().map(|plugin| &plugin.name);
        at.get("plugins").check_unique(None, names, |name, line| {
            format!("the plugin on line {line} is already called {name}; give one of them a `name`")
        });
    }
}
