//! The requests that a cluster cannot do without, each with a description.

use serde_json::json;
use wadmit_core::{
    kinds,
    matching::{
        Labels,
        essentials::{
            API_SERVER, API_SERVER_RESOURCES, AUTOSCALERS, STARTUP_RESOURCES, system_namespaces,
        },
    },
    review::Operation::{self, Create, Delete, Update},
};

use super::{
    entry::WebhookEntry,
    scenario::{ADMINISTRATOR, NO_LABELS, Scenario},
    snapshot::Snapshot,
};

pub(super) type CriticalRequests = Vec<(String, Scenario)>;

pub(super) const KUBELET: &str = "system:node:example";
const LEASES: &str = "leases.coordination.k8s.io";
const CSRS: &str = "certificatesigningrequests.certificates.k8s.io";

pub(super) fn service_account(namespace: &str, name: &str) -> String {
    format!("system:serviceaccount:{namespace}:{name}")
}

pub(super) fn controller(name: &str) -> String {
    service_account("kube-system", &format!("{name}-controller"))
}

fn described<const N: usize>(scenarios: [(&str, Scenario); N]) -> CriticalRequests {
    scenarios.map(|(what, scenario)| (what.into(), scenario)).into()
}

/// kube-system, and each network plugin's namespace that is known to exist.
fn network_namespaces(snapshot: &Snapshot) -> impl Iterator<Item = &'static str> {
    let runs_pods = |name: &&str| *name != "kube-node-lease" && snapshot.has_namespace(name);
    system_namespaces().filter(move |name| *name == "kube-system" || runs_pods(name))
}

/// Unless it is given, a built-in namespace is taken to be as Kubernetes made it.
fn system_labels(snapshot: &Snapshot, namespace: &str) -> Labels {
    match snapshot.namespace_labels(namespace) {
        Labels::Unknown => NO_LABELS,
        labels => labels,
    }
}

/// A webhook's pods need the network, so it cannot be up while the network plugin is broken.
pub(super) fn network_plugin(snapshot: &Snapshot) -> CriticalRequests {
    let requests = |namespace| {
        let pod = Scenario::new(&controller("daemon-set"), Create, "pods", "Pod");
        let repair = Scenario::new(ADMINISTRATOR, Update, "daemonsets.apps", "DaemonSet");
        [("the creation of DaemonSet pods", pod), ("the repair of a DaemonSet", repair)].map(
            |(what, scenario)| {
                let labels = system_labels(snapshot, namespace);
                (format!("{what} in {namespace}"), scenario.within(namespace, labels))
            },
        )
    };
    network_namespaces(snapshot).flat_map(requests).collect()
}

pub(super) fn node_secrets(snapshot: &Snapshot) -> CriticalRequests {
    let secret = |user| {
        Scenario::new(user, Create, "secrets", "Secret")
            .within("kube-system", system_labels(snapshot, "kube-system"))
    };
    described([
        ("a new node's password on k3s or RKE2, in kube-system", secret("system:k3s-supervisor")),
        ("a new bootstrap token, in kube-system", secret(ADMINISTRATOR)),
    ])
}

pub(super) fn nodes(snapshot: &Snapshot) -> CriticalRequests {
    let node = |user: &str, operation, resource| {
        Scenario::new(user, operation, resource, "Node").labelled(Labels::Any)
    };
    let csr = |user: &str, operation, subresource| {
        Scenario::new(user, operation, &format!("{CSRS}{subresource}"), "CertificateSigningRequest")
    };
    let signer = controller("certificate");
    let mut requests = described([
        ("a kubelet registering its node", node(KUBELET, Create, "nodes")),
        ("a kubelet updating its node", node(KUBELET, Update, "nodes")),
        ("a kubelet reporting its node's status", node(KUBELET, Update, "nodes/status")),
        (
            "the control plane lifting a node's not-ready taint",
            node(&controller("node"), Update, "nodes"),
        ),
        ("a kubelet asking for its certificate", csr("system:bootstrap:abcdef", Create, "")),
        ("the approval of a kubelet's certificate", csr(&signer, Update, "/approval")),
        ("the signing of a kubelet's certificate", csr(&signer, Update, "/status")),
        (
            "a kubelet creating its CSINode",
            Scenario::new(KUBELET, Create, "csinodes.storage.k8s.io", "CSINode"),
        ),
    ]);
    for namespace in network_namespaces(snapshot) {
        for resource in ["nodes", "nodes/status"] {
            let what = format!("a network plugin in {namespace} updating {resource}");
            requests.push((what, node(&service_account(namespace, "cni"), Update, resource)));
        }
    }
    let mut autoscalers = Vec::from_iter(AUTOSCALERS.iter().filter_map(|user| {
        Some((user, user.split(':').nth(2).filter(|namespace| snapshot.has_namespace(namespace))?))
    }));
    autoscalers.retain(|(_, namespace)| *namespace != "kube-system");
    autoscalers.dedup_by_key(|(_, namespace)| *namespace);
    for (user, namespace) in autoscalers {
        let what = format!("a node autoscaler in {namespace} updating nodes");
        requests.push((what, node(user, Update, "nodes")));
    }
    requests
}

pub(super) fn leases(snapshot: &Snapshot) -> CriticalRequests {
    let lease = |user, operation, namespace| {
        Scenario::new(user, operation, LEASES, "Lease")
            .within(namespace, system_labels(snapshot, namespace))
    };
    described([
        ("a kubelet creating its lease", lease(KUBELET, Create, "kube-node-lease")),
        ("a kubelet's heartbeat", lease(KUBELET, Update, "kube-node-lease")),
        (
            "the controller manager's leader election",
            lease("system:kube-controller-manager", Update, "kube-system"),
        ),
        ("the scheduler's leader election", lease("system:kube-scheduler", Update, "kube-system")),
    ])
}

/// The rest of what wadmit's own registrations spare.
pub(super) fn control_plane(snapshot: &Snapshot) -> CriticalRequests {
    let checked = ["nodes", "leases", "certificatesigningrequests", "csinodes"];
    let system = service_account("kube-system", "example");
    let startup = STARTUP_RESOURCES.into_iter().filter(|(_, resource)| !checked.contains(resource));
    let startup = startup.map(|each| ("the control plane", system.as_str(), each));
    let built_in = API_SERVER_RESOURCES.map(|each| ("the API server", API_SERVER, each));
    let create = |(who, user, (group, resource)): (&str, &str, (&str, &str))| {
        let scenario = Scenario::new(user, Create, &format!("{resource}.{group}"), "");
        let namespace = match resource {
            "configmaps" | "roles" | "rolebindings" => Some("kube-system"),
            "services" | "endpoints" | "endpointslices" => Some("default"),
            _ => None,
        };
        let scenario = match namespace {
            Some(name) => scenario.within(name, system_labels(snapshot, name)),
            None => scenario,
        };
        (format!("{who} creating {resource}"), scenario)
    };
    startup.chain(built_in).map(create).collect()
}

pub(super) fn pod_deletion() -> CriticalRequests {
    let pod = |user: &str, operation| terminating(user, operation, "pods", "Pod", true);
    described([
        ("taking a finalizer off a terminating pod", pod(&controller("job"), Update)),
        ("a kubelet deleting a pod that has stopped", pod(KUBELET, Delete)),
    ])
}

/// Taking a finalizer off each other built-in resource that the webhook names. A custom resource's
/// finalizer is mostly its own operator's, and would stay without the webhook too.
pub(super) fn other_deletion(hook: &WebhookEntry) -> CriticalRequests {
    let operator = service_account("example", "operator");
    let is_other = |resource: &&String| *resource != "pods" && !resource.contains('/');
    let is_built_in = |group: &&String| *group == "*" || kinds::is_built_in(group);
    let mut requests = CriticalRequests::new();
    for rule in hook.rules() {
        let namespaced = rule.scope.as_deref() != Some("Cluster");
        for group in rule.api_groups.iter().flatten().filter(is_built_in) {
            for resource in rule.resources.iter().flatten().filter(is_other) {
                let name =
                    if group.is_empty() { resource.clone() } else { format!("{resource}.{group}") };
                let what = format!("taking a finalizer off {name}");
                if requests.iter().all(|(seen, _)| *seen != what) {
                    requests.push((what, terminating(&operator, Update, &name, "", namespaced)));
                }
            }
        }
    }
    requests
}

/// A request about any tenant's object that is being deleted. An UPDATE takes its finalizer off.
fn terminating(
    user: &str,
    operation: Operation,
    resource: &str,
    kind: &str,
    namespaced: bool,
) -> Scenario {
    let deleting = json!({"metadata": {"deletionTimestamp": "2000-01-01T00:00:00Z"}});
    let mut scenario =
        Scenario::new(user, operation, resource, kind).with(&deleting).labelled(Labels::Any);
    scenario.request.fields_mut()["oldObject"]["metadata"]["finalizers"] =
        json!(["example.com/finalizer"]);
    if namespaced { scenario.within("example", Labels::Any) } else { scenario }
}
