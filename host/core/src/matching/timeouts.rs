//! `Ignore` webhooks whose timeouts together outlast the API server's own deadline for a write.
//!
//! Match conditions are taken to hold, as no one request can stand for all that they might select.

use std::{cmp::Reverse, collections::BTreeSet};

use super::{matcher::Matcher, rules::Target};
use crate::kinds::{self, ResourceName};

/// The API server's `requestTimeoutUpperBound`, which no flag or client can raise.
const WRITE_SECONDS: u64 = 34;

/// What the advice leaves to webhooks. The write itself needs some time too.
const ADVISED_SECONDS: u64 = 30;

/// Names in one message.
const SHOWN: usize = 8;

pub const OUTAGE: &str =
    "if they all hang, the request times out before failurePolicy: Ignore admits it";

/// How the API server calls a webhook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Calls {
    InSeries,
    /// In series, and again if a later webhook changes the object, even after it has timed out.
    Reinvoked,
    InParallel,
}

impl Calls {
    pub fn of(mutating: bool, reinvocation_policy: &str) -> Self {
        match (mutating, reinvocation_policy) {
            (false, _) => Self::InParallel,
            (true, "IfNeeded") => Self::Reinvoked,
            (true, _) => Self::InSeries,
        }
    }
}

/// A webhook with `failurePolicy: Ignore`. Under `Fail` its timeout would end the request anyway.
pub struct Waited<'a> {
    pub name: &'a str,
    pub matcher: &'a Matcher,
    pub seconds: u64,
    pub calls: Calls,
}

/// Webhooks that can all be called for one request, and then take too long.
pub struct Overrun {
    /// The index of the first of them.
    pub first: usize,
    pub fact: String,
    pub fix: String,
}

/// Each overrun names at least one webhook that no earlier one does.
pub fn overruns(webhooks: &[Waited<'_>]) -> Vec<Overrun> {
    let (mut found, mut tried, mut named) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    for target in targets(webhooks) {
        for operation in ["CREATE", "UPDATE", "DELETE"] {
            let is_covered = |&index: &usize| {
                let matcher = webhooks[index].matcher;
                let version = target.version.filter(|_| matcher.exact_version);
                Target { version, ..target }.is_covered_by(matcher.rules(), operation)
            };
            let mut covered: Vec<_> = (0..webhooks.len()).filter(is_covered).collect();
            covered.sort_by_key(|&index| Reverse(webhooks[index].seconds));
            let has_namespace = target.namespaced || target.resource == "namespaces";
            if !tried.insert((covered.clone(), has_namespace)) {
                continue;
            }
            for &seed in &covered {
                if named.contains(&seed) {
                    continue;
                }
                let chosen = compatible(webhooks, seed, &covered, has_namespace);
                let together: Vec<_> = chosen.iter().map(|&index| &webhooks[index]).collect();
                if total(&together, |it| it.seconds) >= WRITE_SECONDS {
                    found.push(describe(chosen[0], &together, operation, &target));
                    named.extend(chosen);
                }
            }
        }
    }
    found
}

/// A request for each resource that a rule names. A `*` stands for one that no rule does.
fn targets<'a>(webhooks: &[Waited<'a>]) -> Vec<Target<'a>> {
    let rules = || webhooks.iter().flat_map(|webhook| webhook.matcher.rules());
    let names = |list: &'a Option<Vec<String>>| list.iter().flatten().map(String::as_str);
    let groups: BTreeSet<_> =
        rules().flat_map(|rule| names(&rule.api_groups)).chain([""]).collect();
    let exact = webhooks.iter().map(|it| it.matcher).filter(|matcher| matcher.exact_version);
    let versions = exact.flat_map(Matcher::rules).flat_map(|rule| names(&rule.api_versions));
    let versions: BTreeSet<_> = versions.chain(["*"]).collect();

    let mut resources = BTreeSet::new();
    for rule in rules() {
        for group in groups.iter().filter(|group| super::lists(&rule.api_groups, group)) {
            for name in names(&rule.resources) {
                let (resource, subresource) = name.split_once('/').unwrap_or((name, ""));
                let scopes: &[bool] = match rule.scope.as_deref() {
                    Some("Cluster") => &[false],
                    _ if resource == "*" => &[true, false],
                    _ => &[kinds::is_namespaced_resource(group, resource) != Some(false)],
                };
                // A message should name a real resource if it can, so those sort first.
                let vague = [*group, resource].contains(&"*");
                resources
                    .extend(scopes.iter().map(|it| (vague, *group, resource, subresource, *it)));
            }
        }
    }
    resources.retain(|(_, group, ..)| *group != "admissionregistration.k8s.io");
    let at_each_version = |(_, group, resource, subresource, namespaced)| {
        let at = move |it| Target { group, version: Some(it), resource, subresource, namespaced };
        versions.iter().copied().map(at)
    };
    resources.into_iter().flat_map(at_each_version).collect()
}

/// `seed`, and each of `others` whose selectors can hold together with those taken before it.
fn compatible(
    all: &[Waited<'_>],
    seed: usize,
    others: &[usize],
    has_namespace: bool,
) -> Vec<usize> {
    let mut chosen = vec![seed];
    for &index in others.iter().filter(|&&index| index != seed) {
        let (next, taken) = (all[index].matcher, chosen.iter().map(|&index| all[index].matcher));
        let namespaces = taken.clone().map(|it| &it.namespace_selector);
        if next.object_selector.overlaps(taken.map(|it| &it.object_selector))
            && (!has_namespace || next.namespace_selector.overlaps(namespaces))
        {
            chosen.push(index);
        }
    }
    chosen.sort_unstable();
    chosen
}

/// The longest that the API server waits for these, if each call takes `seconds`.
fn total(webhooks: &[&Waited<'_>], seconds: impl Fn(&Waited<'_>) -> u64) -> u64 {
    let called = |calls| webhooks.iter().filter(move |it| it.calls == calls).map(|it| seconds(it));
    called(Calls::InSeries).sum::<u64>()
        + 2 * called(Calls::Reinvoked).sum::<u64>()
        + called(Calls::InParallel).max().unwrap_or(0)
}

fn describe(
    first: usize,
    webhooks: &[&Waited<'_>],
    operation: &str,
    target: &Target<'_>,
) -> Overrun {
    let term = |webhook: &&Waited<'_>| {
        let how = match webhook.calls {
            Calls::InSeries => "",
            Calls::Reinvoked => ", twice if it is reinvoked",
            Calls::InParallel => ", in parallel with other validating webhooks",
        };
        format!("{} ({} s{how})", webhook.name, webhook.seconds)
    };
    let mut terms: Vec<_> = webhooks.iter().take(SHOWN).map(term).collect();
    terms.extend((webhooks.len() > SHOWN).then(|| format!("and {} more", webhooks.len() - SHOWN)));
    let resource = ResourceName { plural: target.resource.into(), group: target.group.into() };
    let slash = if target.subresource.is_empty() { "" } else { "/" };
    let fact = format!(
        "for one {operation} of {resource}{slash}{}, the timeouts of {} add up to {} s, and the API \
         server gives a write {WRITE_SECONDS} s",
        target.subresource,
        terms.join(", "),
        total(webhooks, |it| it.seconds),
    );
    let merge = "merge them into fewer webhooks";
    let fix = match ADVISED_SECONDS / total(webhooks, |_| 1) {
        0 => format!("{merge}, or narrow their rules and selectors"),
        each => format!("set timeoutSeconds: {each} or less on each, or {merge}"),
    };
    Overrun { first, fact, fix }
}
