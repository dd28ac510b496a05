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
    pub fn is_covered_by(&self, rule: &RuleWithOperations, operation: &str) -> bool {
        let fits = |pattern: &str, name: &str| pattern == "*" || pattern == name;
        let lists = |patterns: &Option<Vec<String>>, name| {
            patterns.iter().flatten().any(|pattern| fits(pattern, name))
        };
        let names_resource = rule.resources.iter().flatten().any(|pattern| {
            let (resource, subresource) = pattern.split_once('/').unwrap_or((pattern, ""));
            fits(resource, self.resource) && fits(subresource, self.subresource)
        });
        let scope = if self.namespaced { "Namespaced" } else { "Cluster" };
        names_resource
            && lists(&rule.operations, operation)
            && lists(&rule.api_groups, self.group)
            && self.version.is_none_or(|version| lists(&rule.api_versions, version))
            && fits(rule.scope.as_deref().unwrap_or("*"), scope)
    }
}
