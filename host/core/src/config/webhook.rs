//! One path, and how it is registered with Kubernetes.

use std::{path::PathBuf, time::Duration};

use k8s_openapi::{
    api::admissionregistration::v1::{MatchCondition, RuleWithOperations},
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};

use super::plugin::Plugin;

/// A checked config, with every default filled in and every path resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// The folder of modules.
    pub modules: PathBuf,
    pub webhooks: Vec<Webhook>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Webhook {
    pub path: String,
    pub kind: WebhookType,
    pub rules: Vec<RuleWithOperations>,
    pub namespace_selector: Option<LabelSelector>,
    pub object_selector: Option<LabelSelector>,
    pub match_conditions: Vec<MatchCondition>,
    pub match_policy: Option<String>,
    pub reinvocation_policy: Option<String>,
    /// `timeoutSeconds`.
    pub timeout: Duration,
    pub failure_policy: FailurePolicy,
    pub check_finalizer_removal: bool,
    /// The config's exemptions together with this webhook's own.
    pub exempt: Exempt,
    pub plugins: Vec<Plugin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WebhookType {
    Mutating,
    Validating,
}

/// What Kubernetes does when it cannot reach the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailurePolicy {
    Ignore,
    Fail,
}

/// Requests that are never sent to a webhook.
#[derive(Clone, Debug, PartialEq)]
pub struct Exempt {
    pub namespaces: Vec<String>,
    pub users: Vec<String>,
    pub groups: Vec<String>,
    /// Whether the namespaces that keep a cluster running are exempt too.
    pub system: bool,
    /// A namespace with this label key opts out.
    pub label: Option<String>,
}

impl Default for Exempt {
    fn default() -> Self {
        Self { namespaces: vec![], users: vec![], groups: vec![], system: true, label: None }
    }
}
