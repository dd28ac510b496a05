//! Workloads that keep pods running, and the autoscalers and budgets that refer to them.

use crate::guard::tests::*;

fn object<'s>(api_version: &str, kind: &str, spec: Value) -> Trial<'s> {
    creating(
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "w"}, "spec": spec}),
    )
}

fn template() -> Value {
    json!({"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "c", "image": "i"}]}})
}

fn workload<'s>(kind: &str) -> Trial<'s> {
    object(
        "apps/v1",
        kind,
        json!({"selector": {"matchLabels": {"a": "b"}}, "template": template()}),
    )
}

fn claim(name: &str) -> Value {
    let spec =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    json!({"metadata": {"name": name}, "spec": spec})
}

fn stateful_set<'s>(minor: u32) -> Trial<'s> {
    let mut trial = Trial { minor: Some(minor), ..workload("StatefulSet") };
    trial.object["spec"]["volumeClaimTemplates"] = json!([claim("data")]);
    trial.object["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] =
        json!([{"name": "data", "mountPath": "/data"}]);
    trial
}

fn autoscaler<'s>(version: &str) -> Trial<'s> {
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "w"});
    object(version, "HorizontalPodAutoscaler", json!({"scaleTargetRef": target, "maxReplicas": 3}))
}

#[test]
fn a_workload_selects_its_template_and_keeps_it_running() {
    let term =
        |key, operator, values| json!([{"key": key, "operator": operator, "values": values}]);
    for kind in ["Deployment", "ReplicaSet", "DaemonSet", "StatefulSet"] {
        workload(kind).judges([
            ("/metadata/name", json!("W"), "lower-case"),
            ("/metadata/finalizers", json!(["bare"]), "needs a domain"),
            ("/spec/minReadySeconds", json!(-1), "from 0"),
            ("/spec/template/metadata/labels/a", json!("c"), "selector must match"),
            ("/spec/template/metadata/labels/c", json!("d"), ""),
            ("/spec/selector/matchLabels/c", json!(""), "selector must match"),
            ("/spec/selector/matchExpressions", term("a", "In", json!(["b", "c"])), ""),
            ("/spec/selector/matchExpressions", term("c", "NotIn", json!(["b"])), ""),
            ("/spec/selector/matchExpressions", term("a", "NotIn", json!(["b"])), "must match"),
            ("/spec/selector/matchExpressions", term("c", "Exists", json!([])), "must match"),
            ("/spec/template/spec/restartPolicy", json!("Never"), "must be Always"),
            ("/spec/template/spec/restartPolicy", json!(""), ""),
            ("/spec/template/spec/activeDeadlineSeconds", json!(9), "cannot have a deadline"),
        ]);
        workload(kind).updating().judges([
            ("/spec/selector/matchExpressions", term("a", "Exists", json!([])), "frozen"),
            ("/spec/selector/matchExpressions", json!([]), ""),
            ("/spec/template/spec/containers/0/image", json!("new"), ""),
        ]);
        let label = "/spec/selector/matchLabels/a";
        workload(kind).allowing(&[label]).fails(&[remove(label)], "cannot be empty");
    }
}

#[test]
fn a_replication_controller_can_change_its_selector() {
    let spec = json!({"selector": {"a": "b"}, "template": template()});
    let trial = object("v1", "ReplicationController", spec).updating();
    let ops = ["selector", "template/metadata/labels"]
        .map(|map| add(&format!("/spec/{map}/a"), json!("c")));
    trial.has_own_effect(&ops);
    trial.fails(&ops[..1], "selector must match");
    trial.allowing(&["/spec/selector"]).ok(&[remove("/spec/selector")]);
}

#[test]
fn a_rolling_update_must_be_able_to_progress() {
    let rolling = |unavailable: Value, surge: Value| json!({"rollingUpdate": {"maxUnavailable": unavailable, "maxSurge": surge}});
    workload("Deployment").judges([
        ("/spec/strategy", rolling(json!(0), json!("200%")), ""),
        ("/spec/strategy", rolling(json!("0%"), json!(0)), "both be zero"),
        ("/spec/strategy", rolling(json!("101%"), json!(1)), "exceed 100%"),
        ("/spec/strategy", rolling(json!("1"), json!(1)), "or a percentage"),
        ("/spec/strategy", json!({"type": "Recreate", "rollingUpdate": {}}), "only the type"),
        ("/spec/strategy", json!({"type": "OnDelete"}), "one of"),
        ("/spec/minReadySeconds", json!(599), ""),
        ("/spec/minReadySeconds", json!(600), "above minReadySeconds"),
        ("/metadata/annotations", json!({"deprecated.deployment.rollback.to": "x"}), "integer"),
    ]);
    workload("DaemonSet").judges([
        ("/spec/updateStrategy", rolling(json!(0), json!(1)), ""),
        ("/spec/updateStrategy", rolling(json!(0), json!("101%")), "exceed 100%"),
        ("/spec/updateStrategy", json!({"rollingUpdate": {"maxSurge": 1}}), "exactly one"),
        (
            "/spec/updateStrategy",
            json!({"type": "OnDelete", "rollingUpdate": {"maxSurge": -1}}),
            "",
        ),
    ]);
    stateful_set(34).judges([
        ("/spec/updateStrategy", json!({"rollingUpdate": {"maxUnavailable": 0}}), ""),
        ("/spec/updateStrategy", json!({"rollingUpdate": {"partition": -1}}), "from 0"),
        ("/spec/updateStrategy", json!({"type": "OnDelete", "rollingUpdate": {}}), "only the type"),
    ]);
}

#[test]
fn a_stateful_set_is_validated_further_by_each_version() {
    for (since, path, value, because) in [
        (30, "/metadata/name", json!("a.b"), "up to 63"),
        (30, "/spec/template/metadata/labels/c", json!("no good"), "a label's value"),
        (33, "/spec/serviceName", json!("a.b"), "up to 63"),
        (34, "/spec/template/spec/containers/0/name", json!("C"), "up to 63"),
        (34, "/spec/volumeClaimTemplates/-", claim("a.b"), "up to 63"),
        (34, "/spec/volumeClaimTemplates/0/spec/accessModes/0", json!("All"), "one of"),
        (
            34,
            "/spec/volumeClaimTemplates/0/metadata/name",
            json!("other"),
            "no volume has this name",
        ),
        (99, "/spec/template/spec/hostname", json!("Overwritten"), ""),
        (99, "/spec/template/spec/volumes", json!([{"name": "data", "hostPath": {}}]), ""),
    ] {
        for minor in 30..=34 {
            let because = if minor >= since { because } else { "" };
            stateful_set(minor).judges([(path, value.clone(), because)]);
        }
    }
}

#[test]
fn a_stored_stateful_set_keeps_its_claims() {
    const STORAGE: &str = "/spec/volumeClaimTemplates/0/spec/resources/requests/storage";
    stateful_set(34).updating().judges([
        (STORAGE, json!("2Gi"), "frozen"),
        (STORAGE, json!("1024Mi"), ""),
        ("/spec/volumeClaimTemplates/-", claim("more"), "frozen"),
        ("/spec/volumeClaimTemplates/0/kind", json!("Ignored"), ""),
        ("/spec/volumeClaimTemplates/0/status", json!({"allocatedResourceStatuses": {}}), ""),
        ("/spec/serviceName", json!("s"), "frozen"),
        ("/spec/podManagementPolicy", json!("Parallel"), "frozen"),
        ("/spec/podManagementPolicy", json!("OrderedReady"), ""),
        ("/spec/revisionHistoryLimit", json!(3), ""),
    ]);
    stateful_set(32).updating().judges([
        ("/spec/revisionHistoryLimit", json!(3), "frozen"),
        ("/spec/revisionHistoryLimit", json!(10), ""),
    ]);

    let mut trial = stateful_set(34).updating();
    let rename = [add("/spec/template/spec/containers/0/name", json!("C"))];
    trial.fails(&rename, "up to 63");
    trial.old["spec"]["template"]["spec"]["dnsPolicy"] = "Invalid".into();
    trial.has_own_effect(&rename);
}

#[test]
fn an_autoscaler_has_a_range_a_target_and_one_source_for_each_metric() {
    let metric = |kind: &str, key: &str, target: Value| json!([{"type": kind, key: {"name": "cpu", "metric": {"name": "m"}, "target": target}}]);
    let value = |amount: &str| json!({"type": "Value", "value": amount});
    let both = json!({"type": "Value", "averageValue": 1, "averageUtilization": 1});
    autoscaler("autoscaling/v2").judges([
        ("/spec/minReplicas", json!(3), ""),
        ("/spec/minReplicas", json!(4), "below minReplicas"),
        ("/spec/minReplicas", json!(0), "at least 1"),
        ("/spec/scaleTargetRef/name", json!("a/b"), "cannot be"),
        ("/spec/scaleTargetRef/apiVersion", json!("v1"), "a group and a version"),
        ("/spec/metrics", metric("External", "external", value("1n")), ""),
        ("/spec/metrics", metric("External", "external", value("0")), "above zero"),
        ("/spec/metrics", metric("Pods", "external", value("1")), "this type"),
        ("/spec/metrics", metric("Pods", "pods", value("1")), "averageValue: it is required"),
        ("/spec/metrics", metric("Resource", "resource", both), "only one of"),
        ("/spec/behavior", json!({"scaleUp": {}}), ""),
        ("/spec/behavior", json!({"scaleUp": {"policies": []}}), "cannot be empty"),
        ("/spec/behavior", json!({"scaleDown": {"stabilizationWindowSeconds": 3601}}), "to 3600"),
        ("/spec/targetCPUUtilizationPercentage", json!(0), ""),
    ]);
    Trial { minor: Some(33), ..autoscaler("autoscaling/v1") }.judges([
        ("/spec/targetCPUUtilizationPercentage", json!(0), "from 1"),
        ("/spec/scaleTargetRef/apiVersion", json!("v1"), ""),
        ("/spec/metrics", json!([{}]), ""),
    ]);
    let scale = object("autoscaling/v1", "Scale", json!({})).updating();
    Trial { subresource: "scale", ..scale }
        .judges([("/spec/replicas", json!(0), ""), ("/spec/replicas", json!(-1), "from 0")]);
}

#[test]
fn a_disruption_budget_has_one_bound() {
    object("policy/v1", "PodDisruptionBudget", json!({"minAvailable": 1})).updating().judges([
        ("/spec/maxUnavailable", json!(0), "only one of"),
        ("/spec/minAvailable", json!("100%"), ""),
        ("/spec/minAvailable", json!("101%"), "exceed 100%"),
        ("/spec/selector", json!({}), ""),
        ("/spec/unhealthyPodEvictionPolicy", json!(""), "cannot be empty"),
        ("/metadata/finalizers", json!(["bare"]), ""),
    ]);
}
