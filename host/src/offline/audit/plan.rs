//! Which of a cluster's resources to read.

use k8s_openapi::api::admissionregistration::v1::RuleWithOperations;
use wadmit_core::{
    kinds::{group_of, plural},
    matching::{Target, lists},
};

use crate::{
    kube::{Inventory, Listable, Unlisted},
    offline::workload::WORKLOADS,
};

/// Each resource that a rule covers, once, at the version that a rule names if there is one.
///
/// A group that does not answer goes into `unread`, and the others are still audited.
pub(super) async fn resources(
    inventory: &Inventory,
    rules: &[RuleWithOperations],
    unread: &mut Vec<String>,
) -> Result<Vec<Listable>, Unlisted> {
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
            let is_covered = |operation: &&str| target.is_covered_by(rules, operation);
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

/// The workloads, other than `chosen`, that make something which a rule covers.
pub(super) fn workloads(rules: &[RuleWithOperations], chosen: &[Listable]) -> Vec<Listable> {
    let is_covered = |(group, resource): &(&str, String)| {
        let target = Target { group, version: None, resource, subresource: "", namespaced: true };
        ["CREATE", "UPDATE"].iter().any(|operation| target.is_covered_by(rules, operation))
    };
    let wanted = WORKLOADS.iter().filter(|workload| {
        workload.descendants().iter().any(is_covered)
            && !chosen
                .iter()
                .any(|it| it.kind == workload.kind && it.api_version == workload.api_version)
    });
    let listable = wanted.map(|it| Listable {
        api_version: it.api_version.into(),
        kind: it.kind.into(),
        plural: plural(it.kind),
        namespaced: true,
    });
    listable.collect()
}
