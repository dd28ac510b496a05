//! Small configs and Kubernetes objects to start from.

use serde_json::{Value, json};

/// A DNS label that no other test uses.
pub fn unique(prefix: &str) -> String {
    format!("{prefix}-{:010x}", fastrand::u64(..1 << 40))
}

/// `base` with a JSON merge patch applied.
pub fn merged(mut base: Value, changes: Value) -> Value {
    json_patch::merge(&mut base, &changes);
    base
}

pub fn config(webhooks: impl IntoIterator<Item = Value>) -> Value {
    json!({"version": 1, "webhooks": Value::from_iter(webhooks)})
}

/// A mutating webhook on the creation of pods.
pub fn webhook(path: &str, plugins: impl IntoIterator<Item = Value>) -> Value {
    let rules = [rule("", "pods", &["CREATE"])];
    json!({"path": path, "type": "mutating", "rules": rules, "plugins": Value::from_iter(plugins)})
}

pub fn rule(group: &str, resource: &str, operations: &[&str]) -> Value {
    json!({"apiGroups": [group], "apiVersions": ["*"], "resources": [resource], "operations": operations})
}

/// The scripted guest as a plugin. Its timeout is long, so that a busy machine does not trip it.
pub fn scripted(script: Value) -> Value {
    json!({"module": "scripted.wasm", "settings": script, "limits": {"timeout": "8s"}})
}

/// The object, carrying its own script for the scripted guest.
pub fn with_script(object: Value, script: Value) -> Value {
    merged(
        object,
        json!({"metadata": {"annotations": {"test.wadmit.dev/script": script.to_string()}}}),
    )
}

pub fn pod(name: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": name},
        "spec": {"containers": [{"name": "app", "image": "nginx:1.27"}]},
    })
}

/// A ready Linux node with no kubelet behind it. Its status survives `create`.
pub fn node(name: &str, architecture: &str) -> Value {
    let resources = json!({"cpu": "4", "memory": "16Gi", "pods": "110"});
    json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": name, "labels": {
            "kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": architecture,
        }},
        "status": {
            "conditions": [{"type": "Ready", "status": "True"}],
            "nodeInfo": {"architecture": architecture, "operatingSystem": "linux", "kubeletVersion": "v1.34.3"},
            "capacity": resources, "allocatable": resources,
        },
    })
}

/// A namespaced `v1` kind that keeps any field. Its plural is its lower-case name plus `s`.
pub fn crd(group: &str, kind: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    })
}

/// A fail-closed webhook on every operation on everything.
pub fn on_everything(path: &str, kind: &str) -> Value {
    let fields =
        json!({"type": kind, "failurePolicy": "Fail", "rules": [rule("*", "*/*", &["*"])]});
    merged(webhook(path, [scripted(json!({}))]), fields)
}

/// `NAME.wasm` as a plugin with these further keys, and time to spare on a busy machine.
pub fn module(name: &str, keys: Value) -> Value {
    merged(json!({"module": format!("{name}.wasm"), "limits": {"timeout": "8s"}}), keys)
}

pub fn config_map(name: &str, labels: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": labels}})
}

/// One of each built-in kind that makes pods, a Deployment first. Their pods have the label `app`.
pub fn workloads(name: &str) -> Vec<Value> {
    let labels = json!({"app": name});
    let template = json!({"metadata": {"labels": labels}, "spec": pod(name)["spec"]});
    let lasting = json!({"selector": {"matchLabels": labels}, "template": template});
    let job =
        json!({"template": merged(template.clone(), json!({"spec": {"restartPolicy": "Never"}}))});
    let claim = json!({
        "metadata": {"name": "data"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    });
    let stateful =
        merged(lasting.clone(), json!({"serviceName": "db", "volumeClaimTemplates": [claim]}));
    let kinds = [
        ("apps/v1", "Deployment", lasting.clone()),
        ("apps/v1", "ReplicaSet", lasting.clone()),
        ("apps/v1", "StatefulSet", stateful),
        ("apps/v1", "DaemonSet", lasting),
        ("batch/v1", "Job", job.clone()),
        ("batch/v1", "CronJob", json!({"schedule": "0 0 29 2 *", "jobTemplate": {"spec": job}})),
        ("v1", "ReplicationController", json!({"selector": labels, "template": template})),
    ];
    let object = |(api_version, kind, spec)| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec});
    kinds.map(object).into()
}
