//! What may be written to a pod's `resize`. The API server discards all but containers' resources.

use super::{
    resources::{self, amounts, is_compute},
    visit::{is_sidecar, lasting_containers},
};
use crate::guard::{
    check::{
        place::Place,
        rule::{Rule::*, Rules},
        unchanged::{self, Old},
    },
    view::View,
};

pub const RESIZE: Rules = &[Fields(&[(
    "spec",
    &[
        Fields(&[("containers", CONTAINERS), ("initContainers", CONTAINERS)]),
        Since(34, &[resources::CLAIMS_EXIST]),
        Relaxable(&[Check(same_class)]),
    ],
)])];

const CONTAINERS: Rules = &[
    Each(&[Fields(&[("resources", resources::CONTAINER)])]),
    Check(|list| unchanged::items(list, list.stored(), resized)),
];

fn with_stored<'a>(mut place: Place<'a>, old: Old<'a>) -> Place<'a> {
    place.value = old.map(View::Given);
    place
}

fn resized<'a>(container: Place<'a>, old: Old<'a>) {
    let stored = with_stored(container, old);
    let keeps_running = container.is_under(1, &["containers"]) || is_sidecar(stored);
    unchanged::fields(container, old, |key, field, old| match key {
        "name" => unchanged::check(field, old),
        _ if container.is_newer_server() => {}
        "resources" if keeps_running => only_compute(field, old),
        "resources" | "resizePolicy" => unchanged::check(field, old),
        _ => {}
    });
    if keeps_running && container.minor() < 34 {
        memory_limit(container, stored);
    }
}

fn only_compute<'a>(resources: Place<'a>, old: Old<'a>) {
    let limits = amounts(resources.get("limits"));
    let [had_limits, had_requests] =
        ["limits", "requests"].map(|key| old.and_then(|old| old.get(key)).is_some());
    if had_requests && !had_limits {
        // Each becomes a request too.
        let requests = amounts(resources.get("requests"));
        for (name, (limit, _)) in &limits {
            limit.require(is_compute(name) || requests.contains_key(name), unchanged::FROZEN);
        }
    }
    unchanged::fields(resources, old, |key, map, old| {
        // The API server does not look at a map that the stored container lacks.
        if matches!(key, "limits" | "requests") && old.is_some() {
            unchanged::fields(map, old, |name, amount, old| match limits.get(name) {
                // The limit stands in for a request that is left out.
                Some(_) if amount.value.is_none() => {}
                _ if is_compute(name) => {
                    amount.require(amount.value.is_some(), "a resize cannot remove it")
                }
                _ => unchanged::check(amount, old),
            });
        }
    });
}

fn memory_limit<'a>(container: Place<'a>, stored: Place<'a>) {
    let restarts = stored.get("resizePolicy").items().any(|policy| {
        policy.get("resourceName").text() == "memory"
            && policy.get("restartPolicy").text() == "RestartContainer"
    });
    let [new, old] = [container, stored].map(|it| it.find("resources/limits/memory"));
    let is_no_lower = !new.is_set() || old.is_set() && new.quantity() >= old.quantity();
    new.require(restarts || is_no_lower, "it can be added or lowered only with a restart");
}

fn same_class(spec: Place<'_>) {
    let is_same = class(spec) == class(with_stored(spec, spec.stored()));
    spec.require(is_same, "a resize cannot change the pod's QoS class");
}

#[derive(PartialEq)]
enum QosClass {
    BestEffort,
    Burstable,
    Guaranteed,
}

fn class(spec: Place<'_>) -> QosClass {
    let (mut asks, mut is_exact) = (false, true);
    for container in lasting_containers(spec) {
        for name in ["cpu", "memory"] {
            let [limit, request] = ["resources/limits", "resources/requests"]
                .map(|map| container.find(map).get(name).quantity().map(|it| it.millis()));
            let (limit, request) = (limit.unwrap_or(0), request.or(limit).unwrap_or(0));
            asks |= limit > 0 || request > 0;
            is_exact &= limit > 0 && limit == request;
        }
    }
    match (asks, is_exact) {
        (false, _) => QosClass::BestEffort,
        (true, false) => QosClass::Burstable,
        (true, true) => QosClass::Guaranteed,
    }
}
