//! Who and what a cluster needs in order to come up. `docs/doctor.md` lists the same, under test.

use crate::review::{Operation, Request};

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

/// Node autoscalers, by their exact accounts. Their namespaces are not made exempt: a cluster may
/// lack them, and a tenant could then make one.
pub const AUTOSCALERS: [&str; 12] = [
    "eks:managed",
    "system:cluster-autoscaler",
    "system:serviceaccount:capi-system:capi-manager",
    "system:serviceaccount:cluster-autoscaler:cluster-autoscaler",
    "system:serviceaccount:cluster-autoscaler:cluster-autoscaler-aws-cluster-autoscaler",
    "system:serviceaccount:cluster-autoscaler:cluster-autoscaler-azure-cluster-autoscaler",
    "system:serviceaccount:cluster-autoscaler:cluster-autoscaler-clusterapi-cluster-autoscaler",
    "system:serviceaccount:cluster-autoscaler:cluster-autoscaler-gce-cluster-autoscaler",
    "system:serviceaccount:karpenter:karpenter",
    "system:serviceaccount:kube-system:karpenter",
    "system:serviceaccount:openshift-machine-api:cluster-autoscaler",
    "system:serviceaccount:openshift-machine-api:machine-api-controllers",
];

/// What an autoscaler writes to finish a node, and to elect its leader.
pub const AUTOSCALER_RESOURCES: [(&str, &str); 2] =
    [("", "nodes"), ("coordination.k8s.io", "leases")];

/// The custom resources in which autoscalers ask for nodes.
pub const AUTOSCALER_GROUPS: [&str; 4] =
    ["karpenter.azure.com", "karpenter.k8s.aws", "karpenter.sh", "machine.openshift.io"];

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

/// Whether the cluster needs this request in order to come up, so that no failure may deny it.
///
/// These are the requests that a `Fail` registration leaves out by who sends them, and system
/// accounts' writes to system namespaces. The sender always counts, because the API server vouches
/// for it. Nothing in the object does, because a tenant writes that.
pub fn is_essential(request: &Request) -> bool {
    let (user, operation, namespace) =
        (request.username(), request.operation(), request.namespace());
    let is_system_namespace = |name: &str| system_namespaces().any(|known| known == name);
    let is_system_group = |group: &str| {
        SYSTEM_GROUPS.contains(&group)
            || group.strip_prefix("system:serviceaccounts:").is_some_and(is_system_namespace)
    };
    let is_system =
        SYSTEM_USERS.contains(&&*user) || request.groups().any(|it| is_system_group(&it));
    let [group, _, resource] = request.resource();
    let is_kubelets_pod = (&*group, &*resource) == ("", "pods")
        && matches!(operation, Operation::Update | Operation::Delete)
        && request.groups().any(|group| group == "system:nodes");
    let is_spared_system = is_system
        && (user == API_SERVER
            || STARTUP_RESOURCES.contains(&(&group, &resource))
            || CNI_GROUPS.contains(&&*group)
            || is_kubelets_pod
            || is_system_namespace(&namespace));
    let is_spared_autoscaler = AUTOSCALERS.contains(&&*user)
        && (AUTOSCALER_RESOURCES.contains(&(&group, &resource))
            || AUTOSCALER_GROUPS.contains(&&*group));
    operation != Operation::Connect && (is_spared_system || is_spared_autoscaler)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use serde_json::json;

    use super::*;
    use crate::{
        config::Source,
        matching::{Input, Labels, Match, Matcher},
    };

    const SENDERS: [(&str, &str); 10] = [
        ("system:node:n1", "system:nodes"),
        ("system:bootstrap:abcdef", "system:bootstrappers"),
        ("system:serviceaccount:cilium:agent", "system:serviceaccounts:cilium"),
        ("system:kube-scheduler", "system:authenticated"),
        (API_SERVER, "system:masters"),
        ("system:serviceaccount:karpenter:karpenter", "system:serviceaccounts:karpenter"),
        // Tenants, under names that look like the above.
        ("system:serviceaccount:karpenter:default", "system:serviceaccounts:karpenter"),
        ("system:serviceaccount:kube-system-2:a", "system:serviceaccounts:kube-system-2"),
        ("system:node:n1", "system:serviceaccounts"),
        ("system:nodes", "kube-system"),
    ];

    fn request(sender: (&str, &str), operation: &str, resource: &str, namespace: &str) -> Request {
        let (resource, group) = resource.split_once('.').unwrap_or((resource, ""));
        let request = json!({
            "uid": "u", "operation": operation, "namespace": namespace,
            "resource": {"group": group, "version": "v1", "resource": resource},
            "userInfo": {"username": sender.0, "groups": [sender.1]},
            "object": {"metadata": {"namespace": "kube-system"}},
        });
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
        Request::parse(review.to_string().into()).unwrap()
    }

    #[test]
    fn a_tenant_gains_nothing_that_a_fail_registration_would_not_leave_out() {
        let config = r#"webhooks: [{path: /p, failurePolicy: Fail, checkFinalizerRemoval: true,
            rules: [{apiGroups: ["*"], apiVersions: ["*"], resources: ["*/*"], operations: ["*"]}],
            plugins: [{module: m.wasm}]}]"#;
        let config = Source::parse(config.as_bytes(), Path::new("config.yaml")).unwrap().config;
        let (matcher, mut spared) = (Matcher::registered(&config.webhooks[0]), 0);
        for sender in SENDERS {
            let custom = ["nodes.example.com", "ciliumnodes.cilium.io", "nodeclaims.karpenter.sh"];
            for resource in ["pods", "nodes"].into_iter().chain(custom) {
                for operation in ["CREATE", "DELETE", "CONNECT"] {
                    let request = &request(sender, operation, resource, "shop");
                    let input =
                        Input { request, namespace_labels: &Labels::Any, object_labels: None };
                    let left_out = matches!(matcher.matches(&input), Match::No(_));
                    let expected = left_out && operation != "CONNECT";
                    assert_eq!(
                        is_essential(request),
                        expected,
                        "{sender:?} {operation} {resource}"
                    );
                    spared += usize::from(expected);
                }
            }
        }
        assert_eq!(spared, 31);
    }

    #[test]
    fn in_a_system_namespace_only_system_accounts_are_spared() {
        let spared = SENDERS.map(|it| is_essential(&request(it, "CREATE", "pods", "kube-system")));
        assert_eq!(spared, [true, true, true, true, true, false, false, false, false, false]);
    }

    #[test]
    fn the_docs_list_everything_that_is_exempt() {
        let page = include_str!("../../../../docs/doctor.md");
        let resources = STARTUP_RESOURCES.map(|(_, resource)| resource);
        let lists = [&CNI_GROUPS[..], &SYSTEM_USERS, &SYSTEM_GROUPS, &resources].concat();
        for name in system_namespaces().chain(lists).chain(AUTOSCALERS).chain(AUTOSCALER_GROUPS) {
            assert!(page.contains(&format!("`{name}`")), "{name}");
        }
    }
}
