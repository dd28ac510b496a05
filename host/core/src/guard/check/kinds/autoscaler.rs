//! HorizontalPodAutoscalers, and the Scale that they write.

use super::{
    count::{COUNT, POSITIVE},
    pod::RESOURCE_NAME,
};
use crate::guard::{
    check::{
        formats::{DNS_LABEL, PATH_SEGMENT},
        metadata::{FINALIZERS_HAVE_DOMAINS, NAMED_WHEN_NEW},
        place::Place,
        quantity::Quantity,
        rule::{self, Rule::*, Rules},
    },
    view::View,
};

pub const SCALE: Rules = &[Fields(&[
    ("metadata", &[Check(scale_metadata)]),
    ("spec", &[Fields(&[("replicas", &[COUNT])])]),
])];

pub const AUTOSCALER: Rules = &[Fields(&[
    ("metadata", &[NAMED_WHEN_NEW, FINALIZERS_HAVE_DOMAINS]),
    ("spec", &[Required, Fields(SPEC), Check(replica_range), Check(by_version)]),
])];

const SPEC: &[(&str, Rules)] = &[
    ("scaleTargetRef", &[Required, Fields(REFERENCE), Since(34, &[Check(target_version)])]),
    ("minReplicas", &[COUNT, Relaxable(&[Check(not_to_zero)])]),
    ("maxReplicas", &[Required, POSITIVE]),
];

const V1: Rules = &[Fields(&[("targetCPUUtilizationPercentage", &[POSITIVE])])];

const V2: Rules = &[
    Fields(&[
        (
            "metrics",
            &[Each(&[Fields(METRIC), Check(one_source)]), Since(34, &[Check(described_versions)])],
        ),
        ("behavior", &[Fields(&[("scaleUp", SCALING), ("scaleDown", SCALING)])]),
    ]),
    Check(can_leave_zero),
];

const REFERENCE: &[(&str, Rules)] = &[
    ("apiVersion", &[Text]),
    ("kind", &[Required, Is(&PATH_SEGMENT)]),
    ("name", &[Required, Is(&PATH_SEGMENT)]),
];

/// Each type of metric, and the field that describes it.
const SOURCES: [(&str, &str); 5] = [
    ("Object", "object"),
    ("Pods", "pods"),
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
    ("External", "external"),
];

const METRIC: &[(&str, Rules)] = &[
    ("type", &[Required, OneOf(&["Object", "Pods", "Resource", "ContainerResource", "External"])]),
    ("object", &[Fields(OBJECT)]),
    ("pods", &[Fields(PODS)]),
    ("resource", &[Fields(&[("name", &[Required, Text]), ("target", RESOURCE_TARGET)])]),
    ("containerResource", &[Fields(CONTAINER_RESOURCE)]),
    ("external", &[Fields(EXTERNAL)]),
];

const OBJECT: &[(&str, Rules)] = &[
    ("describedObject", &[Required, Fields(REFERENCE)]),
    ("metric", IDENTIFIER),
    ("target", &[All(TARGET), Check(has_value)]),
];

const PODS: &[(&str, Rules)] =
    &[("metric", IDENTIFIER), ("target", &[All(TARGET), Fields(&[("averageValue", &[Required])])])];

const CONTAINER_RESOURCE: &[(&str, Rules)] = &[
    ("name", &[Required, Is(&RESOURCE_NAME)]),
    ("container", &[Required, Is(&DNS_LABEL)]),
    ("target", RESOURCE_TARGET),
];

const EXTERNAL: &[(&str, Rules)] =
    &[("metric", IDENTIFIER), ("target", &[All(TARGET), ExactlyOne(&["value", "averageValue"])])];

/// Kubernetes does not validate its `selector`.
const IDENTIFIER: Rules = &[Required, Fields(&[("name", &[Required, Is(&PATH_SEGMENT)])])];

const TARGET: Rules = &[
    Required,
    Fields(&[
        ("type", &[Required, OneOf(&["Utilization", "Value", "AverageValue"])]),
        ("value", &[Amount, Check(not_zero)]),
        ("averageValue", &[Amount, Check(not_zero)]),
        ("averageUtilization", &[POSITIVE]),
    ]),
];

const RESOURCE_TARGET: Rules = &[All(TARGET), ExactlyOne(&["averageUtilization", "averageValue"])];

const SCALING: Rules = &[Fields(&[
    ("stabilizationWindowSeconds", &[Range(0, 3600)]),
    ("selectPolicy", &[NotEmpty, OneOf(&["Max", "Min", "Disabled"])]),
    ("policies", &[NotEmpty, Each(&[Fields(POLICY)])]),
])];

const POLICY: &[(&str, Rules)] = &[
    ("type", &[Required, OneOf(&["Pods", "Percent"])]),
    ("value", &[Required, POSITIVE]),
    ("periodSeconds", &[Required, Range(1, 1800)]),
];

/// The Scale of a custom resource is not held to this.
fn scale_metadata(metadata: Place<'_>) {
    let [group, ..] = metadata.request().resource();
    if matches!(&*group, "" | "apps") {
        rule::apply(metadata, &[FINALIZERS_HAVE_DOMAINS]);
    }
}

fn by_version(spec: Place<'_>) {
    let is_v1 = Place::root(spec.run).get("apiVersion").text() == "autoscaling/v1";
    rule::apply(spec, if is_v1 { V1 } else { V2 });
}

fn replica_range(spec: Place<'_>) {
    let most = spec.get("maxReplicas");
    let range = spec.get("minReplicas").int().zip(most.int());
    most.require(range.is_none_or(|(least, most)| least <= most), "it cannot be below minReplicas");
}

fn not_to_zero(least: Place<'_>) {
    let was_zero = least.stored().is_some_and(|old| old.as_i64() == Some(0));
    least.require(least.int() != Some(0) || was_zero, "it must be at least 1");
}

fn can_leave_zero(spec: Place<'_>) {
    let metrics = spec.get("metrics");
    let needs_no_pod =
        |metric: Place<'_>| matches!(&*metric.get("type").text(), "Object" | "External");
    metrics.require(
        spec.get("minReplicas").int() != Some(0) || metrics.items().any(needs_no_pod),
        "scaling to zero needs an Object or External metric",
    );
}

const VERSION: &str = "it must be a group and a version, such as apps/v1";

/// A stored target stays valid for as long as its type is the same.
fn target_version(target: Place<'_>) {
    let is_stored = |key| {
        target
            .stored()
            .is_some_and(|old| old.text(key).unwrap_or_default() == target.get(key).text())
    };
    let version = target.get("apiVersion");
    let is_valid = match version.text().split_once('/') {
        Some((_, rest)) if rest.contains('/') => false,
        Some((group, _)) if !group.is_empty() => true,
        _ => target.get("kind").text() == "ReplicationController",
    };
    version.require(is_valid || is_stored("apiVersion") && is_stored("kind"), VERSION);
}

/// One stored metric that breaks this frees them all.
fn described_versions(metrics: Place<'_>) {
    const AT: &str = "object/describedObject/apiVersion";
    let is_invalid = |version: Option<View<'_>>| {
        version.and_then(View::as_str).is_some_and(|text| text.matches('/').count() > 1)
    };
    let mut stored = metrics.stored().map(View::Given).into_iter().flat_map(View::items);
    if !stored.any(|metric| is_invalid(metric.find(AT))) {
        metrics.each_changed_item(|metric| {
            let version = metric.find(AT);
            version.require(!is_invalid(version.value), VERSION);
        });
    }
}

fn one_source(metric: Place<'_>) {
    let chosen = metric.get("type").text();
    for (name, key) in SOURCES {
        let source = metric.get(key);
        let rule = if chosen == name { "this type needs it" } else { "this type does not take it" };
        source.require(source.is_set() == (chosen == name), rule);
    }
}

fn has_value(target: Place<'_>) {
    let is_set = ["value", "averageValue"].into_iter().any(|key| target.get(key).is_set());
    target.require(is_set, "it needs a value or an averageValue");
}

fn not_zero(amount: Place<'_>) {
    amount.require(amount.quantity() != Some(Quantity::ZERO), "it must be above zero");
}
