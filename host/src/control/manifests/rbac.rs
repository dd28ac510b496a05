//! The least roles that a config's lookups need.

use k8s_openapi::api::rbac::v1::PolicyRule;
use serde_json::{Value, json};
use wadmit_core::config::Config;

use super::target::Target;
use crate::lookup::rbac_rules;

const GROUP: &str = "rbac.authorization.k8s.io";

/// Each role, followed by its binding to `account`.
pub fn roles(config: &Config, target: &Target, account: &str) -> Vec<Value> {
    let name = format!("{}-lookups", target.name);
    let role = |(namespace, rules): (Option<String>, Vec<PolicyRule>)| {
        let (kind, metadata) = match namespace {
            Some(namespace) => ("Role", json!({"name": name, "namespace": namespace})),
            None => ("ClusterRole", json!({"name": name})),
        };
        let api_version = format!("{GROUP}/v1");
        [
            json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": rules}),
            json!({
                "apiVersion": api_version, "kind": format!("{kind}Binding"), "metadata": metadata,
                "roleRef": {"apiGroup": GROUP, "kind": kind, "name": name},
                "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": target.namespace}],
            }),
        ]
    };
    let own = config.webhooks.iter().filter(|webhook| webhook.team.is_none());
    rbac_rules(
        own.flat_map(|webhook| &webhook.plugins),
        &config.include,
        &config.sources,
        &target.namespace,
    )
    .into_iter()
    .flat_map(role)
    .collect()
}
