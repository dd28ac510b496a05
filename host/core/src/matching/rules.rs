//! Which requests a rule covers, as the API server decides it.

use k8s_openapi::api::admissionregistration::v1::RuleWithOperations;

/// What a request is for.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    pub group: &'a str,
    /// `None` for any version.
    pub version: Option<&'a str>,
    pub resource: &'a str,
    /// Empty for the resource itself.
    pub subresource: &'a str,
    pub namespaced: bool,
}

impl Target<'_> {
    pub fn is_covered_by(&self, rules: &[RuleWithOperations], operation: &str) -> bool {
        let names_resource = |pattern: &String| {
            let (resource, subresource) = pattern.split_once('/').unwrap_or((pattern, ""));
            fits(resource, self.resource) && fits(subresource, self.subresource)
        };
        let scope = if self.namespaced { "Namespaced" } else { "Cluster" };
        rules.iter().any(|rule| {
            rule.resources.iter().flatten().any(names_resource)
                && lists(&rule.operations, operation)
                && lists(&rule.api_groups, self.group)
                && self.version.is_none_or(|version| lists(&rule.api_versions, version))
                && fits(rule.scope.as_deref().unwrap_or("*"), scope)
        })
    }
}

/// Whether one of a rule's lists holds this name, or `*`.
pub fn lists(patterns: &Option<Vec<String>>, name: &str) -> bool {
    patterns.iter().flatten().any(|pattern| fits(pattern, name))
}

fn fits(pattern: &str, name: &str) -> bool {
    pattern == "*" || pattern == name
}
