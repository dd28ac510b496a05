//! Jobs: their names, and the selector and labels that the API server makes of them.

use std::borrow::Cow;

use super::{job_spec, job_update, success_policy};
use crate::{
    guard::check::{
        kinds::selector::{self, Labels},
        metadata::{FINALIZERS_HAVE_DOMAINS, LABEL_SELECTOR, NAMED_BY_SUBDOMAIN},
        place::Place,
        rule::{Rule::*, Rules},
    },
    names::is_dns_label,
};

pub const JOB: Rules = &[
    Fields(&[("metadata", &[NAMED_BY_SUBDOMAIN, FINALIZERS_HAVE_DOMAINS]), ("spec", SPEC)]),
    Across(&["name", "generateName", "manualSelector", "selector", "labels"], selects_template),
    Across(&["name", "generateName", "completionMode", "completions", "parallelism"], host_names),
];

const SPEC: Rules = &[
    All(job_spec::SPEC),
    Fields(&[("selector", LABEL_SELECTOR)]),
    Since(31, success_policy::SPEC),
    Since(32, &[job_spec::MANAGED_BY]),
    OnUpdate(job_update::SPEC),
];

/// The labels for a Job's name and its UID.
const LEGACY_LABELS: [&str; 2] = ["job-name", "controller-uid"];
const PREFIXED_LABELS: [&str; 2] =
    ["batch.kubernetes.io/job-name", "batch.kubernetes.io/controller-uid"];

/// The object's name, or one like that which the API server will make of its prefix.
pub fn name(object: Place<'_>) -> Cow<'_, str> {
    let (name, prefix) =
        (object.find("metadata/name"), object.find("metadata/generateName").text());
    if name.is_blank() {
        return format!("{}bcdfg", &prefix[..prefix.floor_char_boundary(58)]).into();
    }
    name.text()
}

fn selects_template(job: Place<'_>) {
    let (selector, map) = (job.find("spec/selector"), job.find("spec/template/metadata/labels"));
    let mut labels = selector::labels(map);
    if job.find("spec/manualSelector").bool() == Some(true) {
        selector.require(selector.is_set(), "a manualSelector needs it");
    } else if !(job.is_update() && job.is_newer_server()) {
        let generated = generated_labels(job);
        selector.require(
            selector::matches(selector, &generated),
            "without a manualSelector it can use only the labels that Kubernetes generates",
        );
        for (key, value) in generated {
            let is_kept = labels.get(&*key).map_or(!job.is_update(), |own| *own == value);
            map.require(
                is_kept,
                format_args!("the label {key} must be as Kubernetes generates it"),
            );
            labels.insert(key, value);
        }
        job.find("metadata/name").require(name(job).len() <= 63, "it cannot exceed 63 characters");
    }
    map.require(selector::matches(selector, &labels), selector::MISMATCH);
}

/// A Job from before the prefixed labels does not need them.
fn generated_labels(job: Place<'_>) -> Labels<'_> {
    let uid = job.find("metadata/uid").stored().and_then(|uid| uid.as_str());
    let values = [name(job), uid.unwrap_or("not known yet".into())];
    let stored = job.find("spec/template/metadata/labels").stored();
    let is_stored = |key: &&str| stored.is_some_and(|labels| labels.get(key).is_some());
    let is_prefixed = !job.is_update() || PREFIXED_LABELS.iter().all(is_stored);
    let keys = LEGACY_LABELS.into_iter().chain(PREFIXED_LABELS.into_iter().filter(|_| is_prefixed));
    keys.map(Cow::from).zip(values.into_iter().cycle()).collect()
}

fn host_names(job: Place<'_>) {
    let spec = job.get("spec");
    if let Some(completions @ 1..) =
        job_spec::completions(spec).filter(|_| job_spec::is_indexed(spec))
    {
        job.find("metadata/name").require(
            is_dns_label(&format!("{}-{}", name(job), completions - 1)),
            "with `-` and the Job's last index it must make a DNS label",
        );
    }
}
