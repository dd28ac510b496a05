//! One webhook of anyone's configuration.

use std::{collections::BTreeMap, fmt};

use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhook, RuleWithOperations, ServiceReference,
};
use serde::Serialize;
use serde_json::Value;
use wadmit_core::{
    matching::{
        Input, Match, Matcher, Mismatch, Unknown,
        timeouts::{Calls, Waited},
    },
    selector,
};

use super::scenario::Scenario;
use crate::offline::manifest::text;

#[derive(Debug, thiserror::Error)]
pub enum EntryError {
    #[error(transparent)]
    Field(#[from] serde_path_to_error::Error<serde_json::Error>),
    #[error("clientConfig has neither a service nor a url")]
    NoAddress,
    #[error(transparent)]
    Selector(#[from] selector::Error),
}

/// Where a webhook is, or with no `name`, a whole configuration.
#[derive(Clone, Debug, Serialize)]
pub(super) struct WebhookId {
    pub name: Option<String>,
    pub kind: String,
    pub configuration: String,
    /// `file:line`, unless it is in a cluster.
    pub origin: Option<String>,
    /// `namespace/name`, unless it has a URL.
    pub service: Option<String>,
}

impl WebhookId {
    pub fn of(configuration: &Value, webhook: &Value, origin: Option<&str>) -> Self {
        let service = webhook.pointer("/clientConfig/service").filter(|it| it.is_object());
        Self {
            name: webhook["name"].as_str().map(Into::into),
            kind: text(configuration, "/kind").into(),
            configuration: text(configuration, "/metadata/name").into(),
            origin: origin.map(Into::into),
            service: service.map(|it| format!("{}/{}", text(it, "/namespace"), text(it, "/name"))),
        }
    }
}

impl fmt::Display for WebhookId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.iter().try_for_each(|name| write!(f, "{name} in "))?;
        write!(f, "{} {}", self.kind, self.configuration)?;
        self.origin.iter().try_for_each(|origin| write!(f, " ({origin})"))
    }
}

pub(super) struct WebhookEntry {
    pub id: WebhookId,
    calls: Calls,
    pub service: Option<ServiceReference>,
    pub fails_closed: bool,
    pub timeout_seconds: i32,
    /// In base64, as written.
    pub ca_bundle: String,
    /// Its configuration's.
    pub annotations: BTreeMap<String, String>,
    matcher: Matcher,
}

impl WebhookEntry {
    pub fn read(id: WebhookId, configuration: &Value, webhook: &Value) -> Result<Self, EntryError> {
        // Left as text: a bundle that is not base64 is a finding, not unreadable input.
        let mut webhook = webhook.clone();
        let ca_bundle = webhook.pointer_mut("/clientConfig/caBundle").map(Value::take);
        let spec: MutatingWebhook = serde_path_to_error::deserialize(webhook)?;
        if spec.client_config.service.is_none() && spec.client_config.url.is_none() {
            return Err(EntryError::NoAddress);
        }
        let is_beta = text(configuration, "/apiVersion").ends_with("/v1beta1");
        let annotations = configuration["metadata"]["annotations"].as_object();
        let annotations = annotations.into_iter().flatten();
        Ok(Self {
            id,
            calls: Calls::of(
                configuration["kind"] == "MutatingWebhookConfiguration",
                spec.reinvocation_policy.as_deref().unwrap_or_default(),
            ),
            service: spec.client_config.service.clone(),
            fails_closed: spec.failure_policy.as_ref().map_or(!is_beta, |it| it != "Ignore"),
            timeout_seconds: spec.timeout_seconds.unwrap_or(if is_beta { 30 } else { 10 }),
            ca_bundle: text(&ca_bundle.unwrap_or_default(), "").into(),
            annotations: annotations
                .map(|(key, value)| (key.clone(), text(value, "").into()))
                .collect(),
            matcher: Matcher::new(spec)?,
        })
    }

    pub fn rules(&self) -> &[RuleWithOperations] {
        self.matcher.rules()
    }

    pub fn waited(&self) -> Waited<'_> {
        let seconds = self.timeout_seconds.unsigned_abs().into();
        let name = self.id.name.as_deref().unwrap_or_default();
        Waited { name, matcher: &self.matcher, seconds, calls: self.calls }
    }

    pub fn matches(&self, scenario: &Scenario) -> Match {
        let Scenario { request, namespace_labels, labels } = scenario;
        if !scenario.target().is_covered_by(self.rules(), request.text("/operation")) {
            return Match::No(Mismatch::Rules);
        }
        // An object too large to read cannot show that a selector or a condition spares it.
        let Ok(request) = &request.parse() else { return Match::Yes };
        let input = Input { request, namespace_labels, object_labels: Some(labels) };
        match self.matcher.match_filters(&input) {
            Match::Maybe(mut unknowns) => {
                unknowns.retain(|unknown| !fails_a_real_request(unknown));
                if unknowns.is_empty() { Match::Yes } else { Match::Maybe(unknowns) }
            }
            decided => decided,
        }
    }
}

/// A real request lacks these keys too, and under `Fail` the error refuses it. Any other key may
/// be missing only from the simulation.
fn fails_a_real_request(unknown: &Unknown) -> bool {
    matches!(unknown, Unknown::MissingKey { key, .. } if key == "namespace" || key == "subResource")
}
