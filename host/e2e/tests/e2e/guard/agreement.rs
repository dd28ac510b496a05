//! The guard refuses a change exactly when the API server does.

use super::{
    oracle::*,
    subjects::{pod, *},
    *,
};

/// Each change, sent once as the object itself and once as a plugin's patch.
async fn agree(stage: &Stage, object: &Value, subresource: &str, changes: &[(bool, &str, Value)]) {
    for (accepted, path, value) in changes {
        let ops = [add(path, value.clone())];
        let what = format!("{} {subresource} {}", object["metadata"]["name"], ops[0]);
        let direct = stage.try_out(&applied(object, &ops).expect(&what), subresource).await;
        assert_eq!(
            direct.is_admitted(),
            *accepted,
            "the API server on {what}: {}",
            direct.body["message"]
        );
        let guarded = stage.try_patched(object, subresource, &ops).await;
        assert!(guarded.is_admitted(), "{what}: {}", guarded.body["message"]);
        assert_eq!(!guarded.patch_was_refused(), *accepted, "the guard on {what}");
    }
}

const TERMS: &str =
    "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms";

#[tokio::test]
async fn the_guard_and_the_api_server_refuse_the_same_changes() {
    let stage = Stage::new(&["", "apps", "batch"]).await;
    stage.wait_for_schemas("v1").await;
    on_creation(&stage).await;
    on_pod_updates(&stage).await;
    on_pod_subresources(&stage).await;
    on_workload_updates(&stage).await;
}

async fn on_creation(stage: &Stage) {
    agree(
        stage,
        &pod("new", json!({})),
        "",
        &[
            (true, "/metadata/name", json!("renamed")),
            (true, "/metadata/namespace", json!(stage.namespace.name)),
            (false, "/metadata/namespace", json!("default")),
            (true, "/metadata/labels/A_b.c", json!("x".repeat(63))),
            (false, "/metadata/labels/a", json!("x".repeat(64))),
            (false, "/metadata/labels/Example.com~1a", json!("")),
            (true, "/metadata/annotations", json!({"Example.com/a": "any text"})),
            (false, "/metadata/finalizers", json!(["no good"])),
            (false, "/spec/nodeSelector/zone", json!("no good")),
            (false, "/spec/containers/-", json!({"name": "setup", "image": "i"})),
            (false, "/spec/volumes/-", json!({"name": "tmp", "emptyDir": {}})),
            (
                false,
                "/spec/containers/0/volumeMounts/-",
                json!({"name": "conf", "mountPath": "/tmp"}),
            ),
            (
                false,
                "/spec/containers/0/volumeMounts/-",
                json!({"name": "none", "mountPath": "/x"}),
            ),
            (true, "/spec/containers/0/resources/requests/memory", json!("1024Mi")),
            (false, "/spec/containers/0/resources/requests/memory", json!("1073741825")),
            (true, "/spec/containers/0/resources/limits/cpu", json!(0.0991)),
            (false, "/spec/containers/0/resources/limits/cpu", json!("99m")),
            (false, "/spec/containers/0/resources/limits/memory", json!("1GB")),
            (false, "/spec/containers/0/resources/requests/cpu", json!("-1")),
            (true, "/spec/containers/0/livenessProbe/httpGet/port", json!("dns")),
            (false, "/spec/containers/0/livenessProbe/httpGet/port", json!(true)),
            (false, "/spec/containers/0/ports/0/hostPort", json!(1_u64 << 32)),
            (false, "/spec/containers/0/env/0/value", json!(1)),
            (false, "/spec/activeDeadlineSeconds", json!(5.0)),
            (true, "/spec/hostname", Value::Null),
            (true, "/spec/unheardOf", json!([1])),
        ],
    )
    .await;
    let mounts = "/spec/template/spec/containers/0/volumeMounts/-";
    agree(
        stage,
        &stateful_set("new"),
        "",
        &[
            (true, mounts, json!({"name": "data", "mountPath": "/x"})),
            (false, mounts, json!({"name": "none", "mountPath": "/x"})),
            (false, "/spec/template/metadata/labels/a", json!("no good")),
        ],
    )
    .await;
}

async fn on_pod_updates(stage: &Stage) {
    let requirement = json!({"key": "k", "operator": "Exists"});
    let narrowing = |accepted| {
        [
            (accepted, "/spec/nodeSelector/more".to_owned(), json!("x")),
            (accepted, format!("{TERMS}/0/matchExpressions/-"), requirement.clone()),
            (false, "/spec/nodeSelector/zone".to_owned(), json!("b")),
            (false, format!("{TERMS}/0/matchExpressions/0"), requirement.clone()),
            (false, format!("{TERMS}/-"), json!({"matchExpressions": [requirement]})),
            (false, "/spec/affinity/podAffinity".to_owned(), json!({})),
            (false, "/spec/schedulingGates".to_owned(), json!([{"name": "a"}, {"name": "b"}])),
        ]
    };
    let plain = stage.store(&pod("plain", json!({}))).await;
    let gated = stage.store(&pod("gated", json!({"schedulingGates": [{"name": "a"}]}))).await;
    for (pod, is_gated) in [(&plain, false), (&gated, true)] {
        for (accepted, path, value) in narrowing(is_gated) {
            agree(stage, pod, "", &[(accepted, &path, value)]).await;
        }
    }
    agree(
        stage,
        &plain,
        "",
        &[
            (true, "/metadata/labels/a", json!("b")),
            (
                false,
                "/metadata/annotations",
                json!({"container.apparmor.security.beta.kubernetes.io/app": "unconfined"}),
            ),
            (false, "/metadata/deletionGracePeriodSeconds", json!(1)),
            (true, "/spec/containers/0/image", json!("new")),
            (true, "/spec/initContainers/0/image", json!("new")),
            (true, "/spec/activeDeadlineSeconds", json!(599)),
            (false, "/spec/activeDeadlineSeconds", json!(601)),
            (true, "/spec/tolerations/0", json!({"key": "more", "operator": "Exists"})),
            (true, "/spec/tolerations/0/tolerationSeconds", json!(1)),
            (false, "/spec/tolerations/0/value", json!("no")),
            (false, "/spec/terminationGracePeriodSeconds", json!(1)),
            (false, "/spec/nodeName", json!("n")),
            (false, "/spec/containers/-", json!({"name": "more", "image": "i"})),
            (false, "/spec/containers/0/env/-", json!({"name": "C"})),
            (false, "/spec/containers/0/args/0", json!("-x")),
            (false, "/spec/containers/0/resources/limits/cpu", json!("2")),
            (true, "/spec/containers/0/resources/limits/cpu", json!("1000m")),
            (false, "/spec/ephemeralContainers", json!([{"name": "debug", "image": "i"}])),
            (true, "/spec/hostNetwork", json!(false)),
            (true, "/spec/imagePullSecrets", json!([])),
            (false, "/spec/shareProcessNamespace", json!(false)),
            (false, "/spec/containers/0/securityContext", json!({})),
        ],
    )
    .await;
}

async fn on_pod_subresources(stage: &Stage) {
    let mut pod = stage.store(&pod("running", json!({}))).await;
    let hostname = (true, "/spec/hostname", json!("discarded"));
    agree(
        stage,
        &pod,
        "/status",
        &[hostname.clone(), (false, "/metadata/labels/a", json!("no good"))],
    )
    .await;
    agree(
        stage,
        &pod,
        "/resize",
        &[
            hostname.clone(),
            (true, "/spec/containers/0/resources/limits/cpu", json!("2")),
            (true, "/spec/initContainers/1/resources/requests/memory", json!("128Mi")),
            (true, "/spec/containers/0/args/0", json!("discarded")),
            (false, "/spec/initContainers/0/resources/limits/cpu", json!("2")),
            (false, "/spec/containers/0/resources/limits/ephemeral-storage", json!("1Gi")),
            (false, "/spec/containers/0/resources/requests/cpu", json!("2")),
            (false, "/spec/containers/-", json!({"name": "more", "image": "i"})),
        ],
    )
    .await;

    pod["spec"]["ephemeralContainers"] = json!([{"name": "first", "image": "i"}]);
    assert!(stage.send("PUT", &pod, "/running/ephemeralcontainers").await.is_admitted());
    pod["spec"]["ephemeralContainers"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "second", "image": "i"}));
    agree(
        stage,
        &pod,
        "/ephemeralcontainers",
        &[
            hostname,
            (true, "/spec/ephemeralContainers/1/image", json!("new")),
            (true, "/spec/ephemeralContainers/0", json!({"name": "third", "image": "i"})),
            (false, "/spec/ephemeralContainers/0/image", json!("new")),
            (false, "/spec/ephemeralContainers/1/name", json!("app")),
        ],
    )
    .await;
}

async fn on_workload_updates(stage: &Stage) {
    for suspended in [false, true] {
        let job = stage.store(&job(&format!("suspended-{suspended}"), suspended)).await;
        agree(stage, &job, "", &[
            (true, "/spec/parallelism", json!(2)),
            (true, "/spec/suspend", json!(!suspended)),
            (false, "/spec/completions", json!(2)),
            (false, "/spec/template/spec/containers/0/image", json!("new")),
            (false, "/spec/template/spec/affinity/podAffinity", json!({"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "k"}]})),
            (suspended, "/spec/template/metadata/labels/a", json!("b")),
            (suspended, "/spec/template/spec/nodeSelector/zone", json!("b")),
            (suspended, "/spec/template/spec/tolerations/0/value", json!("no")),
            (suspended, "/spec/template/spec/schedulingGates", json!([{"name": "a"}])),
            (suspended, &format!("/spec/template{TERMS}/0/matchExpressions/0/key"), json!("k")),
        ])
        .await;
    }
    agree(
        stage,
        &stage.store(&stateful_set("stored")).await,
        "",
        &[
            (true, "/spec/template/spec/containers/0/env/-", json!({"name": "C"})),
            (
                false,
                "/spec/selector/matchExpressions",
                json!([{"key": "app", "operator": "Exists"}]),
            ),
        ],
    )
    .await;
}
