//! What a plugin may read beyond its request.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use wadmit_sdk::__syntax::{Cached, Fields, Pointer, QueryError};

use super::namespaces::NamespaceSet;
use crate::validate::{Field, Format};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("type" = ["string", "object"]))]
pub struct LookupGrant {
    /// Such as nodes or rayjobs.ray.io.
    #[schemars(transform = Format::GroupResource)]
    pub resource: String,
    /// Split off `resource`, which keeps the plural name. Empty for the core group.
    #[serde(skip)]
    pub group: String,
    /// Only in these. By default in all, but required for secrets.
    #[serde(default)]
    #[schemars(length(min = 1), transform = Format::Namespace)]
    pub namespaces: Vec<String>,
    /// Only these objects. By default all.
    #[serde(default)]
    #[schemars(length(min = 1), transform = Format::ObjectName)]
    pub names: Vec<String>,
    /// JSON pointers to all that is cached and that the plugin sees, beside an object's kind, name
    /// and namespace. * is any one segment. By default the whole object.
    #[serde(default)]
    #[schemars(length(min = 1, max = 64), transform = Format::JsonPointer)]
    pub fields: Vec<String>,
    /// JSON pointers by which a query's `where` finds objects without reading the others.
    #[serde(default)]
    #[schemars(length(max = 8), transform = Format::JsonPointer)]
    pub index: Vec<String>,
    /// For a team's plugin, the only namespaces that it sees or sees into, whatever is cached.
    #[serde(skip)]
    pub team_namespaces: Option<NamespaceSet>,
}

impl LookupGrant {
    /// Its grant lets a plugin ask what a user may do. There are no such objects to cache.
    pub const ACCESS_REVIEWS: &str = "subjectaccessreviews.authorization.k8s.io";

    /// What the host reads for itself, to test an override's `namespaceSelector`.
    pub fn namespace_labels() -> Self {
        let fields = vec!["/metadata/labels".into()];
        Self { resource: "namespaces".into(), fields, ..Self::default() }
    }

    pub fn is_secrets(&self) -> bool {
        self.group.is_empty() && self.resource == "secrets"
    }

    pub fn is_access_reviews(&self) -> bool {
        Self::ACCESS_REVIEWS.split_once('.') == Some((&self.resource, &self.group))
    }

    pub fn is_nodes(&self) -> bool {
        self.group.is_empty() && self.resource == "nodes"
    }

    /// What is cached for these grants of one resource together.
    pub(crate) fn cached(grants: &[&Self]) -> Result<Cached, QueryError> {
        match grants.iter().find(|grant| grant.fields.is_empty()) {
            Some(grant) if grant.is_nodes() => Ok(Cached::Node),
            Some(_) => Ok(Cached::Whole),
            None => {
                let all = grants.iter().flat_map(|grant| &grant.fields);
                Fields::new(all.map(String::as_str)).map(Cached::Only)
            }
        }
    }

    pub(super) fn resolve(&mut self, at: &Field<'_>) {
        self.resolve_fields(at);
        self.check_secrets(at.value.get("namespaces").is_some(), at);
    }

    pub(super) fn check_secrets(&self, has_namespaces: bool, at: &Field<'_>) {
        if self.is_secrets() && !has_namespaces {
            at.problem(
                "Secrets are granted only by namespace: write {resource: secrets, namespaces: [NAME]}",
            );
        }
    }

    pub(super) fn resolve_fields(&mut self, at: &Field<'_>) {
        if let Some((resource, group)) = self.resource.split_once('.') {
            (self.resource, self.group) = (resource.to_owned(), group.to_owned());
        }
        for key in ["names", "fields", "index"] {
            if self.is_access_reviews() && at.get(key).is_set() {
                at.get(key)
                    .problem("does not apply to access reviews, which take only `namespaces`");
            }
        }
        check_pointers(&self.fields, &at.get("fields"), &Cached::Whole, "is never cached");
        if let Ok(cached) = Self::cached(&[self]) {
            let why = "is not among the fields that this grant caches; add it to `fields`";
            check_pointers(&self.index, &at.get("index"), &cached, why);
        }
    }
}

fn check_pointers(pointers: &[String], at: &Field<'_>, cached: &Cached, why: &str) {
    for (text, at) in pointers.iter().zip(at.items()) {
        match Pointer::parse(text) {
            Ok(pointer) if cached.holds(&pointer) => {}
            Ok(_) => at.problem(format!("{text:?} {why}")),
            Err(error) => at.problem(error.to_string()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("type" = ["string", "object"]))]
pub struct RegistryGrant {
    /// A host with its port if it has one.
    #[schemars(transform = Format::Host)]
    pub host: String,
    /// A pull Secret: namespace/name, or a name in the host's own namespace.
    #[schemars(with = "Option<String>", transform = Format::SecretName)]
    pub auth_secret: Option<SecretName>,
    /// PEM certificates to trust, relative to this file.
    #[schemars(transform = Format::NotBlank)]
    pub ca_file: Option<PathBuf>,
    /// Further hosts that token requests and redirects may go to. *.example.com is any beneath that.
    #[serde(default)]
    #[schemars(transform = Format::HostPattern)]
    pub auth_hosts: Vec<String>,
    /// Sigstore's trusted_root.json for its images' keyless signatures, relative to this file. By default the public one.
    #[schemars(transform = Format::NotBlank)]
    pub trusted_root: Option<PathBuf>,
    /// If a team named `ca_file`, the folder that no link may lead it out of.
    #[serde(skip)]
    pub ca_folder: Option<PathBuf>,
}

impl RegistryGrant {
    /// For the `list` of a file in `folder`.
    pub(super) fn resolve_all(grants: &mut [Self], list: &Field<'_>, folder: &Path) {
        for file in
            grants.iter_mut().flat_map(|it| [&mut it.ca_file, &mut it.trusted_root]).flatten()
        {
            *file = folder.join(&file);
        }
        list.check_unique(None, grants.iter().map(|grant| &grant.host), |host, line| {
            format!("{host} is already granted on line {line}; keep one")
        });
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct SecretName {
    /// `None` for the host's own namespace.
    pub namespace: Option<String>,
    pub name: String,
}
