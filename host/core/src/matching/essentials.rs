//! Who and what a cluster needs in order to come up. `docs/doctor.md` lists the same, under test.

/// Where network plugins install themselves, if not in kube-system.
const CNI_NAMESPACES: [&str; 12] = [
    "calico-apiserver",
    "calico-system",
    "cilium",
    "cilium-system",
    "kube-flannel",
    "kube-ovn",
    "openshift-multus",
    "openshift-network-operator",
    "openshift-ovn-kubernetes",
    "openshift-sdn",
    "ovn-kubernetes",
    "tigera-operator",
];

pub fn system_namespaces() -> impl Iterator<Item = &'static str> {
    ["kube-system", "kube-node-lease"].into_iter().chain(CNI_NAMESPACES)
}

/// The custom resources in which network plugins record nodes and addresses.
pub const CNI_GROUPS: [&str; 7] = [
    "cilium.io",
    "crd.antrea.io",
    "crd.k8s.amazonaws.com",
    "crd.projectcalico.org",
    "k8s.ovn.org",
    "kubeovn.io",
    "whereabouts.cni.cncf.io",
];

pub const API_SERVER: &str = "system:apiserver";

pub const SYSTEM_USERS: [&str; 15] = [
    API_SERVER,
    "system:cloud-controller-manager",
    "system:kube-controller-manager",
    "system:kube-scheduler",
    // What initialises nodes on AKS, EKS, k3s and RKE2.
    "aksService",
    "eks:certificate-controller",
    "eks:cloud-controller-manager",
    "eks:node-manager",
    "eks:vpc-resource-controller",
    "k3s-cloud-controller-manager",
    "rke2-cloud-controller-manager",
    "system:k3s-controller",
    "system:k3s-supervisor",
    "system:rke2-controller",
    "system:rke2-supervisor",
];

/// Kubelets, before and after they have a certificate.
pub const SYSTEM_GROUPS: [&str; 2] = ["system:bootstrappers", "system:nodes"];

/// By API group, each with its subresources.
pub const STARTUP_RESOURCES: [(&str, &str); 9] = [
    ("", "nodes"),
    ("coordination.k8s.io", "leases"),
    ("certificates.k8s.io", "certificatesigningrequests"),
    // Without these, no pod gets its volume: the host's modules, for one.
    ("storage.k8s.io", "csinodes"),
    ("storage.k8s.io", "volumeattachments"),
    // Without these, a pod cannot find the API server.
    ("", "endpoints"),
    ("discovery.k8s.io", "endpointslices"),
    // Kubelets and controllers authenticate their callers with these.
    ("authentication.k8s.io", "tokenreviews"),
    ("authorization.k8s.io", "subjectaccessreviews"),
];

/// What the API server writes to itself as it starts.
pub const API_SERVER_RESOURCES: [(&str, &str); 13] = [
    ("", "configmaps"),
    ("", "namespaces"),
    ("", "services"),
    ("apiregistration.k8s.io", "apiservices"),
    ("flowcontrol.apiserver.k8s.io", "flowschemas"),
    ("flowcontrol.apiserver.k8s.io", "prioritylevelconfigurations"),
    ("networking.k8s.io", "ipaddresses"),
    ("networking.k8s.io", "servicecidrs"),
    ("rbac.authorization.k8s.io", "clusterrolebindings"),
    ("rbac.authorization.k8s.io", "clusterroles"),
    ("rbac.authorization.k8s.io", "rolebindings"),
    ("rbac.authorization.k8s.io", "roles"),
    ("scheduling.k8s.io", "priorityclasses"),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_docs_list_everything_that_is_exempt() {
        let page = include_str!("../../../../docs/doctor.md");
        let resources = STARTUP_RESOURCES.map(|(_, resource)| resource);
        let lists = [&CNI_GROUPS[..], &SYSTEM_USERS, &SYSTEM_GROUPS, &resources].concat();
        for name in system_namespaces().chain(lists) {
            assert!(page.contains(&format!("`{name}`")), "{name}");
        }
    }
}
