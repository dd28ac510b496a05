//! The rules of the built-in kinds.

mod apps;
mod autoscaler;
mod batch;
mod claim;
mod cluster;
mod config;
mod count;
mod disruption_budget;
pub mod kubelet;
mod network;
mod node;
mod pod;
mod port;
mod selector;

use super::rule::Rules;

/// The rules for a write of `kind` to `subresource`, beyond those for every object's metadata.
pub(super) fn rules(group: &str, kind: &str, subresource: &str) -> Rules {
    match (group, kind, subresource) {
        ("", "Pod", "") => pod::POD,
        ("", "Pod", "ephemeralcontainers") => pod::update::EPHEMERAL_CONTAINERS,
        ("", "Pod", "resize") => pod::resize::RESIZE,
        ("", "Pod", "status") => pod::update::STATUS,
        ("", "Binding", "" | "binding") => pod::binding::BINDING,
        ("policy", "Eviction", "eviction") => pod::binding::EVICTION,
        ("", "PodTemplate", "") => pod::POD_TEMPLATE,
        ("", "ReplicationController", "") => apps::REPLICATION_CONTROLLER,
        ("", "PersistentVolumeClaim", "") => claim::CLAIM,
        ("", "Service", "") => network::SERVICE,
        ("", "ConfigMap", "") => config::CONFIG_MAP,
        ("", "Secret", "") => config::SECRET,
        ("", "ServiceAccount", "") => cluster::SERVICE_ACCOUNT,
        ("", "Namespace", "") => cluster::NAMESPACE,
        ("", "Node", "") => node::NODE,
        ("", "Node", "status") => node::NODE_STATUS,
        ("apps", "Deployment", "") => apps::DEPLOYMENT,
        ("apps", "ReplicaSet", "") => apps::REPLICA_SET,
        ("apps", "StatefulSet", "") => apps::STATEFUL_SET,
        ("apps", "DaemonSet", "") => apps::DAEMON_SET,
        ("batch", "Job", "") => batch::JOB,
        ("batch", "CronJob", "") => batch::CRON_JOB,
        ("networking.k8s.io", "Ingress", "") => network::INGRESS,
        ("networking.k8s.io", "NetworkPolicy", "") => network::NETWORK_POLICY,
        ("policy", "PodDisruptionBudget", "") => disruption_budget::BUDGET,
        ("autoscaling", "HorizontalPodAutoscaler", "") => autoscaler::AUTOSCALER,
        ("autoscaling", "Scale", "scale") => autoscaler::SCALE,
        ("authorization.k8s.io", kind, "") if kind.ends_with("AccessReview") => {
            cluster::ACCESS_REVIEW
        }
        ("", "Service" | "PersistentVolumeClaim", "status")
        | ("", "Endpoints" | "LimitRange" | "PersistentVolume" | "ResourceQuota", "")
        | ("rbac.authorization.k8s.io", _, "")
        | ("storage.k8s.io", "StorageClass", "") => cluster::FINALIZED,
        // On `status` the API server discards any change to the spec.
        _ => &[],
    }
}
