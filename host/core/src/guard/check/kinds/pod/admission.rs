//! What built-in admission derives from a new pod, and checks when it runs again after a patch.
//!
//! The guard sees no PriorityClass or RuntimeClass. But admission has already run once, so the
//! request shows what the classes that it named come to.

use super::{annotations::MIRROR, visit::lasting_containers};
use crate::{
    guard::check::{
        place::Place,
        rule::{Rule::*, Rules},
        unchanged,
    },
    json::Node,
};

pub const POD: Rules = &[OnCreate(&[
    Across(&["priority", "priorityClassName", "preemptionPolicy"], priority),
    Across(&["overhead", "runtimeClassName"], overhead),
    Across(&["annotations", "serviceAccount", "serviceAccountName", "name", "secretName"], mirror),
])];

const HIGHEST_USER_PRIORITY: i64 = 1_000_000_000;
const PREEMPTS: &str = "PreemptLowerPriority";
const FROM_CLASS: &str = "it must be that of the pod's priority class, or be left out";
const FROM_NEW_CLASS: &str = "it must be that of the pod's new priority class, or be left out along with \
                              preemptionPolicy; if both classes have this value, name it in allowInvalid";

fn is_as_requested(field: Place<'_>) -> bool {
    unchanged::holds(field, field.requested())
}

fn priority(pod: Place<'_>) {
    let [class, priority, policy] =
        ["priorityClassName", "priority", "preemptionPolicy"].map(|key| pod.get("spec").get(key));
    let requested = priority.requested().and_then(Node::as_i64);
    let (right_priority, right_policy) = match &*class.text() {
        "system-cluster-critical" => (Some(2_000_000_000), Some(PREEMPTS.into())),
        "system-node-critical" => (Some(2_000_001_000), Some(PREEMPTS.into())),
        _ if is_as_requested(class) => (requested, policy.requested().and_then(Node::as_str)),
        "" => (Some(0), Some(PREEMPTS.into())),
        name => {
            class.require(!name.starts_with("system-"), "there is no such system class");
            // Another class is all but certain to have another value.
            let may_fit = |value| Some(value) != requested && value <= HIGHEST_USER_PRIORITY;
            return priority.require(priority.int().is_none_or(may_fit), FROM_NEW_CLASS);
        }
    };
    priority.require(priority.int().zip(right_priority).is_none_or(|(a, b)| a == b), FROM_CLASS);
    policy
        .require(!policy.is_set() || right_policy.is_none_or(|it| it == policy.text()), FROM_CLASS);
}

fn overhead(pod: Place<'_>) {
    let [class, overhead] = ["runtimeClassName", "overhead"].map(|key| pod.get("spec").get(key));
    let may_fit = match class.is_set() {
        false => !overhead.is_set(),
        // Another class is all but certain to have another overhead.
        true => {
            overhead.entries().next().is_none()
                || is_as_requested(class) == is_as_requested(overhead)
        }
    };
    overhead.require(may_fit, "it must be that of the pod's runtime class, or be left out");
}

/// A kubelet creates these for its static pods.
fn mirror(pod: Place<'_>) {
    if !pod.find("metadata/annotations").entries().any(|(key, _)| key == MIRROR) {
        return;
    }
    let spec = pod.get("spec");
    let forbid = |name: Place<'_>| {
        name.require(name.is_blank(), "a mirror pod cannot use a service account or a Secret")
    };
    forbid(spec.get("serviceAccountName"));
    forbid(spec.get("serviceAccount"));
    spec.get("imagePullSecrets").items().for_each(|secret| forbid(secret.get("name")));
    for container in lasting_containers(spec) {
        container.get("env").items().for_each(|it| forbid(it.find("valueFrom/secretKeyRef/name")));
        container.get("envFrom").items().for_each(|it| forbid(it.find("secretRef/name")));
    }
    for (_, source) in spec.get("volumes").items().flat_map(Place::entries) {
        for name in ["secretName", "secretRef/name", "nodePublishSecretRef/name"] {
            forbid(source.find(name));
        }
        for projection in source.get("sources").items() {
            forbid(projection.find("secret/name"));
            forbid(projection.get("serviceAccountToken"));
        }
    }
}
