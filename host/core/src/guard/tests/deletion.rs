//! Deletion always finishes.

use super::*;

fn terminating() -> Trial<'static> {
    let metadata =
        json!({"deletionTimestamp": "2024-01-01T00:00:00Z", "finalizers": ["a.io/a", "a.io/b"]});
    pod(json!({"hostname": "h"})).with_metadata(metadata).updating()
}

fn finishes(trial: &Trial<'_>, changes: Value) -> bool {
    let mut trial = trial.clone();
    json_patch::merge(&mut trial.object, &changes);
    only_removes_finalizers(&trial.request())
}

#[test]
fn the_recorded_removal_of_a_jobs_finalizer_is_recognised() {
    let review =
        include_bytes!("../../../../tests/data/reviews/pod-update-terminating-finalizer.json");
    assert!(only_removes_finalizers(&Request::parse(review.to_vec()).unwrap()));
}

#[test]
fn an_update_passes_only_if_it_does_nothing_but_take_finalizers_off() {
    let trial = terminating();
    assert!(finishes(&trial, json!({"metadata": {"finalizers": ["a.io/b"]}})));
    assert!(finishes(
        &trial,
        json!({"metadata": {"finalizers": null, "managedFields": [{}], "resourceVersion": "2"}})
    ));
    for changes in [
        json!({}),
        json!({"metadata": {"finalizers": ["a.io/b", "a.io/a"]}}),
        json!({"metadata": {"finalizers": ["a.io/c"]}}),
        json!({"metadata": {"finalizers": null, "labels": {"a": "b"}}}),
        json!({"metadata": {"finalizers": null}, "spec": {"hostname": "other"}}),
        json!({"metadata": {"finalizers": null}, "spec": null}),
        json!({"metadata": {"finalizers": null}, "status": {"phase": "Failed"}}),
    ] {
        assert!(!finishes(&trial, changes.clone()), "{changes}");
    }
}

#[test]
fn a_client_cannot_claim_that_an_object_is_being_deleted() {
    let mut trial = terminating();
    trial.old["metadata"]["deletionTimestamp"].take();
    assert!(!finishes(&trial, json!({"metadata": {"finalizers": null}})));
}

#[test]
fn a_namespaces_own_finalizers_count() {
    let mut trial = terminating();
    json_patch::merge(
        &mut trial.object,
        &json!({"kind": "Namespace", "spec": {"finalizers": ["kubernetes"]}}),
    );
    assert!(finishes(&trial.updating(), json!({"spec": {"finalizers": null}})));
}

#[test]
fn an_object_being_deleted_takes_no_finalizer_not_even_the_one_it_is_losing() {
    let mut trial = terminating();
    trial.object["metadata"]["finalizers"] = json!(["a.io/a"]);
    for name in ["a.io/b", "a.io/c"] {
        trial.fails(&[add("/metadata/finalizers/-", json!(name))], "takes no new finalizer");
    }
    trial.has_own_effect(&[add("/metadata/labels", json!({"a": "b"}))]);
}
