//! The requests and limits of a pod as a whole.

use super::{
    resources::{
        amounts, huge_pages_need_compute, is_compute, is_huge_pages, requests_fit_limits,
        whole_units,
    },
    visit::{in_pod, is_sidecar, lasting_containers},
};
use crate::guard::{
    check::{
        formats::{Format, QUALIFIED_NAME},
        place::Place,
        rule::{Rule, Rule::*, Rules},
    },
    tree::Keyed,
};

pub const RESOURCES: Rules = &[
    Fields(&[
        ("limits", AMOUNTS),
        ("requests", AMOUNTS),
        ("claims", &[Relaxable(&[Check(no_claims)])]),
    ]),
    Check(requests_fit_limits),
];

const AMOUNTS: Rules =
    &[Entries(&QUALIFIED_NAME, &[Amount]), Relaxable(&[Entries(&NAME, &[])]), Check(whole_units)];

const NAME: Format = Format {
    is_valid: |name| is_compute(name) || is_huge_pages(name),
    rule: "a pod's own resources are cpu, memory and huge pages",
};

pub const COVER_CONTAINERS: Rule =
    Relaxable(&[Across(&["resources", "restartPolicy"], cover_containers)]);

fn no_claims(claims: Place<'_>) {
    claims.require(!claims.is_set(), "only a container can have claims");
}

fn cover_containers(spec: Place<'_>) {
    let resources = spec.get("resources");
    if !resources.is_set() {
        return;
    }
    let mut maps = vec![resources.get("limits"), resources.get("requests")];
    let (limits, requests, is_pod) = (amounts(maps[0]), amounts(maps[1]), in_pod(spec));

    // In a Pod, a container's limit is its default request, and their total is the pod's.
    let requested = totals(spec, if is_pod { &["limits", "requests"] } else { &["requests"] });
    for (name, total) in &requested {
        if let Some((bound, millis)) = requests.get(name).or(limits.get(name).filter(|_| is_pod)) {
            bound.require(total <= millis, "the containers together request more than this");
        }
    }
    for (name, total) in totals(spec, &["limits"]).iter().filter(|(name, _)| is_huge_pages(name)) {
        if let Some((limit, millis)) = limits.get(name) {
            limit.require(total <= millis, "the containers' limits together are above this");
        }
    }
    for container in spec.get("containers").items() {
        for (name, (limit, millis)) in amounts(container.find("resources/limits")) {
            let fits = limits.get(&name).is_none_or(|(_, most)| millis <= *most);
            limit.require(fits, "it cannot be above the pod's limit");
        }
    }

    if is_pod && !limits.is_empty() {
        let own = lasting_containers(spec).map(|container| container.get("resources"));
        maps.extend(own.flat_map(|it| [it.get("limits"), it.get("requests")]));
    }
    if limits.keys().chain(requests.keys()).any(|name| is_huge_pages(name)) {
        huge_pages_need_compute(resources, &maps);
    }
}

/// The most of each resource that the containers need at one time. Of the maps under `keys` in a
/// container, the last that has a resource counts.
fn totals<'a>(spec: Place<'a>, keys: &[&'a str]) -> Keyed<'a, i128> {
    let (mut running, mut peaks) = (Keyed::<i128>::default(), Keyed::<i128>::default());
    let init = spec.get("initContainers").items().map(|it| (it, is_sidecar(it)));
    for (container, stays) in init.chain(spec.get("containers").items().map(|it| (it, true))) {
        let resources = container.get("resources");
        let own = Keyed::from_iter(keys.iter().flat_map(|key| amounts(resources.get(key))));
        for (name, (_, millis)) in own {
            let others = running.entry(name.clone()).or_default();
            let now = others.saturating_add(millis);
            if stays {
                *others = now;
            }
            let peak = peaks.entry(name).or_default();
            *peak = now.max(*peak);
        }
    }
    peaks
}
