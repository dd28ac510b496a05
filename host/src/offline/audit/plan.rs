//! Which of a cluster's resources to read.

use std::sync::Arc;

use wadmit_core::{config::Target, kinds::group_of};

use crate::{
    kube::{Inventory, Listable, Unlisted},
    webhook::Webhook,
};

/// Each resource that a rule covers, once, at the version that a rule names if there is one.
///
/// A group that does not answer goes into `unread`, and the others are still audited.
pub(super) async fn resources(
    inventory: &Inventory,
    webhooks: &[Arc<Webhook>],
    unread: &mut Vec<String>,
) -> Result<Vec<Listable>, Unlisted> {
    let rules = || webhooks.iter().flat_map(|webhook| &webhook.config.rules);
    let mut served = Vec::new();
    for api_version in inventory.api_versions().await? {
        let mut groups = rules().flat_map(|rule| rule.api_groups.iter().flatten());
        if groups.any(|group| group == "*" || group == group_of(&api_version)) {
            match inventory.resources(&api_version).await {
                Ok(resources) => served.extend(resources),
                Err(why) => unread.push(format!("{api_version}: {why}")),
            }
        }
    }
    let mut chosen: Vec<Listable> = Vec::new();
    for exact in [true, false] {
        for resource in &served {
            let target = Target {
                group: group_of(&resource.api_version),
                version: resource.api_version.rsplit('/').next().filter(|_| exact),
                resource: &resource.plural,
                subresource: "",
                namespaced: resource.namespaced,
            };
            let is_covered =
                |operation: &&str| rules().any(|rule| target.is_covered_by(rule, operation));
            let is_same = |it: &Listable| {
                (group_of(&it.api_version), &*it.plural) == (target.group, target.resource)
            };
            if ["CREATE", "UPDATE"].iter().any(is_covered) && !chosen.iter().any(is_same) {
                chosen.push(resource.clone());
            }
        }
    }
    Ok(chosen)
}
