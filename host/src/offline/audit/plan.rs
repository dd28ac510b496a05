//! Which of a cluster's resources to read.

use wadmit_core::{
    kinds::group_of,
    matching::{Target, lists},
};

use crate::{
    kube::{Inventory, Listable, Unlisted},
    offline::registration::Registration,
};

/// Each resource that a rule covers, once, at the version that a rule names if there is one.
///
/// A group that does not answer goes into `unread`, and the others are still audited.
pub(super) async fn resources(
    inventory: &Inventory,
    registrations: &[Registration],
    unread: &mut Vec<String>,
) -> Result<Vec<Listable>, Unlisted> {
    let rules: Vec<_> = registrations.iter().flat_map(|it| it.matcher.rules()).cloned().collect();
    let mut served = Vec::new();
    for api_version in inventory.api_versions().await? {
        if rules.iter().any(|rule| lists(&rule.api_groups, group_of(&api_version))) {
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
            let is_covered = |operation: &&str| target.is_covered_by(&rules, operation);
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
