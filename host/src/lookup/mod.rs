//! What a plugin may read beyond its request: Kubernetes objects and image manifests.
//!
//! [`Lookups`] is where answers come from, and an [`Access`] is one plugin's view of it. Each grant
//! becomes one or more feeds, shared between plugins: a cache of exactly what was granted, filled
//! by a watch or from files.

mod access;
mod cache;
mod cluster;
mod feed;
mod files;
mod flights;
mod metrics;
mod needs;
mod platforms;
mod rbac;
mod registry;
mod scopes;
mod shared;
mod status;
mod store;
#[cfg(test)]
mod tests;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

pub use access::Access;
pub use needs::Unmet;
pub use rbac::rbac_rules;
pub use status::{GrantStatus, State};
pub use wadmit_core::lookup::{Answer, Miss};
use wadmit_core::{
    config::{LookupGrant, Plugin, RegistryGrant, SecretName},
    kinds::ResourceName,
    limits,
};

use self::{
    access::Granted, cluster::Cluster, feed::Feed, files::Files, registry::Registry,
    scopes::scopes, shared::Shared,
};
use crate::kube::Scope;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Objects(String),
    #[error(
        "a grant of secrets must name its namespaces: {{resource: secrets, namespaces: [...]}}"
    )]
    SecretsEverywhere,
    #[error("cannot use caFile {}: {cause}", file.display())]
    CaFile { file: PathBuf, cause: String },
}

/// The source of every plugin's answers.
#[derive(Clone)]
pub struct Lookups {
    sources: Arc<Sources>,
    /// Where an `authSecret` that names no namespace lives.
    namespace: Option<String>,
}

struct Sources {
    objects: Objects,
    feeds: Shared<(ResourceName, Scope), Feed>,
    /// Keyed by the CA's bytes too, so that a reload picks up a changed file.
    registries: Shared<(RegistryGrant, Option<Vec<u8>>), Registry>,
}

enum Objects {
    None,
    Files(Files),
    Cluster(Cluster),
}

impl Lookups {
    /// No cluster and no files: every granted object is `unavailable`.
    pub fn none() -> Self {
        Self::new(Objects::None, None)
    }

    /// Answers from a YAML or JSON file of objects, or a folder of them. Registries are
    /// contacted unless some of the objects are of kind `Image`.
    pub fn from_files(path: &Path) -> Result<Self, Error> {
        Ok(Self::new(Objects::Files(Files::read(path)?), None))
    }

    /// Answers from these alone: not even a registry is contacted.
    pub fn from_objects(objects: Vec<serde_json::Value>) -> Result<Self, Error> {
        Ok(Self::new(Objects::Files(Files::from_objects(objects)?), None))
    }

    /// Answers from watches, which run on the current Tokio runtime.
    pub fn from_cluster(client: kube::Client) -> Self {
        Self::from_cluster_within(client, limits::LOOKUP_CACHE_BYTES)
    }

    /// The same, with `bytes` for all caches together and half of that for any one.
    pub fn from_cluster_within(client: kube::Client, bytes: usize) -> Self {
        let namespace = client.default_namespace().to_owned();
        Self::new(Objects::Cluster(Cluster::new(client, bytes)), Some(namespace))
    }

    fn new(objects: Objects, namespace: Option<String>) -> Self {
        let sources = Sources { objects, feeds: Shared::new(), registries: Shared::new() };
        Self { sources: Arc::new(sources), namespace }
    }

    /// Sets the host's own namespace, in place of the client's.
    pub fn in_namespace(self, namespace: &str) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }

    pub fn register_metrics(&self, registry: &mut prometheus_client::registry::Registry) {
        registry.register_collector(Box::new(metrics::Metrics(self.sources.clone())));
    }

    /// Starts or shares the watches that a plugin's grants need. They stop with their last user.
    pub fn access(&self, plugin: &Plugin) -> Result<Access, Error> {
        if plugin.lookups.iter().any(|grant| grant.is_secrets() && grant.namespaces.is_empty()) {
            return Err(Error::SecretsEverywhere);
        }
        let mut resources: Vec<Granted> = Vec::new();
        for grant in &plugin.lookups {
            let name = ResourceName::of(grant);
            if resources.iter().all(|granted| granted.name != name) {
                resources.push(self.granted(name, &plugin.lookups));
            }
        }
        let registries = plugin.registries.iter().map(|grant| self.registry(grant));
        Ok(Access::new(resources, registries.collect::<Result<_, _>>()?, plugin.limits.timeout))
    }

    fn granted(&self, name: ResourceName, grants: &[LookupGrant]) -> Granted {
        let grants = grants.iter().filter(|grant| ResourceName::of(grant) == name);
        let feeds = scopes(grants).into_iter().map(|scope| self.feed(&name, scope));
        Granted { feeds: feeds.collect(), name }
    }

    fn feed(&self, name: &ResourceName, scope: Scope) -> Arc<Feed> {
        let start = || match &self.sources.objects {
            Objects::None => Feed::absent(name.clone(), scope.clone()),
            Objects::Files(files) => files.feed(name.clone(), scope.clone()),
            Objects::Cluster(cluster) => cluster.feed(name.clone(), scope.clone()),
        };
        self.sources.feeds.get_or((name.clone(), scope.clone()), start)
    }

    fn registry(&self, grant: &RegistryGrant) -> Result<Arc<Registry>, Error> {
        let ca = grant.ca_file.as_deref().map(registry::read_ca).transpose()?;
        Ok(self.sources.registries.get_or((grant.clone(), ca.clone()), || {
            let secret = grant.auth_secret.as_ref().map(|secret| self.secret_feed(secret));
            let stand_ins = match &self.sources.objects {
                Objects::Files(files) => files.images.clone(),
                _ => None,
            };
            Registry::new(grant.clone(), ca.as_deref(), secret, stand_ins)
        }))
    }

    fn secret_feed(&self, secret: &SecretName) -> Arc<Feed> {
        let secrets = ResourceName::secrets();
        let in_files = || match &self.sources.objects {
            Objects::Files(files) => files.namespace_of(&secrets, &secret.name),
            _ => None,
        };
        let namespace = secret.namespace.as_deref().or(self.namespace.as_deref()).or_else(in_files);
        let namespace = Some(namespace.unwrap_or("default").to_owned());
        self.feed(&secrets, Scope { namespace, name: Some(secret.name.clone()) })
    }
}
