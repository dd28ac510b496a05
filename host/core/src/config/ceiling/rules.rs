//! A team's rules, cut down to the resources that it may judge.

use indexmap::IndexSet;
use k8s_openapi::api::admissionregistration::v1::RuleWithOperations;

use crate::{
    config::team::{Resource, Team, is_cluster_scoped, is_namespace},
    matching::lists,
};

/// Rules for what both `rule` and the ceiling cover. Only one for Namespaces is cluster-scoped.
pub(super) fn confine(
    rule: RuleWithOperations,
    team: &Team,
    breach: &mut dyn FnMut(String, String),
) -> Vec<RuleWithOperations> {
    let groups = Vec::from_iter(rule.api_groups.iter().flatten().map(String::as_str));
    let patterns = rule.resources.iter().flatten().map(|it| it.split_once('/').unwrap_or((it, "")));
    let patterns = Vec::from_iter(patterns);
    let in_scope =
        |resource| [scope(resource), "*"].contains(&rule.scope.as_deref().unwrap_or("*"));

    let mut is_whole = true;
    for (index, &(plural, subresource)) in patterns.iter().enumerate() {
        let each = || groups.iter().map(|&group| (group, plural, subresource));
        let Some(refused) = each().find(|it| !team.allows(*it) || !in_scope(*it)) else { continue };
        is_whole = false;
        // A rule for pods and deployments in two groups does not mean to name pods.apps.
        let meant = each().find(|it| !team.resources.is_empty() && team.allows(*it));
        match meant.unwrap_or(refused) {
            it if !team.allows(it) => breach(format!("resources/{index}"), why_not(it, team)),
            it if !in_scope(it) => breach("scope".into(), format!("must be {}", scope(it))),
            _ => {}
        }
    }
    let allowed = patterns.iter().flat_map(|&(plural, subresource)| {
        let named = groups.iter().map(move |&group| (group, plural, subresource));
        let listed = team.listed().filter(|it| lists(&rule.api_groups, it.0));
        // What the rule's wildcards stand for.
        let listed = listed.filter(move |it| meet(plural, it.1) && meet(subresource, it.2));
        named
            .chain(listed.map(move |it| (it.0, it.1, if it.2 == "*" { subresource } else { it.2 })))
    });
    let allowed = IndexSet::<_>::from_iter(allowed.filter(|it| team.allows(*it) && in_scope(*it)));
    for (index, group) in groups.iter().enumerate().filter(|_| !allowed.is_empty()) {
        if !team.resources.is_empty() && allowed.iter().all(|it| !meet(it.0, group)) {
            let why = format!("the ceiling of team {} has none of these in {group:?}", team.name);
            breach(format!("apiGroups/{index}"), why);
        }
    }

    if is_whole && !allowed.iter().copied().any(is_namespace) {
        return vec![RuleWithOperations { scope: Some("Namespaced".into()), ..rule.clone() }];
    }
    let alone = |resource @ (group, plural, subresource): Resource<'_>| RuleWithOperations {
        api_groups: Some(vec![group.into()]),
        resources: Some(vec![joined(plural, '/', subresource)]),
        api_versions: rule.api_versions.clone(),
        operations: rule.operations.clone(),
        scope: Some(scope(resource).into()),
    };
    allowed.into_iter().map(alone).collect()
}

fn meet(first: &str, second: &str) -> bool {
    first == second || first == "*" || second == "*"
}

fn scope(resource: Resource<'_>) -> &'static str {
    if is_namespace(resource) { "Cluster" } else { "Namespaced" }
}

fn why_not(resource @ (group, plural, subresource): Resource<'_>, team: &Team) -> String {
    let (name, of) = (joined(&joined(plural, '.', group), '/', subresource), &team.name);
    if is_cluster_scoped(resource) && !is_namespace(resource) {
        format!("{name} are in no namespace, and team {of} judges only requests in its own")
    } else if !team.resources.is_empty() {
        let listed = team.resources.join(", ");
        format!("{name} is outside the ceiling of team {of}, which is `resources: [{listed}]`")
    } else if plural == "*" {
        format!(
            "this covers Secrets, which are outside the ceiling of team {of}; name each resource"
        )
    } else {
        format!("{name} is outside the ceiling of team {of}: anything namespaced but Secrets")
    }
}

fn joined(first: &str, separator: char, second: &str) -> String {
    if second.is_empty() { first.to_owned() } else { format!("{first}{separator}{second}") }
}
