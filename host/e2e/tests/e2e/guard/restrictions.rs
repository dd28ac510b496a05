//! Refusals that depend on who sends a request, and those of kinds and subresources that the
//! differential test leaves out. Each patch is sent as it is, and then through the guard.

use serde_json::{Value, json};

use crate::support::*;

const KUBELET: &str = "system:node:n1";

fn adding(path: &str, value: Value) -> Value {
    json!({"patch": [{"op": "add", "path": path, "value": value}]})
}

/// Callers in the group `route` reach it. Its plugin labels an object that has no script.
fn route(route: &str, allow_invalid: &[&str]) -> Value {
    let labels = scripted(adding("/metadata/labels", json!({"team": "a"})));
    let plugin = merged(labels, json!({"allowInvalid": allow_invalid, "onFailure": "allow"}));
    let chosen =
        json!({"name": "route", "expression": format!("'{route}' in request.userInfo.groups")});
    let rules = [rule("*", "*/*", &["CREATE", "UPDATE"])];
    let keys = json!({"rules": rules, "failurePolicy": "Fail", "timeoutSeconds": 30, "matchConditions": [chosen]});
    merged(webhook(&format!("/{route}"), [plugin]), keys)
}

#[tokio::test]
async fn a_patch_cannot_get_a_kubelets_request_or_an_access_review_refused() {
    let flags = "--enable-admission-plugins NodeRestriction";
    let cluster = Cluster::private().api_flags(flags).start().await;
    let routes = [route("guarded", &[]), route("unguarded", &["/metadata", "/spec", "/status"])];
    let host = Host::with(config(routes)).start().await;
    let _registered = cluster.register(&host, json!({}), &[]).await;

    let worker = cluster.create(&node("n1", "amd64")).await.ok().json();
    let uid = &worker["metadata"]["uid"];
    let placed = |name| merged(pod(name), json!({"spec": {"nodeName": "n1"}}));
    let running = cluster.create(&placed("running")).await.ok().json();
    let owner =
        json!({"apiVersion": "v1", "kind": "Node", "name": "n1", "uid": uid, "controller": true});
    let mirrored =
        json!({"annotations": {"kubernetes.io/config.mirror": "x"}, "ownerReferences": [owner]});
    let mirror = merged(placed("static"), json!({"metadata": mirrored}));
    let of = |api_version, kind, rest| {
        merged(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "x"}}), rest)
    };
    let asking = json!({"metadata": {"name": null}, "spec": {"user": "u", "resourceAttributes": {"verb": "get"}}});
    let review = of("authorization.k8s.io/v1", "SubjectAccessReview", asking);

    let default = "/api/v1/namespaces/default";
    let (pods, status) = (format!("{default}/pods"), format!("{default}/pods/running/status"));
    let rbac = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
    let (limits, quotas) = (format!("{default}/limitranges"), format!("{default}/resourcequotas"));
    let patched = |object: &Value, path, value| with_script(object.clone(), adding(path, value));
    let finalized = |object| patched(&object, "/metadata/finalizers", json!(["bare"]));
    let role = "/metadata/labels/node-role.kubernetes.io~1worker";
    let taints = json!([{"key": "k", "effect": "NoSchedule"}]);
    let volumes = json!([{"name": "ca", "configMap": {"name": "ca"}}]);
    let conditions = json!([{"type": "my check", "status": "True"}]);
    #[rustfmt::skip]
    let cases = [
        (KUBELET, "replace", &*status, running.clone(), "cannot update labels"),
        (KUBELET, "replace", "/api/v1/nodes/n1", patched(&worker, role, json!("")), "not allowed to modify labels"),
        (KUBELET, "replace", "/api/v1/nodes/n1/status", patched(&worker, "/spec/taints", taints), "modify taints"),
        (KUBELET, "create", &pods, patched(&mirror, "/spec/volumes", volumes), "reference configmaps"),
        ("admin", "create", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review, "must be empty"),
        ("admin", "replace", &status, patched(&running, "/status/conditions", conditions), "my check"),
        ("admin", "replace", &status, patched(&running, "/status/podIP", json!("nope")), "valid IP"),
        ("admin", "create", rbac, finalized(of("rbac.authorization.k8s.io/v1", "ClusterRole", json!({}))), "finalizer"),
        ("admin", "create", &limits, finalized(of("v1", "LimitRange", json!({}))), "finalizer"),
        ("admin", "create", &quotas, finalized(of("v1", "ResourceQuota", json!({}))), "finalizer"),
    ];
    let mut wrong = Vec::new();
    for (user, verb, path, object, because) in cases {
        let send = |route| {
            let url = format!("{path}?dryRun=All");
            let command = cluster.kubectl([verb, "--raw", &url, "-f=-"]).stdin(object.to_string());
            command.as_user(user, &[route, "system:nodes", "system:masters"])
        };
        let (unguarded, guarded) = (send("unguarded").await, send("guarded").await);
        if !unguarded.stderr.contains(because) || !guarded.stderr.contains("failed (bad_patch)") {
            wrong.push((path.to_owned(), unguarded.stderr, guarded.stderr.clone()));
        }
        guarded.ok();
    }
    assert_eq!(wrong, []);
}
