//! Where answers come from, and what plugins with the same grants share.

use std::{path::Path, sync::Arc};

use wadmit_core::{
    config::{LookupGrant, Plugin, RegistryGrant, SecretName},
    kinds::ResourceName,
    limits,
    lookup::{CacheSpec, LookupResult, Reach},
    weak_map::WeakMap,
};

use super::{
    access::Access,
    access_reviews::{GrantedReviews, Reviewer},
    cluster::Cluster,
    error::Error,
    files::Files,
    granted::GrantedResource,
    images::{GrantedRegistry, login_in},
    namespaces::Namespaces,
    owners::Owners,
    scopes::caches,
    watched::WatchedResource,
};
use crate::{
    files,
    kube::Scope,
    modules::signature::Root,
    registry::{Login, check_ca, read_ca},
};

/// The source of every plugin's answers.
#[derive(Clone)]
pub struct Lookups {
    pub(super) sources: Arc<Sources>,
    /// Where an `authSecret` that names no namespace lives.
    namespace: Option<String>,
    /// A team shares no cache, and so no bound, with anyone else.
    team: Team,
    owners: Option<Owners>,
}

type Team = Option<String>;

pub(super) struct Sources {
    objects: Objects,
    /// Grants of other fields get another cache, so none holds what one of its users may not see.
    pub watched: WeakMap<(Team, ResourceName, Scope, Arc<CacheSpec>), WatchedResource>,
    pub registries: WeakMap<(Team, RegistryGrant, Contents), GrantedRegistry>,
}

/// Of a grant's CA file and its trusted root, so that a reload picks up a changed file.
type Contents = (Option<Vec<u8>>, Option<Arc<str>>);

enum Objects {
    None,
    Files(Files),
    Cluster(Box<Cluster>),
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
        let bytes = limits::LOOKUP_CACHE_BYTES.min(wadmit_memory::budget().limit() / 4);
        Self::from_cluster_within(client, bytes)
    }

    /// The same, with `bytes` for all caches together and half of that for any one.
    pub fn from_cluster_within(client: kube::Client, bytes: usize) -> Self {
        let namespace = client.default_namespace().to_owned();
        Self::new(Objects::Cluster(Cluster::new(client, bytes).into()), Some(namespace))
    }

    fn new(objects: Objects, namespace: Option<String>) -> Self {
        let sources =
            Sources { objects, watched: WeakMap::default(), registries: WeakMap::default() };
        Self { sources: Arc::new(sources), namespace, team: None, owners: None }
    }

    /// Sets the host's own namespace, in place of the client's.
    pub fn in_namespace(self, namespace: &str) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }

    /// For the offline commands.
    pub fn with_owners(self, owners: &Owners) -> Self {
        Self { owners: Some(owners.clone()), ..self }
    }

    fn of_team(&self, team: Option<&str>) -> Self {
        Self { team: team.map(Into::into), ..self.clone() }
    }

    /// Starts or shares the watches that a plugin's grants need. They stop with their last user.
    pub fn access(&self, plugin: &Plugin) -> Result<Access, Error> {
        if plugin.lookups.iter().any(|grant| grant.is_secrets() && grant.namespaces.is_empty()) {
            return Err(Error::SecretsEverywhere);
        }
        let this = self.of_team(plugin.team.as_deref());
        let mut resources: Vec<GrantedResource> = Vec::new();
        for grant in plugin.lookups.iter().filter(|grant| !grant.is_access_reviews()) {
            let name = ResourceName::of(grant);
            if resources.iter().all(|granted| granted.name != name) {
                resources.push(this.granted(name, &plugin.lookups)?);
            }
        }
        let registries = plugin.registries.iter().map(|grant| this.registry(grant));
        let registries = registries.collect::<Result<_, _>>()?;
        let reviewer = match &self.sources.objects {
            Objects::Cluster(cluster) => cluster.reviewer(plugin.team.as_deref()),
            Objects::Files(files) => Arc::new(Reviewer::Files(files.reviews.clone())),
            Objects::None => Arc::new(Reviewer::Files(Vec::new())),
        };
        let grants = plugin.lookups.iter().filter(|it| it.is_access_reviews()).cloned().collect();
        Ok(Access { resources, registries, reviews: GrantedReviews { grants, reviewer } })
    }

    /// The host's own view of namespaces. Unless they are `watched`, each read asks the API server.
    pub fn namespaces(&self, team: Option<&str>, watched: bool) -> Namespaces {
        let watch = || {
            let grant = LookupGrant::namespace_labels();
            let spec = CacheSpec::of(&[&grant]).expect("the host's own grant is valid");
            let all = Scope { namespace: None, name: None };
            self.of_team(team).watched(&ResourceName::of(&grant), all, Arc::new(spec))
        };
        let reader = match &self.sources.objects {
            Objects::Cluster(cluster) => Some(cluster.namespaces(team)),
            Objects::Files(_) | Objects::None => None,
        };
        Namespaces { watched: watched.then(watch), reader }
    }

    /// The login for a repository that a pull Secret now holds.
    pub(crate) async fn login(
        &self,
        secret: &SecretName,
        host: &str,
        repository: &str,
    ) -> LookupResult<Login> {
        login_in(&self.watched_secret(secret), host, repository).await
    }

    fn granted(&self, name: ResourceName, all: &[LookupGrant]) -> Result<GrantedResource, Error> {
        let grants: Vec<_> = all.iter().filter(|grant| ResourceName::of(grant) == name).collect();
        let caches = caches(&grants)?.into_iter();
        let watched = caches.map(|(scope, spec)| self.watched(&name, scope, Arc::new(spec)));
        let reach = grants.iter().find_map(|grant| Reach::of(grant));
        Ok(GrantedResource { watched: watched.collect(), reach, name, owners: self.owners.clone() })
    }

    fn watched(
        &self,
        name: &ResourceName,
        scope: Scope,
        spec: Arc<CacheSpec>,
    ) -> Arc<WatchedResource> {
        let key = (self.team.clone(), name.clone(), scope.clone(), spec.clone());
        self.sources.watched.get_or(key, || match &self.sources.objects {
            Objects::None => WatchedResource::absent(name.clone(), scope, spec),
            Objects::Files(files) => files.resource(name.clone(), scope, spec),
            Objects::Cluster(cluster) => WatchedResource::in_cluster(
                cluster,
                self.team.as_deref(),
                name.clone(),
                scope,
                spec,
            ),
        })
    }

    fn registry(&self, grant: &RegistryGrant) -> Result<Arc<GrantedRegistry>, Error> {
        let read = |file| match &grant.ca_folder {
            Some(folder) => check_ca(file, files::read_within(folder, file, limits::TEAM_BYTES)),
            None => read_ca(file),
        };
        let ca = grant.ca_file.as_deref().map(read).transpose()?;
        let root = grant.trusted_root.as_deref().map(|it| Root::read(Some(it))).transpose()?;
        let contents = (ca.clone(), root.as_ref().map(|root| root.json.clone()));
        Ok(self.sources.registries.get_or((self.team.clone(), grant.clone(), contents), || {
            let secret = grant.auth_secret.as_ref().map(|secret| self.watched_secret(secret));
            let stand_ins = match &self.sources.objects {
                Objects::Files(files) => files.images.clone(),
                _ => None,
            };
            GrantedRegistry::new(grant.clone(), ca.as_deref(), root, secret, stand_ins)
        }))
    }

    fn watched_secret(&self, secret: &SecretName) -> Arc<WatchedResource> {
        let secrets = ResourceName::secrets();
        let in_files = || match &self.sources.objects {
            Objects::Files(files) => files.namespace_of(&secrets, &secret.name),
            _ => None,
        };
        let namespace = secret.namespace.as_deref().or(self.namespace.as_deref()).or_else(in_files);
        let namespace = Some(namespace.unwrap_or("default").to_owned());
        self.watched(&secrets, Scope { namespace, name: Some(secret.name.clone()) }, Arc::default())
    }
}
