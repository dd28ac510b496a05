//! Webhook configurations and the objects around them, from files or from a cluster.

use std::{collections::BTreeSet, time::Duration};

use k8s_openapi::api::admissionregistration::v1::ServiceReference;
use serde_json::{Value, json};
use wadmit_core::matching::Labels;

use super::entry::{EntryError, WebhookEntry, WebhookId};
use crate::{manifest_files, offline::manifest::text};

const CONFIGURATIONS: [&str; 2] =
    ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

/// What is read from each webhook's own namespace, by API path.
const SURROUNDINGS: [(&str, &str); 6] = [
    ("api/v1", "Service"),
    ("apis/discovery.k8s.io/v1", "EndpointSlice"),
    ("apis/apps/v1", "Deployment"),
    ("apis/apps/v1", "DaemonSet"),
    ("apis/apps/v1", "StatefulSet"),
    ("apis/batch/v1", "Job"),
];

const LIST_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    #[error("{title}")]
    Entry { title: String, source: EntryError },
    #[error("{0}: webhooks is not a list")]
    NotAList(String),
    #[error("found no MutatingWebhookConfiguration or ValidatingWebhookConfiguration in the files")]
    NoConfigurations,
    #[error(
        "the configurations in the files hold no webhooks; for wadmit's own, use what `wadmit manifests` prints"
    )]
    NoWebhooks,
    #[error("cannot list {path}")]
    List { path: String, source: Box<dyn std::error::Error + Send + Sync> },
}

#[derive(Default)]
pub struct Snapshot {
    pub(super) hooks: Vec<WebhookEntry>,
    /// Those in files that have no webhooks, which their project may add when it runs.
    pub(super) empty_configurations: Vec<WebhookId>,
    objects: Vec<Value>,
    /// In a cluster, what is absent does not exist. In files, it is only unknown.
    pub(super) live: bool,
}

impl Snapshot {
    pub fn from_files(objects: Vec<manifest_files::Object>) -> Result<Self, SnapshotError> {
        if !objects.iter().any(|object| is_configuration(&object.value)) {
            return Err(SnapshotError::NoConfigurations);
        }
        let mut snapshot = Self::default();
        for object in objects {
            let origin = object.origin();
            snapshot.add(object.value, Some(&origin))?;
        }
        if snapshot.hooks.is_empty() { Err(SnapshotError::NoWebhooks) } else { Ok(snapshot) }
    }

    /// Only lists, and never Secrets.
    pub async fn from_cluster(client: &kube::Client) -> Result<Self, SnapshotError> {
        let mut snapshot = Self { live: true, ..Self::default() };
        for kind in CONFIGURATIONS {
            snapshot.list(client, "apis/admissionregistration.k8s.io/v1", kind).await?;
        }
        snapshot.list(client, "api/v1", "Namespace").await?;
        let services = snapshot.hooks.iter().filter_map(|hook| hook.service.as_ref());
        let mut namespaces: BTreeSet<_> =
            services.map(|service| service.namespace.clone()).collect();
        namespaces.retain(|name| snapshot.has_namespace(name));
        for namespace in namespaces {
            for (api, kind) in SURROUNDINGS {
                snapshot.list(client, &format!("{api}/namespaces/{namespace}"), kind).await?;
            }
        }
        Ok(snapshot)
    }

    async fn list(
        &mut self,
        client: &kube::Client,
        api: &str,
        kind: &str,
    ) -> Result<(), SnapshotError> {
        let path = format!("/{api}/{}s", kind.to_lowercase());
        let fetch = async {
            let request = http::Request::get(&path).body(Vec::new())?;
            Ok(tokio::time::timeout(LIST_TIMEOUT, client.request::<Value>(request)).await??)
        };
        let list: Value = fetch.await.map_err(|source| SnapshotError::List { path, source })?;
        for mut object in items(&list["items"]).cloned() {
            json_patch::merge(&mut object, &json!({"kind": kind}));
            self.add(object, None)?;
        }
        Ok(())
    }

    fn add(&mut self, object: Value, origin: Option<&str>) -> Result<(), SnapshotError> {
        if !is_configuration(&object) {
            self.objects.push(object);
            return Ok(());
        }
        let webhooks = &object["webhooks"];
        if !webhooks.is_array() && !webhooks.is_null() {
            return Err(SnapshotError::NotAList(origin.unwrap_or_default().into()));
        }
        if items(webhooks).count() == 0 && !self.live {
            self.empty_configurations.push(WebhookId::of(&object, &Value::Null, origin));
        }
        for webhook in items(webhooks) {
            let id = WebhookId::of(&object, webhook, origin);
            let title = id.to_string();
            let entry = WebhookEntry::read(id, &object, webhook);
            self.hooks.push(entry.map_err(|source| SnapshotError::Entry { title, source })?);
        }
        Ok(())
    }

    pub(super) fn has_namespace(&self, name: &str) -> bool {
        self.named("Namespace", name, name).is_some()
    }

    pub(super) fn namespace_labels(&self, name: &str) -> Labels {
        self.named("Namespace", name, name).map_or(Labels::Unknown, Labels::of)
    }

    pub(super) fn service(&self, reference: &ServiceReference) -> Option<&Value> {
        self.named("Service", &reference.namespace, &reference.name)
    }

    pub(super) fn slices(&self, service: &ServiceReference) -> Vec<&Value> {
        let serves = |slice: &&Value| {
            slice["metadata"]["labels"]["kubernetes.io/service-name"] == *service.name
        };
        self.all("EndpointSlice", &service.namespace).into_iter().filter(serves).collect()
    }

    /// The workload whose pods the Service selects.
    pub(super) fn workload_behind(&self, reference: &ServiceReference) -> Option<&Value> {
        let selector = self.service(reference)?["spec"]["selector"].as_object()?;
        let kinds = ["Deployment", "DaemonSet", "StatefulSet"].into_iter();
        kinds.flat_map(|kind| self.all(kind, &reference.namespace)).find(|workload| {
            let labels = &workload["spec"]["template"]["metadata"]["labels"];
            selector.iter().all(|(key, value)| labels[key] == *value)
        })
    }

    /// cert-manager's Certificate that is issued into this Secret.
    pub(super) fn certificate_for(&self, namespace: &str, secret: &str) -> Option<&Value> {
        self.all("Certificate", namespace).into_iter().find(|it| it["spec"]["secretName"] == secret)
    }

    /// The name and pod template of each Job that speaks of certificates in its name or images.
    pub(super) fn certificate_jobs(&self, namespace: &str) -> Vec<(&str, &Value)> {
        let jobs = self.all("Job", namespace).into_iter().filter_map(|job| {
            let (name, pod) = (job["metadata"]["name"].as_str()?, &job["spec"]["template"]);
            let images = pod["spec"]["containers"]
                .as_array()?
                .iter()
                .filter_map(|each| each["image"].as_str());
            images.chain([name]).any(|text| text.contains("cert")).then_some((name, pod))
        });
        jobs.collect()
    }

    pub(super) fn named(&self, kind: &str, namespace: &str, name: &str) -> Option<&Value> {
        self.all(kind, namespace).into_iter().find(|object| object["metadata"]["name"] == name)
    }

    /// An object in a file may leave its namespace to whoever applies it.
    pub(super) fn all(&self, kind: &str, namespace: &str) -> Vec<&Value> {
        let within = |object: &Value| {
            let own = text(object, "/metadata/namespace");
            // kubectl ignores the namespace of an object that can have none.
            own.is_empty() || own == namespace || kind == "Namespace" || kind.starts_with("Cluster")
        };
        self.objects.iter().filter(|object| object["kind"] == kind && within(object)).collect()
    }
}

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn is_configuration(object: &Value) -> bool {
    CONFIGURATIONS.iter().any(|kind| object["kind"] == *kind)
}
