//! What a Job does about a pod that failed.

use crate::guard::{
    check::{
        formats::QUALIFIED_NAME,
        kinds::count::INT32,
        place::Place,
        rule::{Rule, Rule::*, Rules},
    },
    tree::Set,
};

pub const POLICY: Rules = &[Fields(&[("rules", &[MaxItems(20), Each(RULE)])])];

/// For the Job's spec.
pub const FITS_JOB: Rule = Across(
    &["podFailurePolicy", "podReplacementPolicy", "backoffLimitPerIndex", "restartPolicy", "name"],
    fits_job,
);

const RULE: Rules = &[
    Fields(&[
        ("action", &[Required, OneOf(&["FailJob", "FailIndex", "Ignore", "Count"])]),
        ("onExitCodes", &[Fields(EXIT_CODES), Check(exit_codes)]),
        ("onPodConditions", &[MaxItems(20), Each(&[Fields(CONDITION)])]),
    ]),
    ExactlyOne(&["onExitCodes", "onPodConditions"]),
];

const EXIT_CODES: &[(&str, Rules)] = &[
    ("containerName", &[Text]),
    ("operator", &[Required, OneOf(&["In", "NotIn"])]),
    ("values", &[Required, MaxItems(255), Each(&[INT32])]),
];

const CONDITION: &[(&str, Rules)] = &[
    ("type", &[Required, Is(&QUALIFIED_NAME)]),
    ("status", &[OneOf(&["True", "False", "Unknown"]), Before(34, &[Check(status_in_cron_job)])]),
];

/// Only a Job's own spec had a default for it.
fn status_in_cron_job(status: Place<'_>) {
    let is_job = Place::root(status.run).get("kind").text() == "Job";
    status.require(is_job || !status.is_blank(), "it is required");
}

fn exit_codes(requirement: Place<'_>) {
    let values = requirement.get("values");
    let codes = || values.items().map(|code| code.int().unwrap_or(0));
    values.require(codes().is_sorted_by(|a, b| a < b), "each code must be above the one before");
    let is_in = requirement.get("operator").text() == "In";
    values.require(!is_in || codes().all(|code| code != 0), "the operator In cannot take 0");
}

fn fits_job(spec: Place<'_>) {
    let policy = spec.get("podFailurePolicy");
    if !policy.is_set() {
        return;
    }
    let (pod, replacement) = (spec.find("template/spec"), spec.get("podReplacementPolicy"));
    let restart = pod.get("restartPolicy");
    restart.require(restart.text() == "Never", "with a podFailurePolicy it must be Never");
    replacement.require(
        replacement.text() != "TerminatingOrFailed",
        "with a podFailurePolicy it must be Failed",
    );

    let containers = pod.get("containers").items().chain(pod.get("initContainers").items());
    let names = Set::from_iter(containers.map(|container| container.get("name").text()));
    let counts_by_index = spec.get("backoffLimitPerIndex").is_set();
    for rule in policy.get("rules").items() {
        let (action, name) = (rule.get("action"), rule.find("onExitCodes/containerName"));
        action.require(
            counts_by_index || action.text() != "FailIndex",
            "FailIndex needs a backoffLimitPerIndex",
        );
        name.require(!name.is_set() || names.contains(&name.text()), "no container has this name");
    }
}
