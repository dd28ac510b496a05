//! What an UPDATE may change in a Job.

use super::job_spec::{completions, is_indexed};
use crate::{
    guard::check::{
        place::Place,
        rule::{Rule::*, Rules},
        unchanged::{self, FROZEN, Old},
    },
    json::Node,
};

pub const SPEC: Rules =
    &[Fields(FIELDS), Across(&["completions", "parallelism"], same_completions)];

const FIELDS: &[(&str, Rules)] = &[
    ("template", &[Check(template)]),
    ("selector", &[Frozen]),
    ("completionMode", &[Check(same_mode)]),
    ("podFailurePolicy", &[Frozen]),
    ("backoffLimitPerIndex", &[Frozen]),
    ("managedBy", &[Frozen]),
    ("successPolicy", &[Since(31, &[Frozen])]),
];

fn same_mode(mode: Place<'_>) {
    let was_indexed = mode.stored().and_then(Node::as_str).as_deref() == Some("Indexed");
    mode.require((mode.text() == "Indexed") == was_indexed, FROZEN);
}

fn same_completions(spec: Place<'_>) {
    let (field, count) = (spec.get("completions"), completions(spec));
    if count != field.stored().and_then(Node::as_i64) {
        let follows = count == spec.get("parallelism").int().or(Some(1));
        let rule =
            if is_indexed(spec) { "it can change only to equal parallelism" } else { FROZEN };
        field.require(is_indexed(spec) && follows, rule);
    }
}

/// A suspended Job that never started can still be told where to run. Newer versions allow that
/// after a start too, and a change of resources.
fn template(template: Place<'_>) {
    let stored = |pointer| template.request().old_object()?.pointer(pointer)?.non_null();
    let is_suspended = stored("/spec/suspend").and_then(Node::as_bool) == Some(true);
    let is_waiting = stored("/status/startTime").is_none() || template.is_newer_server();
    if !(is_suspended && is_waiting) {
        return unchanged::check(template, template.stored());
    }
    unchanged::fields(template, template.stored(), |part, map, old| match part {
        "metadata" => frozen_but(map, old, &["labels", "annotations"]),
        "spec" => waiting_pod(map, old),
        _ => {}
    });
}

fn waiting_pod<'a>(spec: Place<'a>, old: Old<'a>) {
    unchanged::fields(spec, old, |key, field, old| match key {
        "nodeSelector" | "tolerations" | "schedulingGates" => {}
        "affinity" => frozen_but(field, old, &["nodeAffinity"]),
        "containers" | "initContainers" if spec.is_newer_server() => {
            unchanged::items(field, old, |container, old| {
                frozen_but(container, old, &["resources"])
            });
        }
        _ => unchanged::check(field, old),
    });
}

fn frozen_but<'a>(map: Place<'a>, old: Old<'a>, free: &[&str]) {
    unchanged::fields(map, old, |key, field, old| {
        if !free.contains(&key) {
            unchanged::check(field, old);
        }
    });
}
