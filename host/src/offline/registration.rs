//! One of the config's webhooks as the API server would know it, and why it is called or not.

use std::sync::Arc;

use wadmit_core::matching::{Matcher, Mismatch, Unknown, lists};

use super::request::SimulatedRequest;
use crate::webhook::Webhook;

pub struct Registration {
    pub webhook: Arc<Webhook>,
    pub matcher: Matcher,
}

impl Registration {
    pub fn new(webhook: &Arc<Webhook>) -> Self {
        Self { webhook: webhook.clone(), matcher: Matcher::registered(&webhook.config) }
    }

    pub(super) fn describe_mismatch(&self, why: Mismatch, request: &SimulatedRequest) -> String {
        let (rules, group) = (self.matcher.rules(), request.text("/resource/group"));
        match why {
            _ if rules.is_empty() => "it has no rules, so only --path reaches it".into(),
            Mismatch::AdmissionRegistration => format!("Kubernetes calls no webhook for {group}"),
            Mismatch::Rules => {
                let [operation, resource, subresource] =
                    ["/operation", "/resource/resource", "/subResource"].map(|at| request.text(at));
                let slash = if subresource.is_empty() { "" } else { "/" };
                let mut why =
                    format!("no rule covers {operation} of {resource}{slash}{subresource}");
                if request.guessed && rules.iter().any(|rule| lists(&rule.api_groups, group)) {
                    why += " (a namespaced resource of that name is a guess: give the CRD with --objects)";
                }
                why
            }
            Mismatch::NamespaceSelector(name) => {
                format!("the namespace {name} is exempt, or outside its namespaceSelector")
            }
            Mismatch::ObjectSelector => "its objectSelector does not match".into(),
            Mismatch::Condition(name) => format!("the matchCondition {name} is false"),
        }
    }
}

pub(super) fn describe_unknown(unknown: Unknown) -> String {
    match unknown {
        Unknown::Conversion => {
            "the conversion to the version in its rules, which needs an API server".into()
        }
        Unknown::NamespaceLabels(name) => {
            format!("the labels of the namespace {name}; give its Namespace with --objects")
        }
        Unknown::ObjectLabels => "the object's labels".into(),
        Unknown::MissingKey { condition, .. } => format!(
            "the matchCondition {condition}, which reads a key that is absent; in a cluster that \
             is an error, settled by failurePolicy, so test with has() first"
        ),
        Unknown::Condition(name) => format!("the matchCondition {name}, which needs an API server"),
    }
}
