//! Changes that would set a controller looping are left out, and the rest is sent.

use super::*;

fn owned_by(api_version: &str, kind: &str, trial: Trial<'static>) -> Trial<'static> {
    let owner = json!({"apiVersion": api_version, "kind": kind, "name": "o", "uid": "1", "controller": true});
    trial.with_metadata(json!({"ownerReferences": [owner]}))
}

fn spec() -> Value {
    json!({"containers": [{"name": "c", "image": "i"}]})
}

fn replica_set() -> Trial<'static> {
    let labels = json!({"app": "web", "pod-template-hash": "h"});
    let template = json!({"metadata": {"labels": labels}, "spec": spec()});
    creating(json!({
        "apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": "r", "labels": labels},
        "spec": {"replicas": 1, "selector": {"matchLabels": labels}, "template": template},
    }))
}

fn labeled_pod(labels: Value) -> Trial<'static> {
    pod(spec()).with_metadata(json!({"labels": labels}))
}

/// `op` is left out under the pointer `at`, alone and beside a change that is sent.
#[track_caller]
fn leaves_out(trial: &Trial<'_>, op: Value, at: &str) {
    let guarded = trial.text(&trial.object.to_string(), &json!([op]).to_string()).unwrap();
    assert!(guarded.change.is_none(), "{op}");
    assert_eq!(guarded.left_out.unwrap().paths, [at]);
    let other = add("/metadata/finalizers", json!(["example.com/f"]));
    assert_eq!(Some(trial.ok(&[op, other.clone()]).object), applied(&trial.object, &[other]));
}

#[test]
fn what_a_deployment_compares_in_its_replica_set_is_left_out() {
    let image = replace("/spec/template/spec/containers/0/image", json!("mirror/i"));
    let owned = owned_by("apps/v1", "Deployment", replica_set());
    for trial in [owned.clone(), owned.clone().updating()] {
        leaves_out(&trial, image.clone(), "/spec/template");
        leaves_out(&trial, replace("/spec/replicas", json!(3)), "/spec/replicas");
        leaves_out(&trial, replace("/metadata/labels/app", json!("x")), "/metadata/labels/app");
        let disown = replace("/metadata/ownerReferences/0/controller", json!(false));
        leaves_out(&trial, disown, "/metadata/ownerReferences");
        trial.has_own_effect(&[add("/metadata/labels/team", json!("t"))]);
    }

    let image = [image];
    replica_set().has_own_effect(&image);
    owned_by("example.com/v1", "Rollout", replica_set()).has_own_effect(&image);
    Trial { allow_invalid: vec!["/spec/template".into()], ..owned }.has_own_effect(&image);
}

#[test]
fn a_patch_that_rewrites_the_whole_object_loses_only_the_compared_part() {
    let trial = owned_by("apps/v1", "Deployment", replica_set());
    let mut sent = trial.object.clone();
    sent["metadata"]["labels"]["team"] = json!("t");
    let mut wanted = sent.clone();
    wanted["spec"]["template"]["spec"]["hostname"] = json!("h");
    assert_eq!(trial.ok(&[replace("", wanted)]).object, sent);
}

#[test]
fn a_pod_keeps_the_labels_that_its_controller_finds_it_by() {
    let labels = json!({"app": "web", "team": "a", "pod-template-hash": "h"});
    let trial = owned_by("apps/v1", "ReplicaSet", labeled_pod(labels));
    for label in ["/metadata/labels/app", "/metadata/labels/pod-template-hash"] {
        leaves_out(&trial, replace(label, json!("x")), label);
        leaves_out(&trial.clone().allowing(&[label]), remove(label), label);
    }
    trial.has_own_effect(&[replace("/metadata/labels/team", json!("b"))]);
    trial.has_own_effect(&[replace("/spec/containers/0/image", json!("mirror/i"))]);

    let only = owned_by("apps/v1", "ReplicaSet", labeled_pod(json!({"tier": "a"})));
    leaves_out(&only, replace("/metadata/labels/tier", json!("b")), "/metadata/labels/tier");
    labeled_pod(json!({"app": "web"}))
        .has_own_effect(&[replace("/metadata/labels/app", json!("x"))]);
}

#[test]
fn a_pod_keeps_the_name_or_the_node_that_it_was_made_for() {
    let member = owned_by("apps/v1", "StatefulSet", pod(spec()));
    leaves_out(&member, replace("/metadata/name", json!("q")), "/metadata/name");

    let mut daemon = owned_by("apps/v1", "DaemonSet", pod(spec()));
    let term =
        json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n"]}]});
    daemon.object["spec"]["affinity"] = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}});
    leaves_out(&daemon, add("/spec/nodeName", json!("other")), "/spec/nodeName");
    daemon.has_own_effect(&[add("/spec/nodeName", json!("n"))]);
    daemon.has_own_effect(&[add("/spec/nodeName", json!(""))]);
    let terms = "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms";
    let any_linux = json!([{"key": "os", "operator": "In", "values": ["linux"]}]);
    let alternative = add(&format!("{terms}/-"), json!({"matchExpressions": any_linux}));
    leaves_out(&daemon, alternative, "/spec/affinity");
    daemon.has_own_effect(&[add(&format!("{terms}/0/matchExpressions"), any_linux)]);
    daemon.has_own_effect(&[add("/spec/affinity/podAntiAffinity", json!({}))]);
}

#[test]
fn revisions_and_the_controllers_endpoint_slices_stay_as_they_were_made() {
    let revision = json!({"apiVersion": "apps/v1", "kind": "ControllerRevision", "metadata": {"name": "r"}, "data": {"a": 1}});
    let revision = owned_by("apps/v1", "DaemonSet", creating(revision));
    leaves_out(&revision, replace("/data/a", json!(2)), "/data");

    let slice = |manager: &str| {
        let metadata =
            json!({"name": "s", "labels": {"endpointslice.kubernetes.io/managed-by": manager}});
        let slice = json!({"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": metadata, "ports": [{"port": 80}]});
        owned_by("v1", "Service", creating(slice))
    };
    let port = replace("/ports/0/port", json!(81));
    leaves_out(&slice("endpointslice-controller.k8s.io"), port.clone(), "/ports");
    slice("example.com").has_own_effect(&[port]);
}
