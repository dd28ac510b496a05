//! The Helm release `wadmit` in the namespace `wadmit`, and its pods.

use k8s_openapi::api::core::v1::Pod;
use kube::{Api, ResourceExt, api::ListParams};
use serde_json::{Value, json};
use wadmit_harness::{Metrics, Site, documented, eventually, merged, rule, webhook};

use crate::cluster::Cluster;

pub const CHART: &str = "deploy/chart";

/// A mutating webhook on the creation of pods, under `Fail`.
pub fn fail_closed(path: &str, plugins: impl IntoIterator<Item = Value>) -> Value {
    merged(webhook(path, plugins), json!({"failurePolicy": "Fail"}))
}

/// A validating webhook on one resource, under `Fail`.
pub fn validating(path: &str, resource: &str, operations: &[&str], plugin: Value) -> Value {
    let rules = [rule("*", resource, operations)];
    merged(fail_closed(path, [plugin]), json!({"type": "validating", "rules": rules}))
}

/// A plugin of the image, with time to spare on a busy machine.
pub fn bundled(name: &str, settings: Value) -> Value {
    let module = format!("/plugins/{name}.wasm");
    json!({"module": module, "settings": settings, "limits": {"timeout": "8s"}})
}

/// The plugin that points Docker Hub's images at this registry.
pub fn mirror(registry: &str) -> Value {
    let rule = json!({"name": "hub", "matches": ["^docker.io/"], "replace": registry});
    bundled("image-mirror", json!({"rules": [rule]}))
}

pub struct Release<'a> {
    pub cluster: &'a Cluster,
    pods: Api<Pod>,
}

impl<'a> Release<'a> {
    pub async fn on(cluster: &'a Cluster) -> Self {
        Self { cluster, pods: Api::namespaced(cluster.client().await, "wadmit") }
    }

    /// Installs or upgrades. An upgrade keeps every earlier value, the old chart's defaults included.
    pub async fn apply(&self, chart: &str, values: Value) {
        let image = json!({"image": {"repository": format!("{}/wadmit", self.cluster.registry())}});
        let helm = self.cluster.helm(["upgrade", "--install", "wadmit", chart, "-n=wadmit"]);
        let helm = helm.args(["--create-namespace", "--reuse-values", "-f=-"]);
        helm.stdin(merged(image, values).to_string()).await.ok();
    }

    /// By the manual's command.
    pub async fn upload(&self, name: &str, module: &[u8]) {
        let site = Site::empty();
        site.write(name, module);
        let command = documented("install", "configmap wadmit-modules");
        self.cluster.shell(&command.replace("my-plugin.wasm", name)).dir(site.root()).await.ok();
    }

    /// Waits until there are two pods and both are ready. None may have been restarted.
    pub async fn replicas(&self) -> Vec<Pod> {
        eventually("two ready replicas and no other", async || {
            let pods = self.pods.list(&ListParams::default()).await.unwrap().items;
            let containers = pods.iter().flat_map(|pod| &pod.status);
            let containers = containers.flat_map(|status| &status.container_statuses).flatten();
            let ready = containers
                .inspect(|container| assert_eq!(container.restart_count, 0, "{container:#?}"))
                .filter(|container| container.ready);
            let is_stopping = pods.iter().any(|pod| pod.metadata.deletion_timestamp.is_some());
            if ready.count() == 2 && pods.len() == 2 && !is_stopping {
                Ok(pods)
            } else {
                Err(names(&pods))
            }
        })
        .await
    }

    /// Waits until this page of the admin port has this text, on both replicas.
    pub async fn shows(&self, page: &str, text: &str) {
        for pod in self.replicas().await {
            eventually(&format!("`{text}` in {page}"), async || {
                let seen = self.admin(&pod, page).await;
                if seen.contains(text) { Ok(()) } else { Err(seen) }
            })
            .await;
        }
    }

    /// A metric's total over both replicas.
    pub async fn sum(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        let mut total = 0.0;
        for pod in self.replicas().await {
            total += Metrics::parse(self.admin(&pod, "metrics").await).sum(name, labels);
        }
        total
    }

    /// Waits until the validating configuration has exactly these paths.
    pub async fn validates(&self, paths: &[&str]) {
        let get = ["get", "validatingwebhookconfiguration/wadmit", "-o=jsonpath={..path}"];
        eventually("the registration", async || {
            let seen = self.cluster.kubectl(get).await.ok().stdout;
            if seen == paths.join(" ") { Ok(()) } else { Err(seen) }
        })
        .await;
    }

    async fn admin(&self, pod: &Pod, page: &str) -> String {
        let url = format!("/api/v1/namespaces/wadmit/pods/{}:8080/proxy/{page}", pod.name_any());
        let request = http::Request::get(url).body(Vec::new()).unwrap();
        self.pods.clone().into_client().request_text(request).await.unwrap()
    }
}

pub fn names(pods: &[Pod]) -> Vec<String> {
    pods.iter().map(ResourceExt::name_any).collect()
}

/// The nodes that these pods are on, sorted.
pub fn nodes(pods: &[Pod]) -> Vec<String> {
    let specs = pods.iter().flat_map(|pod| &pod.spec);
    let mut nodes: Vec<_> = specs.flat_map(|spec| spec.node_name.clone()).collect();
    nodes.sort();
    nodes
}
