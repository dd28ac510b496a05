//! Requests, limits and claims.

use super::visit::lasting_containers;
use crate::{
    guard::{
        check::{
            formats::{DNS_LABEL, Format},
            place::Place,
            quantity::Quantity,
            rule::{Rule, Rule::*, Rules},
        },
        tree::{Keyed, Map, Set},
    },
    names::is_label_key,
};

pub const CONTAINER: Rules = &[
    Fields(&[
        ("limits", AMOUNTS),
        ("requests", AMOUNTS),
        ("claims", &[Since(34, &[Each(&[CLAIM]), Check(claims_do_not_overlap)])]),
    ]),
    Check(requests_fit_limits),
    Check(|it| huge_pages_need_compute(it, &[it.get("limits"), it.get("requests")])),
];

pub const OVERHEAD: Rules = &[All(AMOUNTS), Check(|it| huge_pages_need_compute(it, &[it]))];

const AMOUNTS: Rules = &[Entries(&NAME, &[Amount]), Check(whole_units)];

const CLAIM: Rule = Fields(&[("name", &[Required, Text]), ("request", &[Is(&DNS_LABEL)])]);

pub const NAME: Format = Format {
    is_valid: |name| match name {
        "cpu" | "memory" | "ephemeral-storage" => true,
        // A quota must be able to name it.
        _ if is_extended(name) => {
            !name.starts_with("requests.")
                && is_label_key(name)
                && is_label_key(&format!("requests.{name}"))
        }
        _ => is_label_key(name) && (name.contains('/') || is_huge_pages(name)),
    },
    rule: "a resource is cpu, memory, ephemeral-storage, huge pages, or has a domain, as in \
           example.com/gpu",
};

pub const CLAIMS_EXIST: Rule = Across(&["claims", "resourceClaims"], |spec| {
    let names = Set::from_iter(spec.get("resourceClaims").items().map(|it| it.get("name").text()));
    for claim in lasting_containers(spec).flat_map(|it| it.find("resources/claims").items()) {
        let name = claim.get("name");
        name.require(
            names.contains(&name.text()),
            "none of the pod's resourceClaims has this name",
        );
    }
});

pub fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}

pub fn is_compute(name: &str) -> bool {
    matches!(name, "cpu" | "memory")
}

fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}

/// The well-formed entries of a map of quantities, in thousandths. Go reads a null as zero.
pub fn amounts(map: Place<'_>) -> Keyed<'_, (Place<'_>, i128)> {
    let millis =
        |it: Place<'_>| if it.is_set() { it.quantity().map(Quantity::millis) } else { Some(0) };
    map.entries().filter_map(|(name, amount)| Some((name, (amount, millis(amount)?)))).collect()
}

pub fn whole_units(map: Place<'_>) {
    map.each_changed_entry(|name, amount| {
        let millis = amount.quantity().unwrap_or_default().millis();
        if let Some(size) = name.strip_prefix("hugepages-") {
            let size = Quantity::parse(size).map(Quantity::millis);
            let page = size.filter(|size| *size > 0 && size % 1000 == 0).map(|size| size / 1000);
            let is_whole = page.is_some_and(|page| millis.saturating_add(999) / 1000 % page == 0);
            amount.require(is_whole, "it must be a multiple of a page size that its name gives");
        } else if is_extended(name) {
            amount.require(millis % 1000 == 0, "an extended resource comes in whole units");
        }
    });
}

pub fn requests_fit_limits(resources: Place<'_>) {
    let limits = amounts(resources.get("limits"));
    for (name, (request, millis)) in amounts(resources.get("requests")) {
        let limit = limits.get(&name).map(|(_, limit)| *limit);
        if limit.is_some_and(|limit| millis > limit) {
            request.refuse("the request would be above the limit");
        } else if is_huge_pages(&name) || is_extended(&name) {
            request
                .require(limit == Some(millis), "this resource needs a limit equal to its request");
        }
    }
}

/// `maps` are all the maps of quantities that count for `holder`.
pub fn huge_pages_need_compute(holder: Place<'_>, maps: &[Place<'_>]) {
    let any =
        |is: fn(&str) -> bool| maps.iter().flat_map(|map| map.entries()).any(|(name, _)| is(&name));
    holder.require(!any(is_huge_pages) || any(is_compute), "huge pages need cpu or memory too");
}

/// A claim with no `request` stands for all of its requests.
fn claims_do_not_overlap(claims: Place<'_>) {
    let mut seen = Map::<_, Set<_>>::default();
    for claim in claims.items() {
        let request = claim.get("request").text();
        let used = seen.entry(claim.get("name").text()).or_default();
        let overlaps = used.contains("") || request.is_empty() && !used.is_empty();
        claim.require(used.insert(request) && !overlaps, "another item covers this claim");
    }
}
