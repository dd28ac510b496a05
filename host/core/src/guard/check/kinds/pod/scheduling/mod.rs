//! Where a pod may run.

mod affinity;
mod label_keys;

use crate::guard::{
    check::{
        formats::{DNS_SUBDOMAIN, LABEL_VALUE, QUALIFIED_NAME},
        metadata::{LABEL_SELECTOR, LABELS},
        place::Place,
        rule::{self, Rule::*, Rules},
    },
    tree::Set,
};

pub const SPEC: Rules = &[Fields(&[
    ("nodeSelector", LABELS),
    ("nodeName", &[Is(&DNS_SUBDOMAIN)]),
    ("schedulerName", &[Text]),
    ("affinity", affinity::AFFINITY),
    ("tolerations", &[Each(TOLERATION)]),
    ("topologySpreadConstraints", &[Each(SPREAD), Check(distinct_spreads)]),
    ("schedulingGates", &[Each(GATE), Unique("name")]),
])];

/// For a whole Pod, and not for a template.
pub const POD: Rules = &[OnCreate(&[
    Across(&["nodeName"], no_node_while_gated),
    Across(&["labels", "affinity", "topologySpreadConstraints"], label_keys::merge_into_selectors),
])];

const GATE: Rules = &[Fields(&[("name", &[Required, Is(&QUALIFIED_NAME)])])];

const TOLERATION: Rules = &[
    Fields(&[
        ("key", &[Is(&QUALIFIED_NAME)]),
        ("operator", &[OneOf(&["Equal", "Exists"])]),
        ("value", &[Text]),
        ("effect", &[OneOf(&["NoSchedule", "PreferNoSchedule", "NoExecute"])]),
        ("tolerationSeconds", &[Range(i64::MIN, i64::MAX)]),
    ]),
    Check(toleration),
];

const SPREAD: Rules = &[
    Fields(&[
        ("maxSkew", &[Required, Range(1, i32::MAX as i64)]),
        ("topologyKey", &[Required, Text]),
        ("whenUnsatisfiable", &[Required, OneOf(&["DoNotSchedule", "ScheduleAnyway"])]),
        ("labelSelector", LABEL_SELECTOR),
        ("minDomains", &[Range(1, i32::MAX as i64)]),
        ("nodeAffinityPolicy", INCLUSION_POLICY),
        ("nodeTaintsPolicy", INCLUSION_POLICY),
        ("matchLabelKeys", label_keys::KEYS),
    ]),
    Check(min_domains),
    Before(34, &[Check(label_keys::absent_from_selector)]),
    Since(34, &[Check(label_keys::fit_selector)]),
];

const INCLUSION_POLICY: Rules = &[NotEmpty, OneOf(&["Honor", "Ignore"])];

fn toleration(toleration: Place<'_>) {
    let [key, operator, value, effect, seconds] =
        ["key", "operator", "value", "effect", "tolerationSeconds"].map(|key| toleration.get(key));
    match &*operator.text() {
        "Exists" => value.require(value.is_blank(), "the operator Exists takes no value"),
        "Equal" | "" => {
            key.require(!key.is_blank(), "it is required unless the operator is Exists");
            rule::apply(value, &[Is(&LABEL_VALUE)]);
        }
        _ => {}
    }
    seconds.require(
        !seconds.is_set() || effect.text() == "NoExecute",
        "it needs the effect NoExecute",
    );
}

fn min_domains(spread: Place<'_>) {
    let (domains, action) = (spread.get("minDomains"), spread.get("whenUnsatisfiable"));
    domains.require(
        !domains.is_set() || action.text() == "DoNotSchedule",
        "it needs whenUnsatisfiable to be DoNotSchedule",
    );
}

fn distinct_spreads(spreads: Place<'_>) {
    let mut seen = Set::default();
    for spread in spreads.items() {
        let key = spread.get("topologyKey");
        key.require(
            seen.insert((key.text(), spread.get("whenUnsatisfiable").text())),
            "another constraint has this topologyKey and whenUnsatisfiable",
        );
    }
}

fn no_node_while_gated(pod: Place<'_>) {
    let [node, gates] = ["spec/nodeName", "spec/schedulingGates"].map(|keys| pod.find(keys));
    node.require(
        node.is_blank() || gates.is_blank(),
        "a pod with scheduling gates has no node yet",
    );
}
