//! The requests that a cluster cannot do without, each with a description.

use k8s_openapi::api::admissionregistration::v1::ServiceReference;
use serde_json::{Value, json};

use super::{
    hook::Hook,
    inventory::Inventory,
    probe::{Labels, Probe},
};
use crate::control::lockout::essentials::{
    API_SERVER, API_SERVER_RESOURCES, STARTUP_RESOURCES, system_namespaces,
};

pub(super) type Vitals = Vec<(String, Probe)>;

const KUBELET: &str = "system:node:example";
const LEASES: &str = "leases.coordination.k8s.io";
const CSRS: &str = "certificatesigningrequests.certificates.k8s.io";

fn account(namespace: &str, name: &str) -> String {
    format!("system:serviceaccount:{namespace}:{name}")
}

fn controller(name: &str) -> String {
    account("kube-system", &format!("{name}-controller"))
}

fn described<const N: usize>(probes: [(&str, Probe); N]) -> Vitals {
    probes.map(|(what, probe)| (what.into(), probe)).into()
}

/// What it takes to start one of the webhook's own pods and send traffic to it.
pub(super) fn own_pods(service: &ServiceReference, inventory: &Inventory) -> Vitals {
    let namespace = &service.namespace;
    let own = |user: &str, operation, resource, kind| {
        Probe::new(user, operation, resource, kind)
            .within(namespace, inventory.namespace_labels(namespace))
    };
    let template = inventory.pods_behind(service);
    let like_pod = |probe: Probe| match template {
        Some(template) => probe.with(template),
        None => probe.labelled(Labels::Unknown),
    };
    // A slice carries its Service's labels.
    let mut slice = own(
        &controller("endpointslice"),
        "UPDATE",
        "endpointslices.discovery.k8s.io",
        "EndpointSlice",
    );
    if let Some(service) = inventory.service(service) {
        slice = slice.with(&json!({"metadata": service["metadata"]}));
    }
    let mut vitals = described([
        (
            "the creation of its own pods",
            like_pod(own(&controller("replicaset"), "CREATE", "pods", "Pod")),
        ),
        (
            "the scheduling of its own pods",
            own("system:kube-scheduler", "CREATE", "pods/binding", "Binding"),
        ),
        ("its own pods' tokens", own(KUBELET, "CREATE", "serviceaccounts/token", "TokenRequest")),
        ("its own pods becoming ready", like_pod(own(KUBELET, "UPDATE", "pods/status", "Pod"))),
        ("updates to its own endpoints", slice),
        (
            "the creation of its own ReplicaSets",
            like_pod(own(&controller("deployment"), "CREATE", "replicasets.apps", "ReplicaSet")),
        ),
        (
            "the ConfigMap kube-root-ca.crt, which its pods mount",
            own(
                &account("kube-system", "root-ca-cert-publisher"),
                "CREATE",
                "configmaps",
                "ConfigMap",
            ),
        ),
    ]);
    for (name, template) in inventory.certificate_jobs(namespace) {
        let pod = own(&controller("job"), "CREATE", "pods", "Pod").with(template);
        vitals
            .push((format!("the pod of the Job {name}, which seems to make its certificate"), pod));
    }
    vitals.into_iter().map(|(what, probe)| (format!("{what}, in {namespace}"), probe)).collect()
}

/// kube-system, and each network plugin's namespace that is known to exist.
fn network_namespaces(inventory: &Inventory) -> impl Iterator<Item = &'static str> {
    let runs_pods = |name: &&str| *name != "kube-node-lease" && inventory.has_namespace(name);
    system_namespaces().filter(move |name| *name == "kube-system" || runs_pods(name))
}

/// Unless it is given, a built-in namespace is taken to be as Kubernetes made it.
fn system_labels(inventory: &Inventory, namespace: &str) -> Labels {
    match inventory.namespace_labels(namespace) {
        Labels::Unknown => Labels::Exactly(json!({})),
        labels => labels,
    }
}

pub(super) fn network_pods(inventory: &Inventory) -> Vitals {
    let pod = |namespace| {
        let probe = Probe::new(&controller("daemon-set"), "CREATE", "pods", "Pod");
        let what = format!("the creation of DaemonSet pods in {namespace}");
        (what, probe.within(namespace, system_labels(inventory, namespace)))
    };
    network_namespaces(inventory).map(pod).collect()
}

pub(super) fn nodes(inventory: &Inventory) -> Vitals {
    let node = |user: &str, operation, resource| {
        Probe::new(user, operation, resource, "Node").labelled(Labels::Any)
    };
    let csr = |user: &str, operation, subresource| {
        Probe::new(user, operation, &format!("{CSRS}{subresource}"), "CertificateSigningRequest")
    };
    let signer = controller("certificate");
    let mut vitals = described([
        ("a kubelet registering its node", node(KUBELET, "CREATE", "nodes")),
        ("a kubelet updating its node", node(KUBELET, "UPDATE", "nodes")),
        ("a kubelet reporting its node's status", node(KUBELET, "UPDATE", "nodes/status")),
        (
            "the control plane lifting a node's not-ready taint",
            node(&controller("node"), "UPDATE", "nodes"),
        ),
        ("a kubelet asking for its certificate", csr("system:bootstrap:abcdef", "CREATE", "")),
        ("the approval of a kubelet's certificate", csr(&signer, "UPDATE", "/approval")),
        ("the signing of a kubelet's certificate", csr(&signer, "UPDATE", "/status")),
        (
            "a kubelet creating its CSINode",
            Probe::new(KUBELET, "CREATE", "csinodes.storage.k8s.io", "CSINode"),
        ),
    ]);
    for namespace in network_namespaces(inventory) {
        for resource in ["nodes", "nodes/status"] {
            let what = format!("a network plugin in {namespace} updating {resource}");
            vitals.push((what, node(&account(namespace, "cni"), "UPDATE", resource)));
        }
    }
    vitals
}

pub(super) fn leases(inventory: &Inventory) -> Vitals {
    let lease = |user, operation, namespace| {
        Probe::new(user, operation, LEASES, "Lease")
            .within(namespace, system_labels(inventory, namespace))
    };
    described([
        ("a kubelet creating its lease", lease(KUBELET, "CREATE", "kube-node-lease")),
        ("a kubelet's heartbeat", lease(KUBELET, "UPDATE", "kube-node-lease")),
        (
            "the controller manager's leader election",
            lease("system:kube-controller-manager", "UPDATE", "kube-system"),
        ),
        (
            "the scheduler's leader election",
            lease("system:kube-scheduler", "UPDATE", "kube-system"),
        ),
    ])
}

/// The rest of what wadmit's own registrations spare.
pub(super) fn control_plane(inventory: &Inventory) -> Vitals {
    let checked = ["nodes", "leases", "certificatesigningrequests", "csinodes"];
    let system = account("kube-system", "example");
    let startup = STARTUP_RESOURCES.into_iter().filter(|(_, resource)| !checked.contains(resource));
    let startup = startup.map(|each| ("the control plane", system.as_str(), each));
    let built_in = API_SERVER_RESOURCES.map(|each| ("the API server", API_SERVER, each));
    let create = |(who, user, (group, resource)): (&str, &str, (&str, &str))| {
        let probe = Probe::new(user, "CREATE", &format!("{resource}.{group}"), "");
        let namespace = match resource {
            "configmaps" | "roles" | "rolebindings" => Some("kube-system"),
            "services" | "endpoints" | "endpointslices" => Some("default"),
            _ => None,
        };
        let probe = match namespace {
            Some(name) => probe.within(name, system_labels(inventory, name)),
            None => probe,
        };
        (format!("{who} creating {resource}"), probe)
    };
    startup.chain(built_in).map(create).collect()
}

pub(super) fn pod_deletion() -> Vitals {
    described([
        (
            "taking a finalizer off a terminating pod",
            terminating(&controller("job"), "UPDATE", "pods", "Pod", true),
        ),
        (
            "a kubelet deleting a pod that has stopped",
            terminating(KUBELET, "DELETE", "pods", "Pod", true),
        ),
    ])
}

/// Taking a finalizer off each other resource that the webhook names.
pub(super) fn other_deletion(hook: &Hook) -> Vitals {
    let mut vitals = Vitals::new();
    for rule in hook.rules() {
        let namespaced = rule.scope.as_deref() != Some("Cluster");
        for group in rule.api_groups.iter().flatten() {
            for resource in rule.resources.iter().flatten() {
                let name =
                    if group.is_empty() { resource.clone() } else { format!("{resource}.{group}") };
                let what = format!("taking a finalizer off {name}");
                if resource != "pods"
                    && !resource.contains('/')
                    && vitals.iter().all(|(seen, _)| *seen != what)
                {
                    vitals.push((
                        what,
                        terminating(
                            &account("example", "operator"),
                            "UPDATE",
                            &name,
                            "",
                            namespaced,
                        ),
                    ));
                }
            }
        }
    }
    vitals
}

/// A request about any tenant's object that is being deleted. An UPDATE takes its finalizer off.
fn terminating(
    user: &str,
    operation: &'static str,
    resource: &str,
    kind: &str,
    namespaced: bool,
) -> Probe {
    let deleting: Value = json!({"metadata": {"deletionTimestamp": "2000-01-01T00:00:00Z"}});
    let mut probe =
        Probe::new(user, operation, resource, kind).with(&deleting).labelled(Labels::Any);
    probe.old_object["metadata"]["finalizers"] = json!(["example.com/finalizer"]);
    if namespaced { probe.within("example", Labels::Any) } else { probe }
}
