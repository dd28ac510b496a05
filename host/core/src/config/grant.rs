//! What a plugin may read beyond its request.

use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LookupGrant {
    /// The plural name, such as `rayjobs`.
    pub resource: String,
    /// Empty for the core group.
    pub group: String,
    /// Empty for all.
    pub namespaces: Vec<String>,
    /// Empty for all.
    pub names: Vec<String>,
}

impl LookupGrant {
    pub fn is_secrets(&self) -> bool {
        self.group.is_empty() && self.resource == "secrets"
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RegistryGrant {
    /// A lower-case host name or address, with its port if it has one.
    pub host: String,
    pub auth_secret: Option<SecretName>,
    pub ca_file: Option<PathBuf>,
    /// Further hosts that token requests and redirects may go to.
    pub auth_hosts: Vec<String>,
}

/// Written `name` or `namespace/name`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SecretName {
    /// `None` for the host's own namespace.
    pub namespace: Option<String>,
    pub name: String,
}
