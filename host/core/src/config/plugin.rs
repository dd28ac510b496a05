//! One link in a webhook's chain.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use wadmit_sdk::Quantity;

use super::{
    grant::{LookupGrant, RegistryGrant},
    mode::{Mode, Override},
    settings_file::{self, SettingsFiles},
    sources::Pull,
};
use crate::{
    oci::ModuleReference,
    validate::{Field, Format, content_digest, module_stem},
};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "plugin")]
pub struct Plugin {
    /// A .wasm or .wasm.gz file in the folder of modules, or an oci:// reference under one of `sources`.
    #[schemars(transform = Format::Module)]
    pub module: PathBuf,
    /// Set if `module` is a reference. That is then kept as it was written, and is no path.
    #[serde(skip)]
    pub pull: Option<Pull>,
    /// The name in logs, metrics and warnings. By default the module's, without its version or ending.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(transform = Format::PluginName)]
    pub name: String,
    /// Refuse a module with any other digest.
    #[schemars(transform = Format::Sha256)]
    pub sha256: Option<String>,
    /// The plugin's own settings. It checks them when it loads.
    #[serde(default = "no_settings")]
    pub settings: Value,
    /// Further settings, each the text of a file beside the config.
    #[serde(default)]
    #[schemars(with = "std::collections::BTreeMap<String, String>", transform = Format::NotBlank)]
    pub settings_files: SettingsFiles,
    /// What it may read from the cluster, each as resource.group or in the long form.
    #[serde(default)]
    pub lookups: Vec<LookupGrant>,
    /// The registries whose images it may ask about, each as a host or in the long form.
    #[serde(default)]
    pub registries: Vec<RegistryGrant>,
    /// JSON pointers that it may remove, with all beneath them. * is any one segment.
    #[serde(default)]
    #[schemars(transform = Format::JsonPointer)]
    pub allow_remove: Vec<String>,
    /// Whether any other removal is dropped from the patch or is a failure.
    #[serde(default)]
    pub on_remove: OnRemove,
    /// JSON pointers at which an invalid value is let by, for a later webhook to repair.
    #[serde(default)]
    #[schemars(transform = Format::JsonPointer)]
    pub allow_invalid: Vec<String>,
    /// Only enforce denies or patches. The client hears of warn, and not of shadow. skip does not run it.
    #[serde(default)]
    pub mode: Mode,
    /// The first that matches a request sets the mode for it.
    #[serde(default)]
    pub overrides: Vec<Override>,
    /// The reply when it gives no decision. By default allow, but deny under failurePolicy: Fail.
    #[serde(default)]
    pub on_failure: OnFailure,
    #[serde(default)]
    pub limits: Limits,
    /// The team whose quotas of modules and lookups it draws on.
    #[serde(skip)]
    pub team: Option<String>,
}

fn no_settings() -> Value {
    Map::new().into()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnRemove {
    #[default]
    Drop,
    Fail,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnFailure {
    Allow,
    // Only until `Webhook::resolve` puts in the default that follows from its `failurePolicy`.
    #[default]
    Deny,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// For one call, such as 250ms or 1.5s.
    #[schemars(with = "String", transform = Format::Timeout, extend("type" = ["string", "number"]))]
    #[schemars(extend("default" = format!("{:?}", Limits::default().timeout)))]
    pub timeout: Duration,
    /// For one call, in bytes or with a unit, such as 64Mi.
    #[schemars(with = "String", transform = Format::Memory, extend("type" = ["string", "number"]))]
    #[schemars(extend("default" = Quantity::from(Limits::default().memory as i64)))]
    pub memory: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(1), memory: 64 << 20 }
    }
}

impl Plugin {
    /// `None` if its module is a file.
    pub(super) fn reference(&self) -> Option<ModuleReference> {
        self.module.to_str()?.parse().ok()
    }

    /// Whether some request may find it in this mode.
    pub fn has_mode(&self, mode: Mode) -> bool {
        self.mode == mode || self.overrides.iter().any(|it| it.mode == mode)
    }

    /// Whether the host needs the labels of namespaces to choose its mode.
    pub fn selects_namespaces(&self) -> bool {
        self.overrides.iter().any(|it| it.namespace_selector.is_some())
    }

    pub(super) fn resolve(&mut self, at: &Field<'_>, folder: &Path, modules: &Path) {
        if self.name.is_empty() {
            self.name = self.module.to_str().and_then(module_stem).unwrap_or_default().to_owned();
        }
        if let Some(named) = self.module.to_str().and_then(content_digest)
            && self.sha256.get_or_insert_with(|| named.into()) != named
        {
            at.get("sha256").problem("is not the digest in the module's name; take it out");
        }
        if self.reference().is_none() {
            self.module = modules.join(&self.module);
        }
        for (lookup, at) in self.lookups.iter_mut().zip(at.get("lookups").items()) {
            lookup.resolve(&at);
        }
        for (each, at) in self.overrides.iter().zip(at.get("overrides").items()) {
            each.check(&at);
        }
        let files = at.get("settingsFiles");
        settings_file::resolve(&mut self.settings_files, &self.settings, &files, folder);
        // A node's usual fields are no list of pointers, so others cannot be added to them.
        let nodes = || self.lookups.iter().filter(|grant| grant.is_nodes());
        if nodes().any(|grant| grant.fields.is_empty()) && nodes().any(|it| !it.fields.is_empty()) {
            let why = "nodes are granted with and without `fields`; give each grant its `fields`";
            at.get("lookups").problem(why);
        }
        RegistryGrant::resolve_all(&mut self.registries, &at.get("registries"), folder);
    }
}
