//! Where kinds differ in what they ask of their metadata.

use crate::guard::tests::*;

fn named<'s>(api_version: &str, kind: &str) -> Trial<'s> {
    creating(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}}))
}

#[test]
fn only_some_kinds_check_a_name_prefix_on_update() {
    for (api_version, kind, on_update) in [
        ("apps/v1", "DaemonSet", ""),
        ("apps/v1", "Deployment", ""),
        ("apps/v1", "ReplicaSet", ""),
        ("apps/v1", "StatefulSet", ""),
        ("autoscaling/v2", "HorizontalPodAutoscaler", ""),
        ("batch/v1", "CronJob", ""),
        ("v1", "PodTemplate", ""),
        ("batch/v1", "Job", "lower-case"),
        ("v1", "Pod", "lower-case"),
        ("v1", "ReplicationController", "lower-case"),
    ] {
        let trial = named(api_version, kind);
        trial.judges([("/metadata/generateName", json!("A_b"), "lower-case")]);
        trial.updating().judges([("/metadata/generateName", json!("A_b"), on_update)]);
    }
}

#[test]
fn a_limit_range_needs_no_name() {
    named("v1", "LimitRange").judges([("/metadata/name", json!(""), "")]);
    named("v1", "ConfigMap").judges([("/metadata/name", json!(""), "is required")]);
}

#[test]
fn managers_are_checked_only_if_the_server_can_read_them() {
    let entry = |operation| {
        let manager = "m".repeat(129);
        json!([{"manager": manager, "operation": operation, "apiVersion": "v1", "fieldsType": "FieldsV1"}])
    };
    named("v1", "ConfigMap").judges([
        ("/metadata/managedFields", entry("Update"), "128 bytes"),
        ("/metadata/managedFields", entry("Other"), ""),
    ]);
}
