//! Fitting a sidecar into the resources that a pod has as a whole.

use wadmit_sdk::{Field, Quantity, Request, Result};

/// Lowers the requests and limits of a container that has just been added to the pod.
pub fn fit(sidecar: Field, request: &Request) -> Result<()> {
    let pod = request.object();
    let (spec, own) = (pod.get("spec"), sidecar.get("resources"));
    if !spec.get("resources").exists() {
        return Ok(());
    }
    let lower = |key: &str, resource: &str, most: Quantity| {
        let amount = own.get(key).get(resource);
        let name = sidecar.get("name").str().unwrap_or_default();
        request.warn(format!(
            "the {resource} in the {key} of {name} was lowered to {most}, to fit the pod's resources"
        ));
        amount.set(most)
    };
    let amounts = own.get("limits").entries().chain(own.get("requests").entries());
    for (resource, _) in amounts {
        let limit = |of: Field| of.at("resources.limits").get(resource).quantity();
        let requested = sidecar.requested(resource).unwrap_or_default();
        let over = spec.requested(resource).map(|budget| pod.total_requested(resource) - budget);
        let left = (requested - over.unwrap_or_default()).max(Quantity::default());
        if left < requested {
            lower("requests", resource, left)?;
        }
        // Huge pages cannot be overcommitted, so their limit is their request.
        let most = if resource.starts_with("hugepages-") {
            sidecar.requested(resource)
        } else {
            limit(spec)
        };
        if let Some(most) = most.filter(|most| limit(sidecar) > Some(*most)) {
            lower("limits", resource, most)?;
        }
    }
    Ok(())
}

/// Whether its containers give the pod the QoS class Guaranteed.
pub fn is_guaranteed(pod: Field) -> bool {
    let is_fixed = |container: Field, resource| {
        let limit = container.at("resources.limits").get(resource).quantity();
        limit.is_some() && limit == container.requested(resource)
    };
    !pod.at("spec.resources").exists()
        && pod.containers().all(|it| is_fixed(it, "cpu") && is_fixed(it, "memory"))
}
