//! The spec that a Job and a CronJob's template share.

use super::failure_policy;
use crate::{
    guard::check::{
        formats::Format,
        kinds::{count::COUNT, pod},
        place::Place,
        rule::{NON_NEGATIVE, Rule, Rule::*, Rules},
    },
    names::is_subdomain,
};

pub const SPEC: Rules = &[
    Required,
    Fields(FIELDS),
    Across(&["restartPolicy"], restart_policy),
    Across(INDEXING, indexing),
    failure_policy::FITS_JOB,
];

/// Apart from [`SPEC`], because a Job drops it before 1.32 and a CronJob does not.
pub const MANAGED_BY: Rule = Fields(&[("managedBy", &[NotEmpty, Is(&CONTROLLER)])]);

const FIELDS: &[(&str, Rules)] = &[
    ("template", pod::TEMPLATE),
    ("parallelism", &[COUNT]),
    ("completions", &[COUNT]),
    ("completionMode", &[NotEmpty, OneOf(&["NonIndexed", "Indexed"])]),
    ("activeDeadlineSeconds", &[NON_NEGATIVE]),
    ("ttlSecondsAfterFinished", &[COUNT]),
    ("backoffLimit", &[COUNT]),
    ("backoffLimitPerIndex", &[COUNT]),
    ("maxFailedIndexes", &[COUNT]),
    ("podFailurePolicy", failure_policy::POLICY),
    ("podReplacementPolicy", &[NotEmpty, OneOf(&["TerminatingOrFailed", "Failed"])]),
    ("manualSelector", &[Bool]),
    ("suspend", &[Bool]),
];

const CONTROLLER: Format = Format {
    is_valid: |text| {
        let (domain, path) = text.split_once('/').unwrap_or_default();
        let allowed =
            |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~%!$&'()*+,;=:".contains(&byte);
        text.len() <= 63 && is_subdomain(domain) && !path.is_empty() && path.bytes().all(allowed)
    },
    rule: "it must be a DNS name, `/` and a path, in up to 63 characters",
};

const INDEXING: &[&str] =
    &["completionMode", "completions", "parallelism", "backoffLimitPerIndex", "maxFailedIndexes"];

/// These bound the lists of indexes in a Job's status.
const MANY_INDEXES: i64 = 100_000;
const FEWER_INDEXES: i64 = 10_000;

pub fn is_indexed(spec: Place<'_>) -> bool {
    spec.get("completionMode").text() == "Indexed"
}

/// A Job without `completions` and `parallelism` gets one of each. A CronJob's template does not.
pub fn completions(spec: Place<'_>) -> Option<i64> {
    let is_defaulted = !spec.is_under(1, &["jobTemplate"]) && !spec.get("parallelism").is_set();
    spec.get("completions").int().or(is_defaulted.then_some(1))
}

fn restart_policy(spec: Place<'_>) {
    let policy = spec.find("template/spec/restartPolicy");
    let ends = matches!(&*policy.text(), "OnFailure" | "Never");
    policy.require(ends, "in a Job it must be OnFailure or Never");
}

fn indexing(spec: Place<'_>) {
    let [per_index, failures, parallelism] =
        ["backoffLimitPerIndex", "maxFailedIndexes", "parallelism"].map(|key| spec.get(key));
    per_index.require(per_index.is_set() || !failures.is_set(), "maxFailedIndexes needs it");
    if !is_indexed(spec) {
        return per_index.require(!per_index.is_set(), "only an Indexed Job takes it");
    }
    let Some(completions) = completions(spec) else {
        return spec.get("completions").refuse("an Indexed Job needs it");
    };
    let is_large = completions > MANY_INDEXES && per_index.is_set();
    failures.require(failures.is_set() || !is_large, "a Job with so many indexes needs it");
    failures.require(failures.int() <= Some(completions), "it cannot exceed completions");
    let most = if is_large { FEWER_INDEXES } else { MANY_INDEXES };
    for count in [failures, parallelism] {
        count.require(
            count.int() <= Some(most),
            format_args!("in this Job it cannot exceed {most}"),
        );
    }
}
