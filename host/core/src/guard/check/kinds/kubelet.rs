//! What NodeRestriction admission refuses from a kubelet. It runs again after a patch.
//!
//! The guard cannot see whether a cluster has turned it on. kubeadm does.

use super::pod::lasting_containers;
use crate::{
    guard::{
        check::{
            place::Place,
            rule::{Rule::*, Rules},
            unchanged,
        },
        tree::Keyed,
    },
    json::Node,
    review::Request,
};

pub(in crate::guard::check) fn rules(request: &Request, kind: &str) -> Rules {
    let is_kubelet = request.username().starts_with("system:node:")
        && request.groups().any(|group| group == "system:nodes");
    match (kind, &*request.subresource()) {
        _ if !is_kubelet || !request.kind()[0].is_empty() => &[],
        ("Node", _) => NODE,
        ("Pod", "") => &[OnCreate(&[Fields(&[("spec", &[Check(mirror_pod)])])])],
        ("Pod", "status") => &[Fields(&[("metadata", &[Fields(&[("labels", KEPT)])])])],
        ("PersistentVolumeClaim", "status") => &[Fields(&[("metadata", KEPT), ("spec", KEPT)])],
        _ => &[],
    }
}

const NODE: Rules = &[Fields(&[
    ("metadata", &[Fields(&[("labels", &[Check(node_labels)])])]),
    ("spec", &[Fields(&[("taints", KEPT)])]),
])];

const KEPT: Rules = &[OnUpdate(&[Check(|it| {
    it.require(unchanged::holds(it, it.stored()), "a kubelet's request cannot change it")
})])];

/// The labels in Kubernetes' own domains that a kubelet may set, beside two whole subdomains.
#[rustfmt::skip]
const OWN_LABELS: &[&str] = &[
    "beta.kubernetes.io/arch", "beta.kubernetes.io/instance-type", "beta.kubernetes.io/os",
    "failure-domain.beta.kubernetes.io/region", "failure-domain.beta.kubernetes.io/zone",
    "kubernetes.io/arch", "kubernetes.io/hostname", "kubernetes.io/os",
    "topology.kubernetes.io/region", "topology.kubernetes.io/zone",
];

fn node_labels(labels: Place<'_>) {
    let stored = labels.stored().into_iter().flat_map(Node::entries);
    let stored = Keyed::from_iter(stored);
    labels.each_changed_entry(|key, value| {
        let domain = format!(".{}", key.split_once('/').map_or("", |(domain, _)| domain));
        let is_in = |domains: [&str; 2]| domains.iter().any(|it| domain.ends_with(it));
        let may_set = !is_in([".kubernetes.io", ".k8s.io"])
            || is_in([".kubelet.kubernetes.io", ".node.kubernetes.io"])
            || OWN_LABELS.contains(&key)
            || stored.get(key).is_some_and(|old| old.as_str().as_deref() == Some(&value.text()));
        value.require(may_set, "a kubelet's request cannot set this label");
    });
}

/// No mirror pod can use Secrets or a service account, whoever creates it.
fn mirror_pod(spec: Place<'_>) {
    let forbid = |it: Place<'_>| it.require(!it.is_set(), "a mirror pod cannot use API objects");
    for volume in spec.get("volumes").items() {
        for key in ["configMap", "ephemeral", "persistentVolumeClaim"] {
            forbid(volume.get(key));
        }
        volume.find("projected/sources").items().for_each(|it| forbid(it.get("configMap")));
    }
    for container in lasting_containers(spec) {
        container.get("env").items().for_each(|it| forbid(it.find("valueFrom/configMapKeyRef")));
        container.get("envFrom").items().for_each(|it| forbid(it.get("configMapRef")));
    }
}
