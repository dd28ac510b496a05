//! `matchLabelKeys` and `mismatchLabelKeys`, in an affinity term or a topology spread constraint.
//!
//! When it creates a Pod, the API server adds a requirement to the term's selector for each of these
//! keys that the Pod has as a label. A key to match may then be in the selector only once.

use std::borrow::Cow;

use crate::guard::{
    check::{
        formats::QUALIFIED_NAME,
        place::Place,
        rule::{Rule::*, Rules},
    },
    tree::{Map, Set},
};

pub const KEYS: Rules = &[Each(&[Required, Is(&QUALIFIED_NAME)])];

const IN_SELECTOR: &str = "the labelSelector already has this key";

pub fn fit_selector(term: Place<'_>) {
    limit_uses(term, 1, &Set::default());
}

/// For a server that does not merge the keys into the selector.
pub fn absent_from_selector(term: Place<'_>) {
    limit_uses(term, 0, &Set::default());
}

pub fn match_or_mismatch(term: Place<'_>) {
    let mismatched = term.get("mismatchLabelKeys");
    needs_selector(term, mismatched);
    let mismatched = Set::from_iter(mismatched.items().map(Place::text));
    for key in term.get("matchLabelKeys").items() {
        key.require(!mismatched.contains(&key.text()), "mismatchLabelKeys also has this key");
    }
}

pub fn merge_into_selectors(pod: Place<'_>) {
    let mut terms = Vec::new();
    if pod.minor() >= 31 {
        for affinity in ["podAffinity", "podAntiAffinity"] {
            let affinity = pod.find("spec/affinity").get(affinity);
            let preferred = affinity.get("preferredDuringSchedulingIgnoredDuringExecution");
            terms.extend(affinity.get("requiredDuringSchedulingIgnoredDuringExecution").items());
            terms.extend(preferred.items().map(|term| term.get("podAffinityTerm")));
        }
    }
    if pod.minor() >= 34 {
        terms.extend(pod.find("spec/topologySpreadConstraints").items());
    }
    terms.retain(|term| !term.get("matchLabelKeys").is_blank());
    if !terms.is_empty() {
        let labels = Set::from_iter(pod.find("metadata/labels").entries().map(|(key, _)| key));
        terms.into_iter().for_each(|term| limit_uses(term, 1, &labels));
    }
}

/// Each key to match may be in the selector `most` times, once those in `merged` are added to it.
fn limit_uses<'a>(term: Place<'a>, most: usize, merged: &Set<Cow<'a, str>>) {
    let (keys, selector) = (term.get("matchLabelKeys"), term.get("labelSelector"));
    needs_selector(term, keys);
    let labels = selector.get("matchLabels").entries().map(|(key, _)| key);
    let expressions = selector.get("matchExpressions").items().map(|it| it.get("key").text());
    let added = keys.items().map(Place::text).filter(|key| merged.contains(key));
    let mut uses = Map::<_, usize>::default();
    labels.chain(expressions).chain(added).for_each(|key| *uses.entry(key).or_default() += 1);
    for key in keys.items() {
        key.require(uses.get(&key.text()).is_none_or(|uses| *uses <= most), IN_SELECTOR);
    }
}

fn needs_selector(term: Place<'_>, keys: Place<'_>) {
    keys.require(keys.is_blank() || term.get("labelSelector").is_set(), "it needs a labelSelector");
}
