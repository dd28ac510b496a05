//! Rules, selectors and match conditions, checked so that Kubernetes accepts the registration.
//!
//! They are read into Kubernetes' own types, which accept anything. The types here only say which
//! keys and values a config may give them.
#![expect(dead_code, reason = "only the schemas of these types are used")]

use std::collections::BTreeMap;

use k8s_openapi::{
    api::admissionregistration::v1::RuleWithOperations,
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};
use schemars::JsonSchema;

use crate::validate::{Field, Format};

const DEFAULT_SCOPE: &str = "*";

#[derive(JsonSchema)]
#[schemars(title = "rule", rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Rule {
    /// "" is the core group; "*" is all.
    #[schemars(length(min = 1), transform = Format::ApiGroup)]
    api_groups: Vec<String>,
    #[schemars(length(min = 1), transform = Format::ApiVersion)]
    api_versions: Vec<String>,
    /// Plural names, such as pods or pods/status. "*" leaves out subresources; "*/*" is all.
    #[schemars(length(min = 1), transform = Format::RuleResource)]
    resources: Vec<String>,
    #[schemars(length(min = 1))]
    operations: Vec<Operation>,
    #[schemars(extend("enum" = ["Cluster", "Namespaced", "*"], "default" = DEFAULT_SCOPE))]
    scope: Option<String>,
}

#[derive(JsonSchema)]
#[schemars(extend("enum" = ["CREATE", "UPDATE", "DELETE", "CONNECT", "*"]))]
struct Operation(String);

/// A Kubernetes label selector.
#[derive(JsonSchema)]
#[schemars(title = "selector", rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Selector {
    #[schemars(transform = Format::LabelValue, extend("propertyNames" = {"format": Format::LabelKey}))]
    match_labels: Option<BTreeMap<String, String>>,
    match_expressions: Option<Vec<Requirement>>,
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
struct Requirement {
    #[schemars(transform = Format::LabelKey)]
    key: String,
    #[schemars(extend("enum" = ["In", "NotIn", "Exists", "DoesNotExist"]))]
    operator: String,
    #[schemars(transform = Format::LabelValue)]
    values: Option<Vec<String>>,
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
pub(super) struct Condition {
    #[schemars(transform = Format::ConditionName)]
    name: String,
    #[schemars(transform = Format::NotBlank)]
    expression: String,
}

pub(super) fn resolve_rule(rule: &mut RuleWithOperations, at: &Field<'_>) {
    rule.scope.get_or_insert_with(|| DEFAULT_SCOPE.into());
    for list in ["apiGroups", "apiVersions", "operations"].map(|key| at.get(key)) {
        let items = list.items();
        if items.len() > 1 && items.iter().any(|item| item.value == "*") {
            list.problem("\"*\" covers the others, so Kubernetes wants it alone");
        }
    }
    let resources = || rule.resources.iter().flatten().filter(|name| !name.is_empty());
    for narrow in resources() {
        if let Some(wide) = resources().find(|wide| *wide != narrow && covers(wide, narrow)) {
            at.get("resources").problem(format!("{wide:?} already covers {narrow:?}; keep one"));
        }
    }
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

pub(super) fn check_selector(selector: Option<&LabelSelector>, at: &Field<'_>) {
    let expressions = selector.iter().flat_map(|selector| &selector.match_expressions).flatten();
    for (expression, at) in expressions.zip(at.get("matchExpressions").items()) {
        let operator = expression.operator.as_str();
        let why = match (operator, expression.values.as_ref().map_or(0, Vec::len)) {
            _ if at.get("operator").is_rejected() => continue,
            ("In" | "NotIn", 0) => "needs at least one value",
            ("Exists" | "DoesNotExist", 1..) => "takes no values",
            _ => continue,
        };
        at.get("values").problem(format!("{operator} {why}"));
    }
}
