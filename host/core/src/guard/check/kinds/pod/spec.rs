//! A pod's spec, in a Pod or in a template.

use super::{
    container, dns, mounts, os, pod_resources, ports, probes, resources, scheduling, security,
    visit::in_pod, volume,
};
use crate::guard::check::{
    formats::{DNS_LABEL, DNS_SUBDOMAIN, QUALIFIED_NAME},
    place::Place,
    rule::{self, Rule::*, Rules},
};

pub const SPEC: Rules = &[
    Required,
    Fields(FIELDS),
    All(ACROSS_CONTAINERS),
    Across(&["serviceAccount", "serviceAccountName"], service_account_alias),
    All(volume::SPEC),
    All(scheduling::SPEC),
    All(dns::SPEC),
];

/// The rules that hold containers to each other and to the rest of the spec.
pub const ACROSS_CONTAINERS: Rules = &[
    container::UNIQUE_NAMES,
    mounts::FIT_VOLUMES,
    ports::HOST_PORTS,
    probes::SLEEP_WITHIN_GRACE,
    security::HOST_NAMESPACES,
    os::FIELDS_FIT,
    Since(33, &[container::RESIZE_FITS_RESTART]),
    Since(34, &[resources::CLAIMS_EXIST, pod_resources::COVER_CONTAINERS]),
];

const FIELDS: &[(&str, Rules)] = &[
    ("containers", &[Required, Each(container::REGULAR)]),
    ("initContainers", &[Each(container::INIT)]),
    ("ephemeralContainers", &[Check(no_ephemeral_containers)]),
    ("restartPolicy", &[OneOf(&["Always", "OnFailure", "Never"])]),
    ("terminationGracePeriodSeconds", &[Range(i64::MIN, i64::MAX)]),
    ("activeDeadlineSeconds", &[Range(1, i32::MAX as i64)]),
    ("serviceAccountName", &[Is(&DNS_SUBDOMAIN)]),
    ("serviceAccount", &[Text]),
    ("automountServiceAccountToken", &[Bool]),
    ("imagePullSecrets", &[Each(&[Fields(&[("name", &[Text])])])]),
    ("enableServiceLinks", &[Bool]),
    ("securityContext", security::POD),
    ("hostNetwork", &[Bool]),
    ("hostPID", &[Bool]),
    ("hostIPC", &[Bool]),
    ("hostUsers", &[Bool]),
    ("shareProcessNamespace", &[Bool]),
    ("os", &[Fields(&[("name", &[Required, OneOf(&["linux", "windows"])])])]),
    ("priority", &[Range(i32::MIN as i64, i32::MAX as i64)]),
    ("priorityClassName", &[Is(&DNS_SUBDOMAIN)]),
    ("preemptionPolicy", &[NotEmpty, OneOf(&["PreemptLowerPriority", "Never"])]),
    ("runtimeClassName", &[NotEmpty, Is(&DNS_SUBDOMAIN)]),
    ("overhead", resources::OVERHEAD),
    ("resources", &[Since(34, pod_resources::RESOURCES)]),
    ("resourceClaims", &[Since(34, &[Each(RESOURCE_CLAIM), Unique("name")])]),
    ("readinessGates", &[Each(&[Fields(&[("conditionType", &[Required, Is(&QUALIFIED_NAME)])])])]),
];

const RESOURCE_CLAIM: Rules = &[
    Fields(&[
        ("name", &[Required, Is(&DNS_LABEL)]),
        ("resourceClaimName", &[NotEmpty, Is(&DNS_SUBDOMAIN)]),
        ("resourceClaimTemplateName", &[NotEmpty, Is(&DNS_SUBDOMAIN)]),
    ]),
    ExactlyOne(&["resourceClaimName", "resourceClaimTemplateName"]),
];

fn no_ephemeral_containers(list: Place<'_>) {
    let is_allowed = list.is_blank() || list.is_update() && in_pod(list);
    list.require(is_allowed, "only a pod's ephemeralcontainers subresource can add them");
}

/// The old field counts only in the absence of the new one.
fn service_account_alias(spec: Place<'_>) {
    if spec.get("serviceAccountName").is_blank() {
        rule::apply(spec.get("serviceAccount"), &[Is(&DNS_SUBDOMAIN)]);
    }
}
