//! What a plugin may read beyond its request.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::validate::{Field, Format};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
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
}

impl LookupGrant {
    pub fn is_secrets(&self) -> bool {
        self.group.is_empty() && self.resource == "secrets"
    }

    pub(super) fn resolve(&mut self, at: &Field<'_>) {
        if let Some((resource, group)) = self.resource.split_once('.') {
            (self.resource, self.group) = (resource.to_owned(), group.to_owned());
        }
        if self.is_secrets() && at.value.get("namespaces").is_none() {
            at.problem(
                "Secrets are granted only by namespace: write {resource: secrets, namespaces: [NAME]}",
            );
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
    /// Further hosts that token requests and redirects may go to.
    #[serde(default)]
    #[schemars(transform = Format::Host)]
    pub auth_hosts: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct SecretName {
    /// `None` for the host's own namespace.
    pub namespace: Option<String>,
    pub name: String,
}
