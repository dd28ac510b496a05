//! Rules, selectors and match conditions, checked so that Kubernetes accepts the registration.

use k8s_openapi::{
    api::admissionregistration::v1::{MatchCondition, RuleWithOperations},
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};

use super::names;
use crate::validate::Field;

pub(super) fn rule(field: &Field<'_>) -> RuleWithOperations {
    for key in ["apiGroups", "apiVersions", "operations"] {
        let list = field.get(key);
        let items = list.items();
        if items.len() > 1 && items.iter().any(|item| item.value == "*") {
            list.problem("\"*\" covers the others, so Kubernetes wants it alone");
        }
    }
    let resources = field.get("resources").parse_each(resource);
    for (index, narrow) in resources.iter().enumerate() {
        let mut others = resources.iter().enumerate().filter(|(other, _)| *other != index);
        if let Some((_, wide)) = others.find(|(_, wide)| *wide != narrow && covers(wide, narrow)) {
            field.get("resources").problem(format!("{wide:?} already covers {narrow:?}; keep one"));
        }
    }
    RuleWithOperations {
        api_groups: Some(field.get("apiGroups").parse_each(group)),
        api_versions: Some(field.get("apiVersions").parse_each(version)),
        operations: Some(field.get("operations").parse_each(|name| Ok(name.to_owned()))),
        resources: Some(resources),
        scope: field.get("scope").text().map(str::to_owned),
    }
}

// Kubernetes accepts any text in the next three, but then the rule silently matches nothing.

fn group(text: &str) -> Result<String, String> {
    match text {
        "core" | "v1" => Err("the core group is written \"\"".to_owned()),
        _ if matches!(text, "" | "*") || names::is_subdomain(text) => Ok(text.to_owned()),
        _ => Err(format!("{text:?} is not an API group, such as apps; versions go in apiVersions")),
    }
}

fn version(text: &str) -> Result<String, String> {
    if text == "*" || names::is_dns_label(text) {
        return Ok(text.to_owned());
    }
    Err(format!("{text:?} is not a version, such as v1; groups go in apiGroups"))
}

fn resource(text: &str) -> Result<String, String> {
    if text.splitn(2, '/').all(|part| part == "*" || names::is_dns_label(part)) {
        return Ok(text.to_owned());
    }
    Err(format!(
        "{text:?} is not a resource; write the lower-case plural, as in pods or pods/status"
    ))
}

fn covers(wide: &str, narrow: &str) -> bool {
    match (wide.split_once('/'), narrow.split_once('/')) {
        (Some(("*", "*")), _) => true,
        (None, None) => wide == "*",
        (Some((resource, "*")), Some((other, _))) => resource == other,
        (Some(("*", subresource)), Some((_, other))) => subresource == other,
        _ => false,
    }
}

pub(super) fn selector(field: &Field<'_>) -> Option<LabelSelector> {
    for (key, value) in field.get("matchLabels").entries() {
        if let Err(why) = names::qualified(key) {
            value.problem(why);
        }
        value.parse(names::label_value);
    }
    for expression in field.get("matchExpressions").items() {
        expression.get("key").parse(names::qualified);
        let values = expression.get("values");
        values.parse_each(names::label_value);
        match (expression.get("operator").text(), values.value.as_array().map(Vec::len)) {
            (Some(operator @ ("In" | "NotIn")), count) if count == Some(0) || !values.is_set() => {
                values.problem(format!("{operator} needs at least one value"));
            }
            (Some(operator @ ("Exists" | "DoesNotExist")), Some(1..)) => {
                values.problem(format!("{operator} takes no values"));
            }
            _ => {}
        }
    }
    serde_json::from_value(field.value.clone()).ok().flatten()
}

pub(super) fn conditions(field: &Field<'_>) -> Vec<MatchCondition> {
    let items = field.items();
    let named = items.iter().map(|item| item.get("name"));
    Field::check_unique(named.filter_map(|name| Some((name.text()?, name))), |name, line| {
        format!("the condition on line {line} is already named {name}")
    });
    let condition = |item: &Field<'_>| MatchCondition {
        name: item.get("name").parse(condition_name).unwrap_or_default(),
        expression: item.get("expression").parse(names::not_blank).unwrap_or_default(),
    };
    items.iter().map(condition).collect()
}

fn condition_name(text: &str) -> Result<String, String> {
    if text.starts_with("wadmit.dev/") {
        return Err("names under wadmit.dev/ are kept for the conditions that wadmit adds".into());
    }
    names::qualified(text)
}
