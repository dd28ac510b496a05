use wadmit_sdk::testing::{self, Test, owned_by};
use wadmit_sdk::{Value, json};

use super::*;

fn object(api_version: &str, kind: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": kind.to_lowercase()}, "spec": {}})
}

fn job() -> Value {
    object("batch/v1", "Job")
}

fn queued(mut object: Value) -> Value {
    object["metadata"]["labels"] = json!({ QUEUE_LABEL: "gpu" });
    object
}

fn default_queue(namespace: &str) -> Value {
    json!({"apiVersion": "kueue.x-k8s.io/v1beta1", "kind": "LocalQueue", "metadata": {"name": "default", "namespace": namespace}})
}

fn manage_all() -> Value {
    json!({"manageJobsWithoutQueueName": true})
}

fn create(object: Value) -> Test {
    Test::create(object).namespace("team-a")
}

#[track_caller]
fn is_suspended(test: Test) -> bool {
    test.run(admit).object()["spec"]["suspend"] == true
}

#[test]
fn a_queued_job_gets_one_op_and_needs_no_lookup() {
    let mut ray = queued(object("ray.io/v1", "RayJob"));
    ray["spec"]["futureField"] = json!({"x": 1});
    let outcome = create(ray).run(admit);
    assert_eq!(outcome.patch(), json!([{"op": "add", "path": "/spec/suspend", "value": true}]));
    assert!(outcome.lookups().is_empty());
}

#[test]
fn each_kind_is_suspended_at_its_own_path() {
    let settings = json!({"kinds": [{"group": "example.com", "kind": "Render", "suspendPath": "spec.control.paused"}]});
    for (api_version, kind, spec) in [
        ("jobset.x-k8s.io/v1alpha2", "JobSet", json!({"suspend": true})),
        ("kubeflow.org/v2beta1", "MPIJob", json!({"runPolicy": {"suspend": true}})),
        ("example.com/v1", "Render", json!({"control": {"paused": true}})),
        ("batch.volcano.sh/v1alpha1", "Job", json!({})),
        ("batch/v1", "CronJob", json!({})),
    ] {
        assert_eq!(
            create(queued(object(api_version, kind))).settings(&settings).run(admit).object()["spec"],
            spec
        );
    }
}

#[test]
fn nothing_is_unsuspended_and_only_creations_are_touched() {
    let mut suspended = job();
    suspended["spec"]["suspend"] = json!(true);
    let mut deleted = queued(job());
    deleted["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z");
    for test in
        [create(job()), create(suspended), create(deleted), Test::update(job(), queued(job()))]
    {
        assert_eq!(test.run(admit).patch(), json!([]));
    }
}

#[test]
fn a_default_queue_in_the_requests_namespace_takes_unlabelled_jobs() {
    let admitted = create(job()).cluster([default_queue("team-a")]).run(admit).object();
    assert_eq!(admitted["metadata"], json!({"name": "job", "labels": {QUEUE_LABEL: "default"}}));
    assert_eq!(admitted["spec"]["suspend"], true);

    assert!(!is_suspended(create(job()).cluster([default_queue("team-b")])));
    assert!(!is_suspended(
        create(job()).namespace("kube-system").cluster([default_queue("kube-system")])
    ));
    let labelled = create(queued(job())).cluster([default_queue("team-a")]).run(admit).object();
    assert_eq!(labelled["metadata"]["labels"][QUEUE_LABEL], "gpu");
}

#[test]
fn managing_all_jobs_spares_kube_system_unless_a_job_names_a_queue() {
    assert!(is_suspended(create(job()).settings(manage_all())));
    assert!(!is_suspended(create(job()).namespace("kube-system").settings(manage_all())));
    assert!(is_suspended(create(queued(job())).namespace("kube-system")));
}

#[test]
fn a_selector_reads_the_namespace_only_if_it_needs_its_labels() {
    let settings = |selector| json!({"manageJobsWithoutQueueName": true, "managedJobsNamespaceSelector": selector});
    let by_name = settings(json!({"matchLabels": {NAMESPACE_NAME: "team-a"}}));
    let by_label = settings(json!({"matchLabels": {"batch": "yes"}}));
    let namespace = |value| {
        [json!({"kind": "Namespace", "metadata": {"name": "team-a", "labels": {"batch": value}}})]
    };

    assert!(is_suspended(create(job()).settings(&by_name).miss("namespaces", Miss::NotGranted)));
    assert!(!is_suspended(create(job()).settings(&by_name).namespace("team-b")));
    assert!(is_suspended(create(job()).settings(&by_label).cluster(namespace("yes"))));
    assert!(!is_suspended(create(job()).settings(&by_label).cluster(namespace("no"))));
    assert!(!is_suspended(create(job()).settings(&by_label).miss("namespaces", Miss::NotGranted)));
    assert_eq!(needs(&testing::settings(by_name).unwrap()), Needs::default());
    assert_eq!(needs(&testing::settings(by_label).unwrap()), Needs::default().lookup("namespaces"));
}

#[test]
fn the_child_of_a_managed_job_is_left_alone() {
    let parent = object("ray.io/v1", "RayJob");
    let child = || create(owned_by(queued(object("ray.io/v1", "RayCluster")), &parent));
    assert!(!is_suspended(child().cluster([queued(parent.clone())])));
    assert!(!is_suspended(child().settings(manage_all()).miss("rayjobs.ray.io", Miss::NotGranted)));
    assert!(is_suspended(child().cluster([&parent])));
}

#[test]
fn a_managed_ancestor_counts_through_kinds_that_are_not_jobs() {
    let wrapper = queued(object("workload.codeflare.dev/v1beta2", "AppWrapper"));
    let cron = owned_by(queued(object("batch/v1", "CronJob")), &wrapper);
    let child = || create(owned_by(queued(job()), &cron));
    assert!(!is_suspended(child().cluster([&cron, &wrapper])));
    let unqueued = object("workload.codeflare.dev/v1beta2", "AppWrapper");
    assert!(is_suspended(child().cluster([&cron, &unqueued])));
    assert!(!is_suspended(child().cluster([&cron])));
}

#[test]
fn a_cycle_of_owners_ends() {
    let own_owner = owned_by(job(), &job());
    assert!(is_suspended(create(queued(own_owner.clone())).cluster([own_owner])));
}

#[test]
fn a_job_whose_owner_cannot_be_read_is_left_alone_with_a_warning() {
    for miss in [Miss::NotGranted, Miss::Unavailable, Miss::NotFound, Miss::TooLarge] {
        for job in [job(), queued(job())] {
            let outcome = create(owned_by(job, &object("ray.io/v1", "RayCluster")))
                .cluster([default_queue("team-a")])
                .miss("rayclusters.ray.io", miss)
                .run(admit);
            assert_eq!(outcome.patch(), json!([]));
            assert!(outcome.warnings()[0].contains("its owner RayCluster raycluster is unknown"));
        }
    }
}

#[test]
fn a_failed_lookup_of_the_default_queue_is_logged_only_for_an_outage() {
    for (miss, lines) in [(Miss::NotGranted, 0), (Miss::Unavailable, 1)] {
        let outcome = create(job()).miss("localqueues.kueue.x-k8s.io", miss).run(admit);
        assert_eq!((outcome.logs(Level::Warn).len(), outcome.changed()), (lines, false));
    }
}

#[test]
fn bad_settings_name_the_key() {
    let kind = |group, path| json!({"kinds": [{"group": group, "kind": "X", "suspendPath": path}]});
    for (settings, message) in [
        (kind("a.io", "/spec/suspend"), "kinds[0].suspendPath: `/spec/suspend` is not a path"),
        (kind("a.io/v1", "spec.suspend"), "kinds[0].group: `a.io/v1` is not an API group"),
        (json!({"manageJobsWithoutQueueName": "yes"}), "manageJobsWithoutQueueName: invalid type"),
        (
            json!({"managedJobsNamespaceSelector": {"matchLabel": {}}}),
            "managedJobsNamespaceSelector: matchLabel:",
        ),
    ] {
        let error = testing::settings::<Settings>(settings).unwrap_err();
        assert!(error.starts_with(message), "{error}");
    }
}
