//! What a workload's controller would create: its pods, by way of a ReplicaSet or a Job.

use anyhow::Result;
use serde_json::{Value, json};
use wadmit_core::{
    config::WebhookType,
    kinds::{group_of, plural},
};

use super::{
    catalog::ResourceInfo,
    manifest::text,
    registration::Registration,
    request::{RequestOverrides, SimulatedRequest},
    trace::AdmissionTrace,
};
use crate::lookup::Owners;

pub(super) struct Workload {
    pub api_version: &'static str,
    pub kind: &'static str,
    /// Its controller's service account, less `-controller`.
    controller: &'static str,
    /// The `apiVersion` and kind of what it creates.
    child: (&'static str, &'static str),
}

const POD: (&str, &str) = ("v1", "Pod");

#[rustfmt::skip]
pub(super) const WORKLOADS: [Workload; 7] = [
    Workload { api_version: "apps/v1", kind: "Deployment", controller: "deployment", child: ("apps/v1", "ReplicaSet") },
    Workload { api_version: "apps/v1", kind: "ReplicaSet", controller: "replicaset", child: POD },
    Workload { api_version: "apps/v1", kind: "StatefulSet", controller: "statefulset", child: POD },
    Workload { api_version: "apps/v1", kind: "DaemonSet", controller: "daemon-set", child: POD },
    Workload { api_version: "batch/v1", kind: "CronJob", controller: "cronjob", child: ("batch/v1", "Job") },
    Workload { api_version: "batch/v1", kind: "Job", controller: "job", child: POD },
    Workload { api_version: "v1", kind: "ReplicationController", controller: "replication", child: POD },
];

/// The first is only for pods on the host's network.
const DAEMON_TOLERATIONS: [(&str, &str); 7] = [
    ("network-unavailable", "NoSchedule"),
    ("not-ready", "NoExecute"),
    ("unreachable", "NoExecute"),
    ("disk-pressure", "NoSchedule"),
    ("memory-pressure", "NoSchedule"),
    ("pid-pressure", "NoSchedule"),
    ("unschedulable", "NoSchedule"),
];

/// Stands for the hash of a template.
const HASH: &str = "xxxxxxxxxx";

impl Workload {
    /// For an object or an owner reference.
    pub fn of(object: &Value) -> Option<&'static Self> {
        let group = group_of(text(object, "/apiVersion"));
        WORKLOADS.iter().find(|it| object["kind"] == it.kind && group_of(it.api_version) == group)
    }

    /// The group and resource of its child, of that one's child, and so on.
    pub fn descendants(&self) -> Vec<(&'static str, String)> {
        let (api_version, kind) = self.child;
        let next = WORKLOADS.iter().find(|it| it.kind == kind).map(Self::descendants);
        [vec![(group_of(api_version), plural(kind))], next.unwrap_or_default()].concat()
    }
}

/// Admits what the object of `request` would create, and then what that would, until one is refused.
///
/// Meanwhile lookups find each one's parents among `owners`.
pub async fn admit_descendants(
    registrations: impl Iterator<Item = &Registration> + Clone,
    request: &SimulatedRequest,
    owners: &Owners,
) -> Result<Vec<AdmissionTrace>> {
    let (mut traces, mut next) = (Vec::new(), child_of(request, owners));
    let admit = async {
        while let Some(child) = next {
            let trace = AdmissionTrace::routed(registrations.clone(), child).await?;
            next = child_of(&trace.request, owners).filter(|_| !trace.is_refused());
            traces.push(trace);
        }
        Ok(traces)
    };
    let traces = admit.await;
    owners.clear();
    traces
}

fn child_of(request: &SimulatedRequest, owners: &Owners) -> Option<SimulatedRequest> {
    let workload =
        Workload::of(request.object()).filter(|_| request.text("/subResource").is_empty())?;
    let stored = request.as_sent(WebhookType::Validating);
    let (parent, namespace) = (stored.object(), request.text("/namespace"));
    let (name, uid) = (stored.name(), text(parent, "/metadata/uid"));
    owners.add(parent.clone());
    let (api_version, kind) = workload.child;
    let owner = json!({
        "apiVersion": workload.api_version, "kind": workload.kind, "name": name, "uid": uid,
        "controller": true, "blockOwnerDeletion": true,
    });
    let mut child = json!({"apiVersion": api_version, "kind": kind});
    let template = template(parent, workload.kind)?;
    let given =
        ["labels", "annotations", "finalizers"].map(|key| (key, template["metadata"][key].clone()));
    let placed = json!({"metadata": {"namespace": namespace, "ownerReferences": [owner]}});
    let additions = additions(parent, workload.kind, name, uid);
    for part in
        [json!({"metadata": Value::from_iter(given), "spec": template["spec"]}), placed, additions]
    {
        json_patch::merge(&mut child, &part);
    }

    let resource = ResourceInfo { plural: plural(kind), namespaced: true, guessed: false };
    let user = format!("system:serviceaccount:kube-system:{}-controller", workload.controller);
    let sender = RequestOverrides { user: Some(user), ..Default::default() };
    let child = SimulatedRequest::create(child, group_of(api_version), "v1", &resource);
    let mut child = child.with(&sender).ok()?;
    child.namespace_labels = request.namespace_labels.clone();
    Some(child)
}

/// The `metadata` and `spec` that the child starts from.
fn template(parent: &Value, kind: &str) -> Option<Value> {
    let spec = &parent["spec"];
    let template = spec.get(if kind == "CronJob" { "jobTemplate" } else { "template" })?;
    template["spec"].is_object().then(|| match kind {
        "Deployment" => json!({
            "metadata": {"labels": template["metadata"]["labels"]},
            "spec": {"replicas": spec["replicas"], "selector": spec["selector"], "template": template},
        }),
        _ => template.clone(),
    })
}

/// What each controller adds to that, as a merge patch.
fn additions(parent: &Value, kind: &str, name: &str, uid: &str) -> Value {
    let prefix = format!("{name}-");
    let items =
        |pointer| parent.pointer(pointer).and_then(Value::as_array).cloned().unwrap_or_default();
    match kind {
        "Deployment" => {
            let labels = json!({"pod-template-hash": HASH});
            json!({
                "metadata": {"name": prefix + HASH, "labels": labels},
                "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}},
            })
        }
        "CronJob" => json!({"metadata": {"name": prefix + "00000000"}}),
        "DaemonSet" => {
            let labels = json!({"controller-revision-hash": HASH, "pod-template-generation": "1"});
            let mut tolerations = items("/spec/template/spec/tolerations");
            let on_host = parent["spec"]["template"]["spec"]["hostNetwork"] == true;
            for (key, effect) in &DAEMON_TOLERATIONS[usize::from(!on_host)..] {
                let key = format!("node.kubernetes.io/{key}");
                tolerations.retain(|it| it["key"] != key || it["effect"] != *effect);
                tolerations.push(json!({"key": key, "operator": "Exists", "effect": effect}));
            }
            json!({"metadata": {"generateName": prefix, "labels": labels}, "spec": {"tolerations": tolerations}})
        }
        "Job" => {
            let labels = json!({
                "batch.kubernetes.io/controller-uid": uid, "batch.kubernetes.io/job-name": name,
                "controller-uid": uid, "job-name": name,
            });
            let mut finalizers = items("/spec/template/metadata/finalizers");
            finalizers.push("batch.kubernetes.io/job-tracking".into());
            let labels = if parent["spec"]["manualSelector"] == true { json!({}) } else { labels };
            let mut pod = json!({"metadata": {"generateName": prefix, "labels": labels, "finalizers": finalizers}});
            if parent["spec"]["completionMode"] == "Indexed" {
                let index = json!({"batch.kubernetes.io/job-completion-index": "0"});
                let metadata = json!({"generateName": format!("{prefix}0-"), "labels": index, "annotations": index});
                json_patch::merge(
                    &mut pod,
                    &json!({"metadata": metadata, "spec": {"hostname": prefix + "0"}}),
                );
            }
            pod
        }
        "StatefulSet" => {
            let index = parent["spec"]["ordinals"]["start"].as_u64().unwrap_or(0).to_string();
            let pod = format!("{prefix}{index}");
            let claimed = items("/spec/volumeClaimTemplates").into_iter().map(|claim| {
                let name = text(&claim, "/metadata/name");
                json!({"name": name, "persistentVolumeClaim": {"claimName": format!("{name}-{pod}")}})
            });
            let mut volumes = Vec::from_iter(claimed);
            let mut own = items("/spec/template/spec/volumes");
            own.retain(|volume| volumes.iter().all(|claimed| claimed["name"] != volume["name"]));
            volumes.append(&mut own);
            let labels = json!({
                "apps.kubernetes.io/pod-index": index, "controller-revision-hash": format!("{prefix}{HASH}"),
                "statefulset.kubernetes.io/pod-name": pod,
            });
            let volumes = Some(volumes).filter(|volumes| !volumes.is_empty());
            json!({
                "metadata": {"name": pod, "generateName": prefix, "labels": labels},
                "spec": {"hostname": pod, "subdomain": parent["spec"]["serviceName"], "volumes": volumes},
            })
        }
        _ => json!({"metadata": {"generateName": prefix}}),
    }
}
