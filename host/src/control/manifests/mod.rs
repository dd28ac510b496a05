//! The webhook configurations that a config asks for.
//!
//! Every default that the API server would fill in is filled in here, and nothing that it would
//! leave out is present, so a stored configuration has drifted exactly when it is not equal.

mod rbac;
mod target;
#[cfg(test)]
mod tests;

use k8s_openapi::{
    ByteString,
    api::admissionregistration::v1::{
        MutatingWebhook, MutatingWebhookConfiguration, ServiceReference, ValidatingWebhook,
        ValidatingWebhookConfiguration, WebhookClientConfig,
    },
    apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta},
};
pub use rbac::roles;
pub use target::Target;
use wadmit_core::{
    config::{Config, FailurePolicy, Webhook, WebhookType},
    matching::exemptions,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Configurations {
    pub mutating: MutatingWebhookConfiguration,
    pub validating: ValidatingWebhookConfiguration,
}

/// Webhooks keep the config's order, which is the order that mutating ones are called in.
pub fn configurations(config: &Config, target: &Target) -> Configurations {
    let metadata = ObjectMeta { name: Some(target.name.clone()), ..ObjectMeta::default() };
    let of_type = |kind| config.webhooks.iter().filter(move |webhook| webhook.kind == kind);
    let mutating = of_type(WebhookType::Mutating).map(|webhook| mutating(webhook, target));
    let validating = of_type(WebhookType::Validating).map(|webhook| validating(webhook, target));
    Configurations {
        mutating: MutatingWebhookConfiguration {
            metadata: metadata.clone(),
            webhooks: list(mutating),
        },
        validating: ValidatingWebhookConfiguration { metadata, webhooks: list(validating) },
    }
}

fn validating(webhook: &Webhook, target: &Target) -> ValidatingWebhook {
    let service = ServiceReference {
        namespace: target.namespace.clone(),
        name: target.service.clone(),
        port: Some(target.port.into()),
        path: Some(webhook.path.clone()),
    };
    let failure_policy = match webhook.failure_policy {
        FailurePolicy::Ignore => "Ignore",
        FailurePolicy::Fail => "Fail",
    };
    ValidatingWebhook {
        name: webhook_name(&webhook.path),
        admission_review_versions: vec!["v1".into()],
        client_config: WebhookClientConfig {
            service: Some(service),
            ca_bundle: target.ca_bundle.clone().filter(|pem| !pem.is_empty()).map(ByteString),
            url: None,
        },
        rules: list(webhook.rules.clone()),
        namespace_selector: Some(stored_selector(exemptions::namespace_selector(
            webhook,
            Some(&target.namespace),
        ))),
        object_selector: Some(stored_selector(webhook.object_selector.clone().unwrap_or_default())),
        match_conditions: list(exemptions::registered_conditions(
            webhook,
            Some((&target.name, &target.namespace)),
        )),
        match_policy: Some(webhook.match_policy().into()),
        failure_policy: Some(failure_policy.into()),
        // Plugins can only read, so a dry run is safe.
        side_effects: "None".into(),
        timeout_seconds: webhook.timeout.as_secs().try_into().ok(),
    }
}

/// The entry for a mutating webhook. That of a validating one only lacks `reinvocationPolicy`.
pub fn mutating(webhook: &Webhook, target: &Target) -> MutatingWebhook {
    let common = validating(webhook, target);
    MutatingWebhook {
        reinvocation_policy: Some(webhook.reinvocation_policy().into()),
        name: common.name,
        admission_review_versions: common.admission_review_versions,
        client_config: common.client_config,
        rules: common.rules,
        namespace_selector: common.namespace_selector,
        object_selector: common.object_selector,
        match_conditions: common.match_conditions,
        match_policy: common.match_policy,
        failure_policy: common.failure_policy,
        side_effects: common.side_effects,
        timeout_seconds: common.timeout_seconds,
    }
}

/// `/mutate/pods` is `mutate.pods.wadmit.dev`, which users see in every denial. A path that would
/// give an invalid name, or another path's, is named by its hash instead.
fn webhook_name(path: &str) -> String {
    let segments: Vec<_> = path.split('/').skip(1).collect();
    let is_label = |segment: &&str| (1..=63).contains(&segment.len()) && !segment.contains('.');
    if path.len() <= 200 && segments.iter().all(is_label) {
        format!("{}.wadmit.dev", segments.join("."))
    } else {
        let hash = &wadmit_core::digest::sha256(path.as_bytes())[..16];
        format!("{hash}.path.wadmit.dev")
    }
}

fn stored_selector(selector: LabelSelector) -> LabelSelector {
    let expressions = selector.match_expressions.into_iter().flatten().map(|mut expression| {
        expression.values.take_if(|values| values.is_empty());
        expression
    });
    LabelSelector {
        match_labels: selector.match_labels.filter(|labels| !labels.is_empty()),
        match_expressions: list(expressions),
    }
}

/// The API server does not keep an empty list.
fn list<T>(items: impl IntoIterator<Item = T>) -> Option<Vec<T>> {
    Some(Vec::from_iter(items)).filter(|items| !items.is_empty())
}
