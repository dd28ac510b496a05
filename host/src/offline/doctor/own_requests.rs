//! The requests that a webhook's own pods need.

use k8s_openapi::api::admissionregistration::v1::ServiceReference;
use serde_json::{Value, json};
use wadmit_core::{
    matching::Labels,
    review::Operation::{self, Create, Delete, Update},
};

use super::{
    critical_requests::{CriticalRequests, KUBELET, controller, service_account},
    scenario::{ADMINISTRATOR, Scenario},
    snapshot::{Snapshot, items},
};
use crate::offline::manifest::text;

const SLICES: &str = "endpointslices.discovery.k8s.io";

/// What stands behind a webhook's Service.
pub(super) struct Backend<'a> {
    service: &'a ServiceReference,
    snapshot: &'a Snapshot,
    workload: Option<&'a Value>,
    /// A workload that is not given is taken for a Deployment.
    kind: &'a str,
}

impl<'a> Backend<'a> {
    pub fn of(service: &'a ServiceReference, snapshot: &'a Snapshot) -> Self {
        let workload = snapshot.workload_behind(service);
        let kind = workload.map_or("Deployment", |workload| text(workload, "/kind"));
        Self { service, snapshot, workload, kind }
    }

    /// What it takes to start one of its pods and send traffic to it.
    pub fn startup(&self) -> CriticalRequests {
        let (creator, (user, resource, kind)) = match self.kind {
            "Deployment" => ("replicaset", ("deployment", "replicasets.apps", "ReplicaSet")),
            "DaemonSet" => {
                ("daemon-set", ("daemon-set", "controllerrevisions.apps", "ControllerRevision"))
            }
            _ => ("statefulset", ("statefulset", "controllerrevisions.apps", "ControllerRevision")),
        };
        // A slice carries its Service's labels.
        let slice = |operation| {
            let slice =
                self.request(&controller("endpointslice"), operation, SLICES, "EndpointSlice");
            let service = self.snapshot.service(self.service);
            slice.with(&service.map(|it| json!({"metadata": it["metadata"]})).unwrap_or_default())
        };
        let pod = self.like_pod(self.request(&controller(creator), Create, "pods", "Pod"));
        let binding = self.request("system:kube-scheduler", Create, "pods/binding", "Binding");
        let token = self.request(KUBELET, Create, "serviceaccounts/token", "TokenRequest");
        let status = self.like_pod(self.request(KUBELET, Update, "pods/status", "Pod"));
        let revision = self.like_pod(self.request(&controller(user), Create, resource, kind));
        let publisher = service_account("kube-system", "root-ca-cert-publisher");
        let root_ca = self.request(&publisher, Create, "configmaps", "ConfigMap");
        let mut requests = vec![
            ("the creation of its own pods".into(), pod),
            ("the scheduling of its own pods".into(), binding),
            ("its own pods' tokens".into(), token),
            ("its own pods becoming ready".into(), status),
            ("the creation of its own endpoints".into(), slice(Create)),
            ("updates to its own endpoints".into(), slice(Update)),
            (format!("the creation of its own {kind}s"), revision),
            ("the ConfigMap kube-root-ca.crt, which its pods mount".into(), root_ca),
        ];
        for (name, template) in self.snapshot.certificate_jobs(&self.service.namespace) {
            let pod = self.request(&controller("job"), Create, "pods", "Pod").with(template);
            let what = format!("the pod of the Job {name}, which seems to make its certificate");
            requests.push((what, pod));
        }
        for claim in self.workload.iter().flat_map(|it| items(&it["spec"]["volumeClaimTemplates"]))
        {
            let create = self.request(
                &controller("statefulset"),
                Create,
                "persistentvolumeclaims",
                "PersistentVolumeClaim",
            );
            requests
                .push(("its own pods' volume claims".into(), self.like_pod(create).with(claim)));
        }
        requests.extend(self.secrets());
        self.placed(requests)
    }

    /// What it takes to roll out a fix, once its pods are broken.
    pub fn repair(&self) -> CriticalRequests {
        let resource = format!("{}s.apps", self.kind.to_lowercase());
        let edit = self.request(ADMINISTRATOR, Update, &resource, self.kind);
        let edit = match self.workload {
            Some(workload) => edit.with(workload),
            None => edit.labelled(Labels::Unknown),
        };
        let replace = if self.kind == "Deployment" {
            let scale =
                self.request(&controller("deployment"), Update, "replicasets.apps", "ReplicaSet");
            ("the scaling of its own ReplicaSets", scale)
        } else {
            ("the replacement of its own pods", self.request(ADMINISTRATOR, Delete, "pods", "Pod"))
        };
        self.placed(vec![
            (format!("the repair of its own {}", self.kind), edit),
            (replace.0.into(), self.like_pod(replace.1)),
        ])
    }

    /// What an operator may want while it is down, though its pods can come back without it.
    pub fn maintenance(&self) -> CriticalRequests {
        let request =
            |operation, resource, kind| self.request(ADMINISTRATOR, operation, resource, kind);
        let mut requests = vec![
            ("the deletion of its own pods".into(), self.like_pod(request(Delete, "pods", "Pod"))),
            ("the eviction of its own pods".into(), request(Create, "pods/eviction", "Eviction")),
            (
                "the issue of its certificate as a Secret".into(),
                request(Create, "secrets", "Secret"),
            ),
            (
                "the renewal of its certificate in a Secret".into(),
                request(Update, "secrets", "Secret"),
            ),
            ("the repair of a ConfigMap".into(), request(Update, "configmaps", "ConfigMap")),
        ];
        if self.kind == "Deployment" {
            let scale = request(Update, "deployments.apps/scale", "Scale");
            requests.push(("kubectl scale on its own Deployment".into(), scale));
        }
        self.placed(requests)
    }

    /// The Secrets that its pods wait for, and that the files leave to be made or filled in later.
    /// In a cluster they have been.
    fn secrets(&self) -> CriticalRequests {
        let Some(workload) = self.workload.filter(|_| !self.snapshot.live) else {
            return Vec::new();
        };
        let namespace = &self.service.namespace;
        let (pod, mut requests) = (&workload["spec"]["template"]["spec"], CriticalRequests::new());
        for name in required_secrets(pod) {
            let certificate = self.snapshot.certificate_for(namespace, name);
            let writer = match certificate {
                Some(_) => service_account("cert-manager", "cert-manager"),
                None => service_account(
                    namespace,
                    pod["serviceAccountName"].as_str().unwrap_or("default"),
                ),
            };
            let is_empty = |secret: &Value| {
                ["data", "stringData"]
                    .iter()
                    .all(|key| secret[key].as_object().is_none_or(|it| it.is_empty()))
            };
            let write = |operation| self.request(&writer, operation, "secrets", "Secret");
            let write = match self.snapshot.named("Secret", namespace, name) {
                None => {
                    let labels = certificate.map(|it| &it["spec"]["secretTemplate"]["labels"]);
                    write(Create).with(&json!({"metadata": {"name": name, "labels": labels}}))
                }
                Some(secret) if is_empty(secret) => write(Update).with(secret),
                Some(_) => continue,
            };
            requests.push((format!("the Secret {name}, which its pods wait for"), write));
            if let Some(certificate) = certificate {
                let labels = json!({"metadata": {"labels": certificate["metadata"]["labels"]}});
                let ask = self.request(
                    &writer,
                    Create,
                    "certificaterequests.cert-manager.io",
                    "CertificateRequest",
                );
                requests.push((
                    format!("the CertificateRequest for the Secret {name}"),
                    ask.with(&labels),
                ));
            }
        }
        requests
    }

    fn request(&self, user: &str, operation: Operation, resource: &str, kind: &str) -> Scenario {
        let namespace = &self.service.namespace;
        Scenario::new(user, operation, resource, kind)
            .within(namespace, self.snapshot.namespace_labels(namespace))
    }

    fn like_pod(&self, scenario: Scenario) -> Scenario {
        match self.workload {
            Some(workload) => scenario.with(&workload["spec"]["template"]),
            None => scenario.labelled(Labels::Unknown),
        }
    }

    fn placed(&self, requests: CriticalRequests) -> CriticalRequests {
        let place = |(what, scenario)| (format!("{what}, in {}", self.service.namespace), scenario);
        requests.into_iter().map(place).collect()
    }
}

/// The names of the Secrets without which a kubelet does not start the pod.
fn required_secrets(spec: &Value) -> impl Iterator<Item = &str> {
    let of_volumes = items(&spec["volumes"]).flat_map(|volume| {
        let projected = items(&volume["projected"]["sources"]).map(|source| &source["secret"]);
        projected.chain([&volume["secret"]])
    });
    let containers = items(&spec["initContainers"]).chain(items(&spec["containers"]));
    let of_containers = containers.flat_map(|container| {
        let variables = items(&container["env"]).map(|it| &it["valueFrom"]["secretKeyRef"]);
        variables.chain(items(&container["envFrom"]).map(|source| &source["secretRef"]))
    });
    let required = of_volumes.chain(of_containers).filter(|secret| secret["optional"] != true);
    required.filter_map(|secret| secret["secretName"].as_str().or(secret["name"].as_str()))
}
