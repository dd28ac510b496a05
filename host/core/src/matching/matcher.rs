//! A webhook's rules, selectors and conditions, tested in the API server's order.

use std::{borrow::Cow, collections::BTreeMap};

use k8s_openapi::{
    api::admissionregistration::v1::{MutatingWebhook, RuleWithOperations},
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};
use serde_json::Value;

use super::{
    condition::Condition,
    exemptions::{self, NAME_LABEL},
    outcome::{Match, Mismatch, Unknown},
    rules::Target,
    team,
};
use crate::{
    config::Webhook,
    json::{Kind, Node},
    review::Request,
    selector::{self, Selector},
};

#[derive(Clone, Debug)]
pub enum Labels {
    Known(BTreeMap<String, String>),
    Unknown,
    /// The request stands for many, so some of them match whatever the selector is.
    Any,
}

impl Labels {
    /// Those in an object's metadata.
    pub fn of(object: &Value) -> Self {
        let labels = object["metadata"]["labels"].as_object().into_iter().flatten();
        Self::Known(labels.filter_map(|(k, v)| Some((k.clone(), v.as_str()?.into()))).collect())
    }
}

/// A request, with what the API server would know besides.
pub struct Input<'a> {
    pub request: &'a Request,
    /// Those of the request's namespace. A request for a Namespace is judged by its own.
    pub namespace_labels: &'a Labels,
    /// In place of those of the request's objects, for a request that is only imagined.
    pub object_labels: Option<&'a Labels>,
}

pub struct Matcher {
    rules: Vec<RuleWithOperations>,
    pub(super) exact_version: bool,
    pub(super) namespace_selector: Selector,
    pub(super) object_selector: Selector,
    conditions: Vec<Condition>,
}

impl Matcher {
    /// For an entry of a webhook configuration. A validating one has the same fields but one.
    pub fn new(webhook: MutatingWebhook) -> Result<Self, selector::Error> {
        let read = |given: Option<LabelSelector>| Selector::try_from(&given.unwrap_or_default());
        let conditions = webhook.match_conditions.into_iter().flatten();
        Ok(Self {
            rules: webhook.rules.unwrap_or_default(),
            exact_version: webhook.match_policy.as_deref() == Some("Exact"),
            namespace_selector: read(webhook.namespace_selector)?,
            object_selector: read(webhook.object_selector)?,
            conditions: conditions.map(Condition::new).collect(),
        })
    }

    /// For one of the config's webhooks, with the exemptions that its registration adds.
    pub fn registered(webhook: &Webhook) -> Self {
        let entry = MutatingWebhook {
            rules: Some(webhook.rules.clone()),
            match_policy: webhook.match_policy.clone(),
            namespace_selector: Some(exemptions::namespace_selector(webhook, None)),
            object_selector: webhook.object_selector.clone(),
            match_conditions: Some(exemptions::match_conditions(webhook)),
            ..MutatingWebhook::default()
        };
        Self::new(entry).expect("the config's selectors were checked")
    }

    pub fn rules(&self) -> &[RuleWithOperations] {
        &self.rules
    }

    pub fn matches(&self, input: &Input<'_>) -> Match {
        self.match_rules(input.request).and(|| self.match_filters(input))
    }

    /// The selectors and conditions alone.
    pub fn match_filters(&self, input: &Input<'_>) -> Match {
        let selected = self.match_namespace(input).and(|| self.match_object(input));
        // Of requests in any namespace, some are in a team's.
        let is_anywhere = matches!(input.namespace_labels, Labels::Any);
        let conditions = self.conditions.iter();
        conditions
            .filter(|it| !is_anywhere || it.name() != team::CONDITION)
            .fold(selected, |all, each| all.and(|| each.evaluate(input.request)))
    }

    /// The rules alone, which read none of the request's objects.
    pub fn match_rules(&self, request: &Request) -> Match {
        let ([group, version, resource], subresource) = (request.resource(), request.subresource());
        let covers = |version| {
            let namespaced = !request.namespace().is_empty() && !is_for_namespace(request);
            let (group, resource, subresource) = (&*group, &*resource, &*subresource);
            Target { group, version, resource, subresource, namespaced }
                .is_covered_by(&self.rules, request.operation().as_str())
        };
        if group == "admissionregistration.k8s.io" {
            Match::No(Mismatch::AdmissionRegistration)
        } else if covers(Some(&version)) {
            Match::Yes
        } else if !self.exact_version && covers(None) {
            Unknown::Conversion.into()
        } else {
            Match::No(Mismatch::Rules)
        }
    }

    fn match_namespace(&self, &Input { request, namespace_labels, .. }: &Input<'_>) -> Match {
        let name = || namespace_name(request).into_owned();
        match selects_namespace(&self.namespace_selector, request, namespace_labels) {
            Some(true) => Match::Yes,
            Some(false) => Match::No(Mismatch::NamespaceSelector(name())),
            None => Unknown::NamespaceLabels(name()).into(),
        }
    }

    fn match_object(&self, &Input { request, object_labels, .. }: &Input<'_>) -> Match {
        let selector = &self.object_selector;
        let selected = match object_labels {
            _ if selector.requirements() == 0 => true,
            None => selects_object(selector, request),
            Some(Labels::Known(labels)) => selector.matches(|key| labels.get(key)),
            Some(Labels::Any) => true,
            Some(Labels::Unknown) => return Unknown::ObjectLabels.into(),
        };
        if selected { Match::Yes } else { Match::No(Mismatch::ObjectSelector) }
    }
}

/// `None` if that depends on labels that are not known.
pub(super) fn selects_namespace(
    selector: &Selector,
    request: &Request,
    namespace_labels: &Labels,
) -> Option<bool> {
    let name = namespace_name(request);
    match namespace_labels {
        Labels::Any => Some(true),
        _ if is_for_namespace(request) => Some(selector.matches(|key| match key {
            NAME_LABEL => Some(name.clone()),
            _ => labels(request.object().or(request.old_object())?)?.text(key),
        })),
        _ if name.is_empty() => Some(true),
        Labels::Known(labels) => Some(selector.matches(|key| match key {
            NAME_LABEL => Some(&*name),
            _ => labels.get(key).map(String::as_str),
        })),
        Labels::Unknown => selector.matches_known(&[(NAME_LABEL, &name)]),
    }
}

/// Whether it selects the request's new object or its old one.
pub(super) fn selects_object(selector: &Selector, request: &Request) -> bool {
    // The likes of PodExecOptions have no labels to match, which only an empty selector forgives.
    let selects = |object: Node<'_>| {
        object.get("metadata").is_some_and(|metadata| metadata.kind() == Kind::Map)
            && selector.matches(|key| labels(object)?.text(key))
    };
    selector.requirements() == 0
        || request.object().into_iter().chain(request.old_object()).any(selects)
}

fn namespace_name(request: &Request) -> Cow<'_, str> {
    if is_for_namespace(request) { request.display_name() } else { request.namespace() }
}

fn is_for_namespace(request: &Request) -> bool {
    let [group, _, resource] = request.resource();
    group.is_empty() && resource == "namespaces"
}

fn labels(object: Node<'_>) -> Option<Node<'_>> {
    object.get("metadata")?.get("labels")
}
