//! Whether one version of a webhook's entry matches a request that some version has sent.
//!
//! A test that all the versions share has passed already. Leaving those out saves work, and settles
//! many that only the API server could make.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use cel::common::types::{CelBool, CelDouble, CelInt, CelList, CelMapKey, CelNull, CelString};
use k8s_openapi::{
    api::admissionregistration::v1::MutatingWebhook,
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};

use super::{
    matcher::{Input, Labels, Matcher},
    outcome::Match,
};
use crate::{
    expr::{Budget, Object, Rule, STEPS, Scalar, Value, all},
    json::{Kind, Node},
    review::Request,
};

const VARIABLES: [&str; 3] = ["request", "object", "oldObject"];

/// For each key or value that is converted for CEL.
const VALUE_BYTES: usize = 160;

/// Throughout, `None` is a test that cannot be made here.
pub struct OpenTests {
    /// Without the conditions.
    matcher: Option<Matcher>,
    are_rules_open: bool,
    conditions: Vec<Option<Rule>>,
}

impl OpenTests {
    /// The tests of `entry` that a request may fail though it has passed those of one of `senders`.
    pub fn new(entry: &MutatingWebhook, senders: &[&MutatingWebhook]) -> Self {
        let conditions = entry.match_conditions.iter().flatten().filter(|condition| {
            let has_it = |sender: &&MutatingWebhook| {
                sender
                    .match_conditions
                    .iter()
                    .flatten()
                    .any(|it| it.expression == condition.expression)
            };
            !senders.iter().all(has_it)
        });
        let selectors = senders.iter().map(|it| it.namespace_selector.clone().unwrap_or_default());
        let selectors = Vec::from_iter(selectors);
        let namespace_selector =
            entry.namespace_selector.clone().map(|it| unshared(it, &selectors));
        let open = MutatingWebhook { namespace_selector, match_conditions: None, ..entry.clone() };
        Self {
            matcher: Matcher::new(open).ok(),
            are_rules_open: (senders.iter())
                .any(|it| it.rules != entry.rules || it.match_policy != entry.match_policy),
            conditions: conditions
                .map(|it| Rule::compile_with(&it.expression, &VARIABLES))
                .collect(),
        }
    }

    pub fn rules_match(&self, request: &Request) -> Option<bool> {
        if !self.are_rules_open {
            return Some(true);
        }
        // These rules might have taken the request in the version that the client wrote.
        let matcher = self.matcher.as_ref()?;
        let matches = decided(matcher.match_rules(request))?;
        let is_sure = matcher.rules().is_empty() || matches && !matcher.exact_version;
        (is_sure || !is_converted(request)).then_some(matches)
    }

    pub fn selectors_match(&self, request: &Request, namespace_labels: &Labels) -> Option<bool> {
        let input = Input { request, namespace_labels, object_labels: None };
        decided(self.matcher.as_ref()?.match_filters(&input))
    }

    /// The most memory that [`conditions_hold`](Self::conditions_hold) takes. 0 if it has nothing to do.
    pub fn condition_bytes(&self, request: &Request) -> usize {
        if self.conditions.iter().all(Option::is_none) {
            return 0;
        }
        let json = request.json();
        json.raw().len() + VALUE_BYTES * (json.values().min(VARIABLES.len() * STEPS) + STEPS / 8)
    }

    /// Its time is bounded, as that of a CRD's rules is.
    pub fn conditions_hold(&self, request: &Request) -> Option<bool> {
        let converted = VARIABLES.map(|_| OnceLock::new());
        let variable = |name: &str| {
            let convert = || {
                let budget = Budget::new();
                let value = match name {
                    "request" if is_converted(request) => None,
                    "request" => attributes(request, &budget),
                    "object" => request.object().map_or(null(), |it| value(it, &budget)),
                    _ => request.old_object().map_or(null(), |it| value(it, &budget)),
                };
                value.unwrap_or_else(|| Box::new(Scalar::Unknown))
            };
            let index = VARIABLES.iter().position(|it| *it == name)?;
            Some(&**converted[index].get_or_init(convert))
        };
        let budget = Budget::new();
        all(self.conditions.iter().map(|rule| rule.as_ref()?.holds_with(&variable, &budget)))
    }
}

/// `selector` without the requirements that all of `others` have too.
fn unshared(mut selector: LabelSelector, others: &[LabelSelector]) -> LabelSelector {
    selector.match_labels.get_or_insert_default().retain(|key, value| {
        !others.iter().all(|it| it.match_labels.as_ref().and_then(|it| it.get(key)) == Some(value))
    });
    selector.match_expressions.get_or_insert_default().retain(|expression| {
        !others.iter().all(|it| it.match_expressions.iter().flatten().any(|it| it == expression))
    });
    selector
}

fn decided(outcome: Match) -> Option<bool> {
    match outcome {
        Match::Yes => Some(true),
        Match::No(_) => Some(false),
        Match::Maybe(_) => None,
    }
}

fn is_converted(request: &Request) -> bool {
    let [sent, written] = ["resource", "requestResource"].map(|key| request.json().get(key));
    sent.zip(written.and_then(Node::non_null)).is_some_and(|(sent, written)| !sent.same_as(written))
}

fn null() -> Option<Value> {
    Some(Box::new(CelNull))
}

/// The request without its objects, which a condition has as variables of their own.
fn attributes(request: &Request, budget: &Budget) -> Option<Value> {
    map(request.json(), &["object", "oldObject"], budget)
}

/// `None` if it is beyond the budget.
fn value(node: Node<'_>, budget: &Budget) -> Option<Value> {
    let is_plain = !matches!(node.kind(), Kind::List | Kind::Map);
    budget.spend_on(if is_plain { node.raw().len() } else { 0 })?;
    Some(match (node.kind(), node.as_i64()) {
        (Kind::Null, _) => Box::new(CelNull),
        (Kind::Bool, _) => Box::new(CelBool::from(node.as_bool()?)),
        (Kind::Number, Some(whole)) => Box::new(CelInt::from(whole)),
        (Kind::Number, None) => Box::new(CelDouble::from(node.decode::<f64>().ok()?)),
        (Kind::String, _) => Box::new(CelString::from(node.as_str()?.into_owned())),
        (Kind::List, _) => {
            let items = node.items().map(|item| value(item, budget));
            Box::new(CelList::from(items.collect::<Option<Vec<_>>>()?))
        }
        (Kind::Map, _) => map(node, &[], budget)?,
    })
}

fn map(node: Node<'_>, without: &[&str], budget: &Budget) -> Option<Value> {
    let entries =
        node.entries().filter(|(key, _)| !without.contains(&&**key)).map(|(key, node)| {
            budget.spend_on(key.len())?;
            Some((key.into_owned().into(), value(node, budget)?))
        });
    let entries: HashMap<CelMapKey<'static>, Value> = entries.collect::<Option<_>>()?;
    Some(Box::new(Object {
        entries: Arc::new(entries.into()),
        has_properties: false,
        has_unknown: false,
    }))
}
