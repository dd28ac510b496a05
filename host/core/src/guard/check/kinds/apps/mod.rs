//! Workloads that keep pods running.

mod replicated;
mod stateful_set;
mod strategy;

use replicated::{KEEPS_RUNNING, SELECTOR, SELECTS_TEMPLATE};
pub use stateful_set::STATEFUL_SET;

use super::{count::COUNT, pod, selector};
use crate::guard::check::{
    metadata::{FINALIZERS_HAVE_DOMAINS, LABELS, NAMED_BY_SUBDOMAIN, NAMED_WHEN_NEW},
    place::Place,
    rule::{Rule::*, Rules},
};

pub const DEPLOYMENT: Rules = &[Fields(&[
    ("metadata", &[All(METADATA), Fields(&[("annotations", ROLLBACK)])]),
    (
        "spec",
        &[Required, Fields(DEPLOYMENT_SPEC), SELECTS_TEMPLATE, Across(TIMES, time_to_progress)],
    ),
])];

pub const REPLICA_SET: Rules = &[Fields(&[
    ("metadata", METADATA),
    ("spec", &[Required, Fields(REPLICA_SET_SPEC), SELECTS_TEMPLATE]),
])];

pub const DAEMON_SET: Rules = &[Fields(&[
    ("metadata", &[All(METADATA), Fields(&[("annotations", TEMPLATE_GENERATION)])]),
    ("spec", &[Required, Fields(DAEMON_SET_SPEC), SELECTS_TEMPLATE]),
])];

pub const REPLICATION_CONTROLLER: Rules = &[Fields(&[
    ("metadata", &[NAMED_BY_SUBDOMAIN, FINALIZERS_HAVE_DOMAINS]),
    ("spec", &[Required, Fields(CONTROLLER_SPEC), Across(&["selector", "labels"], selects_by_map)]),
])];

const METADATA: Rules = &[NAMED_WHEN_NEW, FINALIZERS_HAVE_DOMAINS];
const TEMPLATE: Rules = &[Required, All(pod::TEMPLATE), KEEPS_RUNNING];

const DEPLOYMENT_SPEC: &[(&str, Rules)] = &[
    ("template", TEMPLATE),
    ("selector", SELECTOR),
    ("replicas", &[COUNT]),
    ("strategy", strategy::DEPLOYMENT),
    ("minReadySeconds", &[COUNT]),
    ("revisionHistoryLimit", &[COUNT]),
    ("progressDeadlineSeconds", &[COUNT]),
    ("paused", &[Bool]),
];

const REPLICA_SET_SPEC: &[(&str, Rules)] = &[
    ("template", TEMPLATE),
    ("selector", SELECTOR),
    ("replicas", &[COUNT]),
    ("minReadySeconds", &[COUNT]),
];

const DAEMON_SET_SPEC: &[(&str, Rules)] = &[
    ("template", TEMPLATE),
    ("selector", SELECTOR),
    ("updateStrategy", strategy::DAEMON_SET),
    ("minReadySeconds", &[COUNT]),
    ("revisionHistoryLimit", &[COUNT]),
];

const CONTROLLER_SPEC: &[(&str, Rules)] = &[
    ("template", TEMPLATE),
    ("selector", LABELS),
    ("replicas", &[COUNT]),
    ("minReadySeconds", &[COUNT]),
];

// The API server reads these two annotations into fields that older versions of the kinds had.
const ROLLBACK: Rules = &[Fields(&[("deprecated.deployment.rollback.to", &[Check(revision)])])];
const TEMPLATE_GENERATION: Rules =
    &[Fields(&[("deprecated.daemonset.template.generation", &[Check(integer_text)])])];

const TIMES: &[&str] = &["minReadySeconds", "progressDeadlineSeconds"];
const DEFAULT_PROGRESS_DEADLINE: i64 = 600;

fn time_to_progress(spec: Place<'_>) {
    let deadline = spec.get("progressDeadlineSeconds");
    let ready = spec.get("minReadySeconds").int().unwrap_or(0);
    deadline.require(
        deadline.int().unwrap_or(DEFAULT_PROGRESS_DEADLINE) > ready,
        "it must be above minReadySeconds",
    );
}

/// An empty selector becomes the template's labels.
fn selects_by_map(spec: Place<'_>) {
    let (wanted, map) = (spec.get("selector"), spec.find("template/metadata/labels"));
    let labels = selector::labels(map);
    map.require(selector::includes(&labels, wanted), selector::MISMATCH);
    map.require(!labels.is_empty(), "the template needs a label to be selected by");
}

fn integer_text(annotation: Place<'_>) {
    if annotation.is_set() && annotation.text().parse::<i64>().is_err() {
        annotation.refuse_decoding("it must hold an integer");
    }
}

fn revision(annotation: Place<'_>) {
    if !annotation.is_blank() {
        integer_text(annotation);
        annotation
            .require(annotation.text().parse().unwrap_or(0_i64) >= 0, "it cannot be negative");
    }
}
