//! The grants that a plugin's settings call for.

use serde::Serialize;

/// What a plugin would look up with its settings.
///
/// It grants nothing. `wadmit check` compares it with the config and prints the lines to add. Pass
/// the function that makes it to [`plugin!`](crate::plugin).
///
/// ```
/// # use wadmit_sdk::{Needs, NoSettings};
/// fn needs(_: &NoSettings) -> Needs {
///     Needs::default().lookup("nodes").kind("batch/v1", "Job")
/// }
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[must_use]
pub struct Needs {
    lookups: Vec<String>,
    kinds: Vec<Kind>,
    registries: Vec<Registry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Kind {
    api_version: String,
    kind: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Registry {
    host: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    auth_secret: Option<String>,
}

fn add<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

impl Needs {
    /// A resource, as the config's `lookups` spells it.
    ///
    /// ```
    /// let needs = wadmit_sdk::Needs::default().lookup("localqueues.kueue.x-k8s.io");
    /// ```
    pub fn lookup(mut self, resource: &str) -> Self {
        add(&mut self.lookups, resource.into());
        self
    }

    /// A resource known only by its kind, as an owner is.
    ///
    /// ```
    /// let needs = wadmit_sdk::Needs::default().kind("ray.io/v1", "RayJob");
    /// ```
    pub fn kind(mut self, api_version: &str, kind: &str) -> Self {
        add(&mut self.kinds, Kind { api_version: api_version.into(), kind: kind.into() });
        self
    }

    /// A registry. With `auth_secret`, the plugin loads only if the grant names the same Secret.
    ///
    /// ```
    /// let needs = wadmit_sdk::Needs::default().registry("harbor.example.com", Some("pull-secret"));
    /// ```
    pub fn registry(mut self, host: &str, auth_secret: Option<&str>) -> Self {
        add(
            &mut self.registries,
            Registry { host: host.into(), auth_secret: auth_secret.map(Into::into) },
        );
        self
    }
}
