//! CronJobs.

use super::{job, job_spec, schedule::SCHEDULE, success_policy, time_zone::TIME_ZONE};
use crate::{
    guard::check::{
        kinds::count::COUNT,
        metadata::{FINALIZERS_HAVE_DOMAINS, NAMED_WHEN_NEW},
        place::Place,
        rule::{self, NON_NEGATIVE, Rule::*, Rules},
    },
    json::Node,
};

pub const CRON_JOB: Rules = &[
    Fields(&[
        ("metadata", &[NAMED_WHEN_NEW, FINALIZERS_HAVE_DOMAINS]),
        ("spec", &[Required, Fields(SPEC), Across(&["schedule", "timeZone"], one_time_zone)]),
    ]),
    OnCreate(&[Across(&["name", "generateName"], room_for_suffix)]),
];

/// Kubernetes does not validate the metadata of `jobTemplate`.
const SPEC: &[(&str, Rules)] = &[
    ("jobTemplate", &[Required, Fields(&[("spec", JOB_SPEC)])]),
    ("schedule", &[Required, Is(&SCHEDULE)]),
    ("timeZone", &[Check(time_zone)]),
    ("startingDeadlineSeconds", &[NON_NEGATIVE]),
    ("concurrencyPolicy", &[OneOf(&["Allow", "Forbid", "Replace"])]),
    ("suspend", &[Bool]),
    ("successfulJobsHistoryLimit", &[COUNT]),
    ("failedJobsHistoryLimit", &[COUNT]),
];

const JOB_SPEC: Rules = &[
    All(job_spec::SPEC),
    All(success_policy::SPEC),
    job_spec::MANAGED_BY,
    Fields(&[
        ("selector", &[Forbidden(GENERATED)]),
        (
            "manualSelector",
            &[Check(|manual| manual.require(manual.bool() != Some(true), GENERATED))],
        ),
    ]),
];

const GENERATED: &str = "Kubernetes generates the selector of a CronJob's Jobs";

/// A Job's name adds 11 characters to it, and may have 63.
fn room_for_suffix(cron_job: Place<'_>) {
    let fits = job::name(cron_job).len() <= 52;
    cron_job.find("metadata/name").require(fits, "it cannot exceed 52 characters");
}

fn time_zone(zone: Place<'_>) {
    if zone.stored().and_then(Node::as_str) != Some(zone.text()) {
        rule::apply(zone, &[NotEmpty, Is(&TIME_ZONE)]);
    }
}

/// Only a schedule that was stored with a zone in it can still have one.
fn one_time_zone(spec: Place<'_>) {
    let schedule = spec.get("schedule");
    let had_zone = schedule.stored().and_then(Node::as_str).is_some_and(|old| old.contains("TZ"));
    schedule.require(
        !schedule.text().contains("TZ") || had_zone && !spec.get("timeZone").is_set(),
        "a time zone belongs in timeZone alone",
    );
}
