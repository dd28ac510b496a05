//! The reviews, configs and nodes that are measured.

use serde_json::{Value, json};

use crate::{client::Call, site::repo};

/// What both hosts must make of the recorded pod's image.
pub const MIRRORED: &str = "mirror.example.com/registry.example.com/app:1.2.3";

pub const NODES: usize = 5000;

/// A pod's creation.
pub fn recorded() -> anyhow::Result<Value> {
    recorded_as("pod-create-generatename")
}

pub fn recorded_as(name: &str) -> anyhow::Result<Value> {
    let file = repo(&format!("host/tests/data/reviews/{name}.json"));
    Ok(serde_json::from_slice(&std::fs::read(file)?)?)
}

pub fn mirrored(path: &str, review: &Value) -> Call {
    Call::review(path, review).giving_image(MIRRORED)
}

/// The review grown to about `bytes`: half by its container's variables, half by annotations.
pub fn grown(review: &Value, bytes: usize) -> Value {
    let mut review = review.clone();
    let pod = &mut review["request"]["object"];
    let mut env = pod["spec"]["containers"][0]["env"].as_array().cloned().unwrap_or_default();
    for index in 0..bytes.saturating_sub(4400) / 160 {
        env.push(json!({"name": format!("SETTING_{index:06}"), "value": format!("https://service-{index:06}.team.svc.cluster.local")}));
        pod["metadata"]["annotations"][format!("example.com/note-{index:06}")] =
            format!("{index:051}").into();
    }
    pod["spec"]["containers"][0]["env"] = env.into();
    review
}

pub fn webhook(path: &str, plugins: impl IntoIterator<Item = Value>) -> Value {
    let plugins = Value::from_iter(plugins);
    json!({"path": path, "type": "mutating", "rules": [pod_creations()], "plugins": plugins})
}

pub fn pod_creations() -> Value {
    json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]})
}

pub fn config(webhooks: impl IntoIterator<Item = Value>) -> Value {
    json!({"version": 1, "modules": repo("target"), "webhooks": Value::from_iter(webhooks)})
}

/// `image-mirror` with this many rules, of which only the last applies.
pub fn image_mirror(rules: usize) -> Value {
    let rule = |name: String, to: &str| json!({"name": name, "matches": [format!(r"^{name}\.example\.com/")], "replace": to});
    let others = (1..rules)
        .map(|index| rule(format!("registry-{index}"), &format!("mirror.example.com/{index}")));
    let rules = Value::from_iter(
        others.chain([rule("registry".into(), "mirror.example.com/registry.example.com")]),
    );
    json!({"module": "plugins/image-mirror.wasm", "settings": {"rules": rules}})
}

pub fn one_field(count: usize) -> impl Iterator<Item = Value> {
    (0..count)
        .map(|index| json!({"module": "guests/one-field.wasm", "name": format!("field-{index}")}))
}

pub fn node_lookup() -> Value {
    json!({"module": "guests/node-zone.wasm", "lookups": ["nodes"]})
}

/// A policy on Kubewarden's SDK that rewrites images through a typed Pod.
const WAPC_MODULE: &str = "policies-release/typed-pod.wasm";

fn prefix_settings() -> Value {
    json!({"prefix": "mirror.example.com/"})
}

pub fn wapc() -> Value {
    json!({"module": WAPC_MODULE, "settings": prefix_settings()})
}

pub fn go() -> Value {
    json!({"module": "guests/mirror-go.wasm", "settings": prefix_settings()})
}

pub fn javascript() -> Value {
    let mut settings = prefix_settings();
    settings["script"] = include_str!("../mirror.js").into();
    json!({"module": "plugins/script.wasm", "settings": settings})
}

pub fn rego() -> Value {
    json!({"module": "guests/registry-rego.wasm", "settings": {"prefix": "registry.example.com/"}})
}

/// The waPC policy for policy-server, at `/validate/mirror`.
pub fn policies() -> Value {
    let module = format!("file://{}", repo("target").join(WAPC_MODULE).display());
    json!({"mirror": {"module": module, "allowedToMutate": true, "settings": prefix_settings()}})
}

/// The bundled plugins other than `script`, on the paths `/mirror`, `/queue`, `/nodes` and `/sidecar`.
pub fn bundled() -> Value {
    let protect = json!({"forbiddenLabels": {"deniedRegex": r"^tenant\.example\.com/"}, "userGroups": ["tenants"]});
    let sidecar = json!({"selector": {"matchLabels": {"metrics": "on"}}, "containers": [{"name": "collector", "image": "collector:1"}]});
    config([
        webhook("/mirror", [image_mirror(1)]),
        webhook("/queue", [json!({"module": "plugins/job-queue.wasm"})]),
        webhook("/nodes", [json!({"module": "plugins/node-protect.wasm", "settings": protect})]),
        webhook(
            "/sidecar",
            [json!({"module": "plugins/sidecar-inject.wasm", "settings": sidecar})],
        ),
    ])
}

/// Nodes with the labels, annotations and resources that a cloud's have.
pub fn nodes(count: usize) -> impl Iterator<Item = Value> {
    let node = |index: usize| {
        let (name, zone) = (format!("node-{index}"), format!("zone-{}", index % 3));
        let resources = json!({"cpu": "16", "ephemeral-storage": "104845292Ki", "hugepages-2Mi": "0", "memory": "65046720Ki", "pods": "110"});
        json!({
            "apiVersion": "v1", "kind": "Node",
            "metadata": {
                "name": name,
                "labels": {
                    "beta.kubernetes.io/arch": "amd64", "beta.kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64",
                    "kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "node.kubernetes.io/instance-type": "general-16",
                    "pool.example.com/name": "workers", "pool.example.com/capacity-type": "on-demand",
                    "topology.kubernetes.io/region": "region-1", "topology.kubernetes.io/zone": zone,
                },
                "annotations": {
                    "csi.volume.kubernetes.io/nodeid": format!(r#"{{"disk.csi.example.com":"i-{index:017}"}}"#),
                    "node.alpha.kubernetes.io/ttl": "300", "volumes.kubernetes.io/controller-managed-attach-detach": "true",
                },
            },
            "status": {
                "capacity": resources, "allocatable": resources, "conditions": [{"type": "Ready", "status": "True"}],
                "nodeInfo": {"architecture": "amd64", "operatingSystem": "linux", "kubeletVersion": "v1.34.3"},
            },
        })
    };
    (0..count).map(node)
}

/// The scripted test guest, following the script in the object.
pub fn scripted(timeout: &str) -> Value {
    json!({"module": "guests/scripted.wasm", "limits": {"timeout": timeout}})
}

/// The review, with the scripted guest told to commit this fault.
pub fn with_fault(review: &Value, fault: &str) -> Value {
    with_script(review, json!({"fault": fault}))
}

pub fn with_script(review: &Value, script: Value) -> Value {
    let mut review = review.clone();
    review["request"]["object"]["metadata"]["annotations"]["test.wadmit.dev/script"] =
        script.to_string().into();
    review
}
