//! Whether the API server would send a request to a webhook, as far as that can be told here.

use k8s_openapi::{
    api::admissionregistration::v1::MatchCondition,
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};
use serde_json::Value;
use wadmit_core::{
    condition::Undecided,
    config::{Target, Webhook},
    selector::Selector,
};

use super::{attempt::Attempt, catalog::Catalog};
use crate::control::{lockout, lockout::NAME_LABEL};

/// The API server calls no webhook for these, so that a broken one can always be removed.
const UNGUARDED_GROUP: &str = "admissionregistration.k8s.io";

/// What could not be evaluated and was taken to hold, or else why the request is not sent.
pub type Match = Result<Vec<String>, String>;

pub fn check(webhook: &Webhook, attempt: &Attempt, catalog: &Catalog) -> Match {
    let mut assumed = rules(webhook, attempt)?;
    assumed.extend(namespace(webhook, attempt, catalog)?);
    if let Some(selector) = &webhook.object_selector {
        let is_chosen = |object: &&Value| {
            // The likes of PodExecOptions have no labels to match, which only an empty selector forgives.
            object["metadata"].is_object()
                && holds(selector, |key| label(&object["metadata"]["labels"], key))
        };
        let is_empty = Selector::try_from(selector) == Ok(Selector::default());
        if !is_empty && ![attempt.object(), attempt.old_object()].iter().any(is_chosen) {
            return Err("its objectSelector does not match".into());
        }
    }
    assumed.extend(conditions(webhook, attempt, catalog)?);
    Ok(assumed)
}

fn rules(webhook: &Webhook, attempt: &Attempt) -> Match {
    let target = Target {
        group: attempt.text("/resource/group"),
        version: Some(attempt.text("/resource/version")),
        resource: attempt.text("/resource/resource"),
        subresource: attempt.text("/subResource"),
        namespaced: attempt.is_namespaced(),
    };
    let operation = attempt.text("/operation");
    let covers =
        |target: Target<'_>| webhook.rules.iter().any(|rule| target.is_covered_by(rule, operation));
    if webhook.rules.is_empty() {
        return Err("it has no rules, so only --path reaches it".into());
    }
    if target.group == UNGUARDED_GROUP {
        return Err(format!("Kubernetes calls no webhook for {UNGUARDED_GROUP}"));
    }
    if covers(target) {
        return Ok(vec![]);
    }
    if webhook.match_policy.as_deref() != Some("Exact")
        && covers(Target { version: None, ..target })
    {
        return Ok(vec![
            "the conversion to the version in its rules, which needs an API server".into(),
        ]);
    }
    let slash = if target.subresource.is_empty() { "" } else { "/" };
    let mut why =
        format!("no rule covers {operation} of {}{slash}{}", target.resource, target.subresource);
    let mut groups = webhook.rules.iter().flat_map(|rule| rule.api_groups.iter().flatten());
    if attempt.guessed && groups.any(|group| group == target.group || group == "*") {
        why += " (a namespaced resource of that name is a guess: give the CRD with --objects)";
    }
    Err(why)
}

/// The config's own, and those that a registration adds for exempt users and system accounts.
fn conditions(webhook: &Webhook, attempt: &Attempt, catalog: &Catalog) -> Match {
    let mut assumed = Vec::new();
    for MatchCondition { name, expression } in lockout::match_conditions(webhook) {
        let condition = catalog.condition(expression);
        match condition.holds(attempt.request(), attempt.object(), attempt.old_object()) {
            Ok(true) => {}
            Ok(false) => return Err(format!("the matchCondition {name} is false")),
            Err(Undecided::Missing(_)) => assumed.push(format!(
                "the matchCondition {name}, which reads a key that is absent; in a cluster that is \
                 an error, settled by failurePolicy, so test with has() first"
            )),
            Err(Undecided::Unsupported) => {
                assumed.push(format!("the matchCondition {name}, which needs an API server"));
            }
        }
    }
    Ok(assumed)
}

fn namespace(webhook: &Webhook, attempt: &Attempt, catalog: &Catalog) -> Match {
    let name = match attempt.text("/namespace") {
        _ if attempt.is_for_namespace() => attempt.name(),
        "" => return Ok(vec![]),
        name => name,
    };
    let own = attempt.is_for_namespace().then(|| &attempt.subject()["metadata"]["labels"]);
    let labels = own.or(catalog.labels_of(name));
    // Of a namespace that was not seen, only the label that holds its name is known.
    let whole = lockout::namespace_selector(webhook, None);
    let mut known = whole.clone();
    if labels.is_none() {
        known.match_labels.iter_mut().for_each(|all| all.retain(|key, _| key == NAME_LABEL));
        known.match_expressions.iter_mut().for_each(|all| all.retain(|it| it.key == NAME_LABEL));
    }
    if !holds(&known, |key| if key == NAME_LABEL { Some(name) } else { label(labels?, key) }) {
        return Err(format!("the namespace {name} is exempt, or outside its namespaceSelector"));
    }
    let unknown = format!("the labels of the namespace {name}; give its Namespace with --objects");
    Ok(if known == whole { vec![] } else { vec![unknown] })
}

fn label<'a>(labels: &'a Value, key: &str) -> Option<&'a str> {
    labels[key].as_str()
}

fn holds<'a>(selector: &LabelSelector, label: impl Fn(&str) -> Option<&'a str>) -> bool {
    Selector::try_from(selector).expect("the config's selectors were checked").matches(label)
}
