//! The bundled plugins in `wadmit serve`, called by a real API server through a Service.

mod image_mirror;
mod job_queue;
mod node_protect;
mod sidecar_inject;
mod upstream;

use serde_json::{Value, json};

use crate::{
    lookup::list_of,
    support::{Cluster, Host, Namespace, config, eventually, merged, pod, rule, unique, webhook},
};

/// A bundled plugin with a long timeout, so that a busy machine does not trip it.
fn plugin(name: &str, rest: Value) -> Value {
    merged(json!({"module": format!("{name}.wasm"), "limits": {"timeout": "8s"}}), rest)
}

/// Under `Fail`, so that a request which the plugin did not judge cannot pass for one it allowed.
fn strict(plugin: Value, rest: Value) -> Value {
    config([merged(merged(webhook("/p", [plugin]), json!({"failurePolicy": "Fail"})), rest)])
}

/// A pod with this spec, and a container for each image.
fn pod_with(images: &[&str], spec: Value) -> Value {
    let containers = images.iter().map(|image| json!({"name": unique("c"), "image": image}));
    let spec = merged(spec, json!({"containers": Value::from_iter(containers)}));
    merged(pod(&unique("pod")), json!({"spec": spec}))
}

fn images(pod: &Value) -> Vec<&str> {
    let containers = pod["spec"]["containers"].as_array().unwrap().iter();
    containers.map(|container| container["image"].as_str().unwrap()).collect()
}

fn job(name: &str) -> Value {
    let spec = merged(pod(name)["spec"].clone(), json!({"restartPolicy": "Never"}));
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": {"template": {"spec": spec}}})
}

fn owned_by(object: Value, owner: &Value) -> Value {
    let reference = json!({
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": true,
        "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"],
    });
    merged(object, json!({"metadata": {"ownerReferences": [reference]}}))
}

/// The pods with a label, once the controllers have made this many.
async fn pods(ns: &Namespace<'_>, label: &str, count: usize) -> Vec<Value> {
    eventually(label, async || {
        let list = ns.kubectl(["get", "pods", "-o=json", "-l", label]).await.ok().json();
        let pods = list["items"].as_array().unwrap().clone();
        if pods.len() == count { Ok(pods) } else { Err(pods.len()) }
    })
    .await
}

/// An amd64 and an arm64 node, which share the label `pool` with no others.
struct Pool {
    name: String,
    amd: String,
    arm: String,
}

impl Pool {
    async fn create(cluster: &Cluster) -> Self {
        let pool = Self { name: unique("pool"), amd: unique("amd"), arm: unique("arm") };
        let nodes = [(&pool.amd, "amd64"), (&pool.arm, "arm64")].map(|(name, architecture)| {
            let labels = json!({"metadata": {"labels": {"pool": pool.name}}});
            merged(crate::support::node(name, architecture), labels)
        });
        cluster.create(&list_of(nodes)).await.ok();
        pool
    }
}
