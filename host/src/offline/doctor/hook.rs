//! One webhook of a configuration, and whether the API server would call it for a request.

use k8s_openapi::{
    api::admissionregistration::v1::{MutatingWebhook, RuleWithOperations, ServiceReference},
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};
use serde_json::{Value, json};
use wadmit_core::selector::Selector;

use super::{
    conditions::Conditions,
    probe::{Labels, Probe},
};
use crate::control::lockout::NAME_LABEL;

pub(super) struct Hook {
    /// Its name, its configuration's, and where that was read.
    pub title: String,
    /// A validating webhook has the same fields but one.
    spec: MutatingWebhook,
    /// In base64, as written.
    pub ca_bundle: String,
    /// Whether an annotation asks a controller to fill `ca_bundle` in.
    pub injected: bool,
    conditions: Conditions,
}

#[derive(Debug, PartialEq)]
pub(super) enum Called {
    Yes,
    No,
    /// With what would settle it.
    Perhaps(String),
}

impl Called {
    /// A webhook is called only if every test says so.
    pub fn and(self, next: impl FnOnce() -> Self) -> Self {
        match self {
            Self::No => Self::No,
            Self::Yes => next(),
            doubt => Some(next()).filter(|next| *next == Self::No).unwrap_or(doubt),
        }
    }
}

impl Hook {
    pub fn read(
        configuration: &Value,
        webhook: &Value,
        origin: Option<&str>,
    ) -> Result<Self, String> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (kind, name) = (text(&configuration["kind"]), text(&configuration["metadata"]["name"]));
        let origin = origin.map(|origin| format!(" ({origin})")).unwrap_or_default();
        let title = format!("{} in {kind} {name}{origin}", text(&webhook["name"]));

        // Left as text: a bundle that is not base64 is a finding, not unreadable input.
        let mut webhook = webhook.clone();
        let ca_bundle = webhook.pointer_mut("/clientConfig/caBundle").map(Value::take);
        let mut spec: MutatingWebhook = serde_path_to_error::deserialize(webhook)
            .map_err(|error| format!("{title}: {error}"))?;
        if spec.client_config.service.is_none() && spec.client_config.url.is_none() {
            return Err(format!("{title}: clientConfig has neither a service nor a url"));
        }
        for selector in spec.namespace_selector.iter().chain(&spec.object_selector) {
            Selector::try_from(selector).map_err(|error| format!("{title}: {error}"))?;
        }
        if text(&configuration["apiVersion"]).ends_with("/v1beta1") {
            spec.failure_policy.get_or_insert_with(|| "Ignore".into());
        }

        let annotations = configuration["metadata"]["annotations"].as_object();
        Ok(Self {
            title,
            ca_bundle: text(&ca_bundle.unwrap_or_default()),
            injected: annotations.is_some_and(|all| all.keys().any(|key| key.contains("inject-"))),
            conditions: Conditions::compile(spec.match_conditions.as_deref().unwrap_or_default()),
            spec,
        })
    }

    pub fn rules(&self) -> &[RuleWithOperations] {
        self.spec.rules.as_deref().unwrap_or_default()
    }

    pub fn service(&self) -> Option<&ServiceReference> {
        self.spec.client_config.service.as_ref()
    }

    pub fn fails_closed(&self) -> bool {
        self.spec.failure_policy.as_deref() != Some("Ignore")
    }

    pub fn timeout_seconds(&self) -> i32 {
        self.spec.timeout_seconds.unwrap_or(10)
    }

    pub fn is_called_for(&self, probe: &Probe) -> Called {
        let covered =
            self.rules().iter().any(|rule| probe.target().is_covered_by(rule, probe.operation));
        let namespace = probe.namespace.as_deref().unwrap_or_default();
        (if covered { Called::Yes } else { Called::No })
            .and(|| {
                let known = json!({NAME_LABEL: namespace});
                let doubt = format!("the labels of the Namespace {namespace}, which was not given");
                selects(&self.spec.namespace_selector, &probe.namespace_labels, &known, doubt)
            })
            .and(|| {
                let doubt = "the labels of the webhook's pods, whose workload was not given".into();
                selects(&self.spec.object_selector, &probe.labels, &json!({}), doubt)
            })
            .and(|| self.conditions.evaluate(probe))
    }
}

/// `known` holds the labels that are certain even where the rest are unknown.
fn selects(
    selector: &Option<LabelSelector>,
    labels: &Labels,
    known: &Value,
    doubt: String,
) -> Called {
    let selector = selector.clone().unwrap_or_default();
    let test = |selector: &LabelSelector, labels: &Value| {
        let matches = |selector: Selector| {
            selector.matches(|key| labels[key].as_str().or(known[key].as_str()))
        };
        if Selector::try_from(selector).is_ok_and(matches) { Called::Yes } else { Called::No }
    };
    match labels {
        Labels::Any => Called::Yes,
        Labels::Exactly(labels) => test(&selector, labels),
        Labels::Unknown => {
            let mut certain = selector.clone();
            let is_known = |key: &str| known.get(key).is_some();
            certain.match_labels.iter_mut().for_each(|all| all.retain(|key, _| is_known(key)));
            certain
                .match_expressions
                .iter_mut()
                .for_each(|all| all.retain(|one| is_known(&one.key)));
            test(&certain, known)
                .and(|| if certain == selector { Called::Yes } else { Called::Perhaps(doubt) })
        }
    }
}
