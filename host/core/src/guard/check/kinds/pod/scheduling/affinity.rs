//! Affinity to nodes and to other pods.

use super::label_keys;
use crate::guard::check::{
    formats::{DNS_LABEL, DNS_SUBDOMAIN, LABEL_VALUE, QUALIFIED_NAME},
    metadata::{LABEL_SELECTOR, values_fit_operator},
    place::Place,
    rule::{Rule::*, Rules},
};

pub const AFFINITY: Rules = &[Fields(&[
    ("nodeAffinity", NODE_AFFINITY),
    ("podAffinity", POD_AFFINITY),
    ("podAntiAffinity", POD_AFFINITY),
])];

const WEIGHT: Rules = &[Required, Range(1, 100)];

const NODE_AFFINITY: Rules = &[Fields(&[
    ("requiredDuringSchedulingIgnoredDuringExecution", NODE_SELECTOR),
    (
        "preferredDuringSchedulingIgnoredDuringExecution",
        &[Each(&[Fields(&[("weight", WEIGHT), ("preference", NODE_TERM)])])],
    ),
])];

const NODE_SELECTOR: Rules = &[Fields(&[(
    "nodeSelectorTerms",
    &[Required, Each(&[All(NODE_TERM), Since(33, VALUES_ARE_LABELS)])],
)])];

/// A preferred term's values can be any text.
const VALUES_ARE_LABELS: Rules = &[Fields(&[(
    "matchExpressions",
    &[Each(&[Fields(&[("values", &[Each(&[Is(&LABEL_VALUE)])])])])],
)])];

const NODE_TERM: Rules =
    &[Fields(&[("matchExpressions", &[Each(NODE_LABEL)]), ("matchFields", &[Each(NODE_FIELD)])])];

const NODE_LABEL: Rules = &[
    Fields(&[
        ("key", &[Required, Is(&QUALIFIED_NAME)]),
        ("operator", &[Required, OneOf(&["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"])]),
        ("values", &[Each(&[Text])]),
    ]),
    Check(|requirement| match &*requirement.get("operator").text() {
        "Gt" | "Lt" => one_value(requirement),
        _ => values_fit_operator(requirement),
    }),
];

const NODE_FIELD: Rules = &[
    Fields(&[
        ("key", &[Required, OneOf(&["metadata.name"])]),
        ("operator", &[Required, OneOf(&["In", "NotIn"])]),
        ("values", &[Each(&[Required, Is(&DNS_SUBDOMAIN)])]),
    ]),
    Check(one_value),
];

const POD_AFFINITY: Rules = &[Fields(&[
    ("requiredDuringSchedulingIgnoredDuringExecution", &[Each(POD_TERM)]),
    ("preferredDuringSchedulingIgnoredDuringExecution", &[Each(WEIGHTED_POD_TERM)]),
])];

const WEIGHTED_POD_TERM: Rules =
    &[Fields(&[("weight", WEIGHT), ("podAffinityTerm", &[Required, All(POD_TERM)])])];

const POD_TERM: Rules = &[
    Fields(&[
        ("labelSelector", LABEL_SELECTOR),
        ("namespaceSelector", LABEL_SELECTOR),
        ("namespaces", &[Each(&[Required, Is(&DNS_LABEL)])]),
        ("topologyKey", &[Required, Is(&QUALIFIED_NAME)]),
        ("matchLabelKeys", LABEL_KEYS),
        ("mismatchLabelKeys", LABEL_KEYS),
    ]),
    Since(31, &[Check(label_keys::fit_selector), Check(label_keys::match_or_mismatch)]),
];

const LABEL_KEYS: Rules = &[Each(&[Text]), Since(31, label_keys::KEYS)];

fn one_value(requirement: Place<'_>) {
    let values = requirement.get("values");
    values.require(values.items().count() == 1, "it must have exactly one value");
}
