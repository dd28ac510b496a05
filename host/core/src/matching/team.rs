//! What keeps the API server from sending a team's webhook the requests of other namespaces.
//!
//! The host would allow those unseen. They must also not depend on it, or on the team's conditions.

use k8s_openapi::api::admissionregistration::v1::MatchCondition;

use crate::config::Webhook;

/// The name of the condition that stands in for a selector.
pub(super) const CONDITION: &str = "wadmit.dev/team";

/// The team's namespaces, if a selector can list them.
pub(super) fn namespaces(webhook: &Webhook) -> Option<Vec<String>> {
    let namespaces = &webhook.team.as_ref()?.namespaces;
    (!namespaces.has_wildcard()).then(|| namespaces.named())
}

/// The webhook's own conditions, and one for the team's namespaces if no selector can list them.
pub(super) fn conditions(webhook: &Webhook) -> Vec<MatchCondition> {
    let Some(team) = webhook.team.as_ref().filter(|team| team.namespaces.has_wildcard()) else {
        return webhook.match_conditions.clone();
    };
    let patterns = team.namespaces.patterns().join("|").replace('*', ".*");
    let is_teams = format!("has(request.namespace) && request.namespace.matches('^({patterns})$')");
    // Every condition is evaluated, and one that runs out the shared cost budget fails the request
    // even if another is false. The line break ends a comment.
    let own =
        webhook.match_conditions.iter().map(|MatchCondition { name, expression }| MatchCondition {
            name: name.clone(),
            expression: format!("!({is_teams}) || ({expression}\n)"),
        });
    let first = MatchCondition { name: CONDITION.into(), expression: is_teams.clone() };
    [first].into_iter().chain(own).collect()
}
