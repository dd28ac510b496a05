//! Binding a pod to a node, and evicting it.

use crate::guard::check::{
    place::Place,
    rule::{Rule::*, Rules},
};

pub const BINDING: Rules = &[Fields(&[(
    "target",
    &[Required, Fields(&[("kind", &[OneOf(&["Node"])]), ("name", &[Required, Text])])],
)])];

pub const EVICTION: Rules = &[Fields(&[("deleteOptions", DELETE_OPTIONS)])];

const DELETE_OPTIONS: Rules = &[
    Fields(&[
        ("gracePeriodSeconds", &[Range(i64::MIN, i64::MAX)]),
        ("propagationPolicy", &[NotEmpty, OneOf(&["Foreground", "Background", "Orphan"])]),
        ("orphanDependents", &[Bool]),
        ("dryRun", &[Each(&[Required, OneOf(&["All"])])]),
        ("preconditions", &[Fields(&[("uid", &[Text]), ("resourceVersion", &[Text])])]),
        ("ignoreStoreReadErrorWithClusterBreakingPotential", &[Bool, Since(32, &[Check(is_off)])]),
    ]),
    AtMostOne(&["propagationPolicy", "orphanDependents"]),
];

fn is_off(flag: Place<'_>) {
    flag.require(flag.bool() != Some(true), "an eviction cannot set it");
}
