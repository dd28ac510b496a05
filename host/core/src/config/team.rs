//! An entry of `include`: where a team's files are, and the ceiling on what they may ask for.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    failure_policy::FailurePolicy,
    grant::{LookupGrant, RegistryGrant},
    namespaces::NamespaceSet,
    plugin::Limits,
};
use crate::{
    kinds::is_namespaced_resource,
    names::matches_pattern,
    review::Request,
    validate::{Field, Format},
};

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "include")]
pub struct Team {
    /// Its paths are served under /NAME/.
    #[schemars(transform = Format::TeamName)]
    pub name: String,
    /// Its files, relative to this one, with * for any text in their names. Each holds `webhooks`.
    #[schemars(transform = Format::FilePattern)]
    pub files: PathBuf,
    /// It only ever judges requests in these, and looks up objects in these. * is any text.
    #[schemars(with = "Vec<String>", length(min = 1), transform = Format::NamespacePattern)]
    pub namespaces: NamespaceSet,
    /// What its rules may name, such as pods, deployments.apps or pods/status. By default anything
    /// namespaced but Secrets.
    #[serde(default)]
    #[schemars(length(min = 1), transform = Format::TeamResource)]
    pub resources: Vec<String>,
    /// The most that it may let a plugin read from the cluster.
    #[serde(default)]
    pub lookups: Vec<LookupGrant>,
    /// The registries that it may let a plugin ask, each with the login that is used for it.
    #[serde(default)]
    pub registries: Vec<RegistryGrant>,
    /// The strictest that it may ask for.
    #[serde(default)]
    pub failure_policy: FailurePolicy,
    /// The most that it may ask for.
    #[serde(default)]
    pub limits: Limits,
    /// The config's folder of modules, which its modules must lie in.
    #[serde(skip)]
    pub modules: PathBuf,
}

/// An API group, a plural and a subresource. The first and last may be empty, and any may be `*`.
pub(super) type Resource<'a> = (&'a str, &'a str, &'a str);

impl Team {
    /// Where its files lie, and every other file that they name.
    pub fn folder(&self) -> &Path {
        self.files.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
    }

    /// Whether an entry of its folder is one of its files. As in a shell, `*` skips hidden ones.
    pub fn has_file(&self, name: &OsStr) -> bool {
        let pattern = self.files.file_name().unwrap_or_default().to_string_lossy();
        let name = name.to_string_lossy();
        matches_pattern(&pattern, &name) && (pattern.starts_with('.') || !name.starts_with('.'))
    }

    pub fn has_path(&self, path: &str) -> bool {
        path.split('/').nth(1) == Some(&self.name)
    }

    /// Whether its plugins may see `request`. For a converted request, this goes by what they get.
    pub fn covers(&self, request: &Request) -> bool {
        let [group, _, plural] = request.resource();
        self.namespaces.contains(&request.namespace())
            && self.allows((&group, &plural, &request.subresource()))
    }

    /// Whether it may judge all that `resource` stands for, as far as that lies in its namespaces.
    pub(super) fn allows(&self, resource: Resource<'_>) -> bool {
        let (group, plural, subresource) = resource;
        if self.resources.is_empty() {
            let covers_secrets = matches!((group, plural), ("" | "*", "secrets" | "*"));
            return !covers_secrets && !is_cluster_scoped(resource);
        }
        let is_listed = |it: Resource<'_>| {
            (it.0, it.1) == (group, plural) && (it.2 == "*" || it.2 == subresource)
        };
        self.listed().any(is_listed) && (is_namespace(resource) || !is_cluster_scoped(resource))
    }

    pub(super) fn listed(&self) -> impl Iterator<Item = Resource<'_>> {
        self.resources.iter().map(|text| {
            let (name, subresource) = text.split_once('/').unwrap_or((text, ""));
            let (plural, group) = name.split_once('.').unwrap_or((name, ""));
            (group, plural, subresource)
        })
    }

    pub(super) fn resolve(&mut self, at: &Field<'_>, folder: &Path, modules: &Path) {
        (self.files, self.modules) = (folder.join(&self.files), modules.to_owned());
        for (grant, at) in self.lookups.iter_mut().zip(at.get("lookups").items()) {
            grant.resolve_fields(&at);
            for (name, at) in grant.namespaces.iter().zip(at.get("namespaces").items()) {
                if !self.namespaces.contains(name) {
                    at.problem(format!("{name} is not among the team's `namespaces`"));
                }
            }
            // One watch cannot cover a pattern, and Secrets are never watched across a cluster.
            let is_namespaced = is_namespaced_resource(&grant.group, &grant.resource) == Some(true);
            let is_by_name = grant.is_secrets() || is_namespaced && !self.namespaces.has_wildcard();
            if grant.namespaces.is_empty() && is_by_name {
                grant.namespaces = self.namespaces.named();
            }
            grant.check_secrets(!grant.namespaces.is_empty(), &at);
        }
        RegistryGrant::resolve_all(&mut self.registries, &at.get("registries"), folder);
    }
}

pub(super) fn is_namespace((group, plural, _): Resource<'_>) -> bool {
    (group, plural) == ("", "namespaces")
}

pub(super) fn is_cluster_scoped((group, plural, _): Resource<'_>) -> bool {
    plural != "*" && is_namespaced_resource(group, plural) == Some(false)
}
