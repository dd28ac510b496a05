//! One webhook of anyone's configuration.

use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhook, RuleWithOperations, ServiceReference,
};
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

pub(super) struct WebhookEntry {
    /// Its name, its configuration's, and where that was read.
    pub title: String,
    name: String,
    calls: Calls,
    pub service: Option<ServiceReference>,
    pub fails_closed: bool,
    pub timeout_seconds: i32,
    /// In base64, as written.
    pub ca_bundle: String,
    /// Whether an annotation asks a controller to fill `ca_bundle` in.
    pub injected: bool,
    matcher: Matcher,
}

impl WebhookEntry {
    pub fn read(title: String, configuration: &Value, webhook: &Value) -> Result<Self, EntryError> {
        // Left as text: a bundle that is not base64 is a finding, not unreadable input.
        let mut webhook = webhook.clone();
        let ca_bundle = webhook.pointer_mut("/clientConfig/caBundle").map(Value::take);
        let spec: MutatingWebhook = serde_path_to_error::deserialize(webhook)?;
        if spec.client_config.service.is_none() && spec.client_config.url.is_none() {
            return Err(EntryError::NoAddress);
        }
        let is_beta = text(configuration, "/apiVersion").ends_with("/v1beta1");
        let annotations = configuration["metadata"]["annotations"].as_object();
        Ok(Self {
            title,
            name: spec.name.clone(),
            calls: Calls::of(
                configuration["kind"] == "MutatingWebhookConfiguration",
                spec.reinvocation_policy.as_deref().unwrap_or_default(),
            ),
            service: spec.client_config.service.clone(),
            fails_closed: spec.failure_policy.as_ref().map_or(!is_beta, |it| it != "Ignore"),
            timeout_seconds: spec.timeout_seconds.unwrap_or(if is_beta { 30 } else { 10 }),
            ca_bundle: text(&ca_bundle.unwrap_or_default(), "").into(),
            injected: annotations.is_some_and(|all| all.keys().any(|key| key.contains("inject-"))),
            matcher: Matcher::new(spec)?,
        })
    }

    pub fn rules(&self) -> &[RuleWithOperations] {
        self.matcher.rules()
    }

    pub fn waited(&self) -> Waited<'_> {
        let seconds = self.timeout_seconds.unsigned_abs().into();
        Waited { name: &self.name, matcher: &self.matcher, seconds, calls: self.calls }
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
