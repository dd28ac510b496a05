//! Objects with much in them that could be lost or broken.

use serde_json::{Value, json};

use crate::support::{crd, merged};

pub fn pod_spec() -> Value {
    let amounts = json!({"requests": {"cpu": "100m", "memory": "64Mi"}, "limits": {"cpu": "1", "memory": "1Gi"}});
    json!({
        // Its volume would have a random name.
        "automountServiceAccountToken": false,
        "nodeSelector": {"zone": "a"},
        "activeDeadlineSeconds": 600,
        "securityContext": {"seccompProfile": {"type": "Localhost", "localhostProfile": "p.json"}},
        "hostAliases": [{"ip": "10.0.0.1", "hostnames": ["a", "b"]}],
        "tolerations": [{"key": "gpu", "operator": "Equal", "value": "yes", "effect": "NoExecute", "tolerationSeconds": 60}],
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [
            {"matchExpressions": [{"key": "disk", "operator": "In", "values": ["ssd", "nvme"]}]},
        ]}}},
        "volumes": [{"name": "tmp", "emptyDir": {}}, {"name": "conf", "configMap": {"name": "conf"}}],
        "initContainers": [
            {"name": "setup", "image": "busybox", "resources": amounts},
            {"name": "proxy", "image": "envoy", "restartPolicy": "Always", "resources": amounts},
        ],
        "containers": [{
            "name": "app", "image": "nginx:1.27", "args": ["-g", "daemon off;"], "resources": amounts,
            "env": [{"name": "A", "value": "1"}, {"name": "B", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
            "envFrom": [{"secretRef": {"name": "keys"}}],
            "ports": [{"containerPort": 53, "protocol": "UDP"}, {"containerPort": 53, "name": "dns"}],
            "volumeMounts": [{"name": "tmp", "mountPath": "/tmp"}, {"name": "conf", "mountPath": "/etc/app"}],
            "livenessProbe": {"httpGet": {"port": 53}},
        }],
    })
}

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "labels": {"app": "web", "example.com/tier": "1"}});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

pub fn pod(name: &str, changes: Value) -> Value {
    object("v1", "Pod", name, merged(pod_spec(), changes))
}

/// No controller takes it up, so it never starts.
pub fn job(name: &str, suspend: bool) -> Value {
    let spec = merged(pod_spec(), json!({"restartPolicy": "Never"}));
    object(
        "batch/v1",
        "Job",
        name,
        json!({"suspend": suspend, "managedBy": "example.com/none", "template": {"spec": spec}}),
    )
}

pub fn stateful_set(name: &str) -> Value {
    let labels = json!({"app": "web"});
    let claim =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    object(
        "apps/v1",
        "StatefulSet",
        name,
        json!({
            "replicas": 0, "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": merged(pod_spec(), json!({"activeDeadlineSeconds": null}))},
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
        }),
    )
}

/// Partly typed, partly free-form.
pub fn widget_crd(group: &str, size_type: &str) -> Value {
    let [text, number] = ["string", "integer"].map(|name| json!({"type": name}));
    let spec = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": {
        "size": {"type": size_type},
        "mode": {"type": "string", "enum": ["fast", "safe"]},
        "port": {"x-kubernetes-int-or-string": true},
        "note": {"type": "string", "nullable": true},
        "tags": {"type": "array", "items": text},
        "weights": {"type": "object", "additionalProperties": number},
        "routes": {"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["zone"], "items": {
            "type": "object", "required": ["zone"], "properties": {"zone": text, "name": text, "share": number},
        }},
    }});
    let mut crd = crd(group, "Widget");
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "properties": {"spec": spec}});
    crd
}

pub fn widget(group: &str, name: &str) -> Value {
    object(
        &format!("{group}/v1"),
        "Widget",
        name,
        json!({
            "mode": "fast", "port": "http", "tags": ["a", "b"], "weights": {"a": 1, "b": i64::MAX},
            "routes": [{"zone": "a", "name": "r", "share": 1}, {"zone": "b", "name": "r", "share": 2}],
            "future": {
                "a~/b": 9_007_199_254_740_993_u64, "matrix": [[1, 2], [3]],
                "groups": [{"groupName": "g1", "size": 1}, {"groupName": "g2", "extra": {"on": true}}],
                "steps": [{"run": "build", "retries": 2}, {"run": "test"}],
            },
        }),
    )
}
