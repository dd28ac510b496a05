//! StatefulSets.

use super::{
    replicated::{KEEPS_RUNNING, SELECTOR, SELECTS_TEMPLATE},
    strategy,
};
use crate::guard::{
    allow::PointerSet,
    check::{
        formats::DNS_LABEL,
        kinds::{
            claim,
            count::{COUNT, INT32},
            pod::{self, TEMPLATE_METADATA},
        },
        metadata::{FINALIZERS_HAVE_DOMAINS, NAMED_BY_LABEL},
        place::Place,
        rule::{self, Rule::*, Rules},
        run::Run,
        unchanged,
    },
    view::View,
};

pub const STATEFUL_SET: Rules = &[Fields(&[
    ("metadata", &[OnCreate(&[NAMED_BY_LABEL]), FINALIZERS_HAVE_DOMAINS]),
    ("spec", &[Required, Fields(SPEC), SELECTS_TEMPLATE]),
])];

const SPEC: &[(&str, Rules)] = &[
    ("template", &[KEEPS_RUNNING, Check(template)]),
    ("selector", SELECTOR),
    ("replicas", &[COUNT]),
    ("updateStrategy", strategy::STATEFUL_SET),
    ("minReadySeconds", &[COUNT]),
    ("ordinals", &[Fields(&[("start", &[COUNT])])]),
    ("serviceName", &[Text, Frozen, OnCreate(&[Since(33, &[Is(&DNS_LABEL)])])]),
    (
        "podManagementPolicy",
        &[OneOf(&["OrderedReady", "Parallel"]), OnUpdate(&[Check(same_policy)])],
    ),
    ("revisionHistoryLimit", &[INT32, Before(33, &[OnUpdate(&[Check(same_history_limit)])])]),
    ("volumeClaimTemplates", &[OnCreate(&[Since(34, CLAIMS)]), OnUpdate(&[Check(same_claims)])]),
    ("persistentVolumeClaimRetentionPolicy", &[Fields(RETENTION)]),
];

const RETENTION: &[(&str, Rules)] =
    &[("whenDeleted", RETAIN_OR_DELETE), ("whenScaled", RETAIN_OR_DELETE)];
const RETAIN_OR_DELETE: Rules = &[OneOf(&["Retain", "Delete"])];

const CLAIMS: Rules = &[Each(CLAIM), Check(still_mounted)];

/// Its name becomes that of a volume.
const CLAIM: Rules = &[Fields(&[
    ("metadata", &[Required, Fields(&[("name", &[Required, Is(&DNS_LABEL)])])]),
    ("spec", &[Required, All(claim::SPEC)]),
])];

const TEMPLATE: Rules = &[Required, All(pod::TEMPLATE)];

/// Kubernetes validates the pod's spec only since 1.34, and then not if the stored one is invalid.
fn template(template: Place<'_>) {
    if template.minor() < 34 {
        rule::apply(template, TEMPLATE_METADATA);
    } else if !template.passes(|| rule::apply(template, TEMPLATE)) {
        rule::apply(template, if is_stored_valid(template) { TEMPLATE } else { TEMPLATE_METADATA });
    }
}

fn is_stored_valid(template: Place<'_>) -> bool {
    let Some(stored) = template.request().old_object() else { return true };
    let nothing = PointerSet::default();
    let run = Run::new(template.run.context, View::Fresh(stored), &nothing);
    let spec = Place::root(&run).get("spec");
    spec.passes(|| rule::apply(spec.get("template"), TEMPLATE))
}

/// A change to the claims alone can leave a mount without its volume.
fn still_mounted(claims: Place<'_>) {
    rule::apply(Place::root(claims.run).find("spec/template/spec"), &[pod::FIT_VOLUMES]);
}

fn same_policy(policy: Place<'_>) {
    let was_parallel = policy.stored().and_then(|old| old.as_str()).as_deref() == Some("Parallel");
    policy.require((policy.text() == "Parallel") == was_parallel, unchanged::FROZEN);
}

fn same_history_limit(limit: Place<'_>) {
    let limits = [limit.int(), limit.stored().and_then(|old| old.as_i64())];
    let [new, old] = limits.map(|limit| limit.unwrap_or(10));
    limit.require(new == old, unchanged::FROZEN);
}

/// The API server overwrites a claim's type.
fn same_claims(claims: Place<'_>) {
    unchanged::items(claims, claims.stored(), |claim, old| {
        unchanged::fields(claim, old, |key, field, old| {
            if !matches!(key, "apiVersion" | "kind") {
                unchanged::check(field, old);
            }
        });
    });
}
