//! What becomes of a field when the API server decodes an object and fills in its defaults.
//!
//! A field is named by the end of its path, in which `*` is any key or index.

use std::sync::LazyLock;

use crate::{
    guard::{check::place::Place, view::View},
    json::{Document, Kind, Node},
};

/// Those that do not depend on another field.
const DEFAULTS: &str = r#"{
    "creationTimestamp": "0001-01-01T00:00:00Z",
    "spec/dnsPolicy": "ClusterFirst",
    "spec/restartPolicy": "Always",
    "spec/schedulerName": "default-scheduler",
    "spec/securityContext": {},
    "spec/terminationGracePeriodSeconds": 30,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "ports/*/protocol": "TCP",
    "fieldRef/apiVersion": "v1",
    "fileKeyRef/optional": false,
    "divisor": "0",
    "failureThreshold": 3,
    "periodSeconds": 10,
    "successThreshold": 1,
    "timeoutSeconds": 1,
    "httpGet/path": "/",
    "httpGet/scheme": "HTTP",
    "grpc/service": "",
    "defaultMode": 420,
    "serviceAccountToken/expirationSeconds": 3600,
    "hostPath/type": "",
    "azureDisk/cachingMode": "ReadWrite",
    "azureDisk/fsType": "ext4",
    "azureDisk/kind": "Shared",
    "azureDisk/readOnly": false,
    "iscsi/iscsiInterface": "default",
    "rbd/keyring": "/etc/ceph/keyring",
    "rbd/pool": "rbd",
    "rbd/user": "admin",
    "scaleIO/fsType": "xfs",
    "scaleIO/storageMode": "ThinProvisioned",
    "spec/volumeMode": "Filesystem",
    "volumeClaimTemplates/*/status/phase": "Pending",
    "spec/podManagementPolicy": "OrderedReady",
    "spec/completionMode": "NonIndexed",
    "onPodConditions/*/status": "True"
}"#;

/// Strings for which `""` is a value, as they are pointers in Go. For most, it is the same as none.
#[rustfmt::skip]
const NULLABLE_STRINGS: &[&str] = &[
    "apiGroup", "azureDisk/cachingMode", "azureDisk/fsType", "azureDisk/kind",
    "clusterTrustBundle/name", "clusterTrustBundle/signerName", "completionMode",
    "containers/*/restartPolicy", "csi/fsType", "dataSourceRef/namespace",
    "dnsConfig/options/*/value", "ephemeralContainers/*/restartPolicy", "fsGroupChangePolicy",
    "gmsaCredentialSpec", "gmsaCredentialSpecName", "grpc/service", "hostPath/type",
    "hostnameOverride", "initContainers/*/restartPolicy", "initiatorName", "loadBalancerClass",
    "localhostProfile", "managedBy", "mountPropagation", "nodeAffinityPolicy", "nodeTaintsPolicy",
    "onExitCodes/containerName", "preemptionPolicy", "procMount", "recursiveReadOnly",
    "resourceClaimName", "resourceClaimTemplateName", "runAsUserName", "runtimeClassName",
    "seLinuxChangePolicy", "stopSignal", "storageClassName", "succeededIndexes",
    "supplementalGroupsPolicy", "volumeAttributesClassName", "volumeMode",
];

/// Flags and numbers for which `false` or `0` is the same as none. For most, it is a value.
#[rustfmt::skip]
const PLAIN_NUMBERS: &[&str] = &[
    "awsElasticBlockStore/partition", "chapAuthDiscovery", "chapAuthSession", "failureThreshold",
    "gcePersistentDisk/partition", "generation", "healthCheckNodePort", "hostIPC", "hostNetwork",
    "hostPID", "hostPort", "initialDelaySeconds", "iscsi/lun", "periodSeconds", "readOnly",
    "sleep/seconds", "sslEnabled", "stdin", "stdinOnce", "successThreshold", "timeoutSeconds", "tty",
];
const NULLABLE_FLAGS: &[&str] = &["azureDisk/readOnly", "csi/readOnly"];

/// Structs that are no pointers, so that `{}` is the same as none.
#[rustfmt::skip]
const PLAIN_STRUCTS: &[&str] = &[
    "containers/*/resources", "ephemeralContainers/*/resources", "initContainers/*/resources",
    "metadata", "podAffinityTerm", "preference", "resourceClaims/*/source",
    "volumeClaimTemplate/spec/resources", "volumeClaimTemplates/*/spec/resources",
    "volumeClaimTemplates/*/status",
];

#[rustfmt::skip]
const STRING_MAPS: &[&str] = &[
    "allocatedResourceStatuses", "annotations", "binaryData", "data", "labels", "matchLabels",
    "nodeSelector", "volumeAttributes",
];
const AMOUNT_MAPS: &[&str] = &["allocatedResources", "capacity", "limits", "overhead", "requests"];

const TIMES: &[&str] =
    &["creationTimestamp", "deletionTimestamp", "lastProbeTime", "lastTransitionTime", "timeAdded"];

/// The first Kubernetes 1.x that keeps each of these by default. Earlier ones drop it.
const GATED: &[(&str, u32)] = &[
    ("podAffinityTerm/matchLabelKeys", 31),
    ("requiredDuringSchedulingIgnoredDuringExecution/*/matchLabelKeys", 31),
    ("mismatchLabelKeys", 31),
    ("recursiveReadOnly", 31),
    ("hostUsers", 33),
    ("resizePolicy", 33),
    ("seLinuxChangePolicy", 33),
    ("supplementalGroupsPolicy", 33),
    ("resourceClaims", 34),
    ("resources/claims", 34),
    ("template/spec/resources", 34),
    ("clusterTrustBundle", NOT_YET),
    ("fileKeyRef", NOT_YET),
    ("hostnameOverride", NOT_YET),
    ("podCertificate", NOT_YET),
    ("restartPolicyRules", NOT_YET),
    ("stopSignal", NOT_YET),
];
const NOT_YET: u32 = u32::MAX;

const RESTART_POLICIES: &[&str] = &[
    "containers/*/restartPolicy",
    "ephemeralContainers/*/restartPolicy",
    "initContainers/*/restartPolicy",
];

fn is(place: Place<'_>, path: &str) -> bool {
    path.rsplit('/').enumerate().all(|(back, key)| key == "*" || place.is_under(back, &[key]))
}

fn is_any(place: Place<'_>, paths: &[&str]) -> bool {
    paths.iter().any(|path| is(place, path))
}

/// What the API server holds for `value` at `place`. `None` for a zero value.
pub fn decoded<'a>(place: Place<'a>, value: Option<View<'a>>) -> Option<View<'a>> {
    static PARSED: LazyLock<Document> =
        LazyLock::new(|| Document::parse(DEFAULTS).expect("the defaults are JSON"));
    let is_field = !is_entry(place);
    let is_zero = |value: &View<'_>| match value.node().map(Node::raw) {
        Some("null") => true,
        Some("\"\"") => !(is_field && is_any(place, NULLABLE_STRINGS)),
        Some("false" | "0") => is_any(place, PLAIN_NUMBERS) && !is_any(place, NULLABLE_FLAGS),
        _ => value.kind() == Kind::List && value.is_empty(),
    };
    value.filter(|value| !is_zero(value)).or_else(|| {
        let mut defaults = PARSED.root().entries();
        let (_, default) = defaults.find(|(path, _)| is_field && is(place, path))?;
        Some(View::Given(default))
    })
}

/// Whether this is a value in a user's map, where a key counts even if its value is empty.
pub fn is_entry(place: Place<'_>) -> bool {
    place.is_under(1, STRING_MAPS)
        || place.is_under(1, AMOUNT_MAPS)
        || is(place, "flexVolume/options/*")
}

/// Whether a map that is absent here is the same as an empty one.
pub fn has_no_nil(place: Place<'_>) -> bool {
    let is_claim = || place.request().kind()[2] == "PersistentVolumeClaim";
    place.is_under(0, STRING_MAPS)
        || place.is_under(0, AMOUNT_MAPS)
        || is(place, "flexVolume/options")
        || is_any(place, PLAIN_STRUCTS)
        || is(place, "spec/resources") && is_claim()
}

/// Whether the API server drops this field from an object that did not have it.
pub fn is_gated_off(place: Place<'_>) -> bool {
    let is_gated = |&(path, since): &(&str, u32)| place.minor() < since && is(place, path);
    let is_pod = || place.request().kind()[2] == "Pod";
    let only_signal = || place.entries().all(|(key, it)| key == "stopSignal" || !it.is_set());
    let is_sidecar = || place.is_under(2, &["initContainers"]) && place.text() == "Always";
    GATED.iter().any(is_gated)
        || is_gated(&("spec/resources", 34)) && is_pod()
        || is(place, "lifecycle") && place.get("stopSignal").is_set() && only_signal()
        || place.minor() == 34 && is_any(place, RESTART_POLICIES) && !is_sidecar()
}

/// Whether the API server drops the items of this list that have an `image`.
pub fn drops_images(list: Place<'_>, old: Option<Node<'_>>) -> bool {
    list.is_under(0, &["volumes"])
        && (31..35).contains(&list.minor())
        && old.into_iter().flat_map(Node::items).all(|volume| volume.get("image").is_none())
}

pub fn is_amount(place: Place<'_>, old: Option<Node<'_>>) -> bool {
    place.is_under(1, AMOUNT_MAPS)
        || place.is_under(0, &["divisor", "sizeLimit"]) && place.is_set() && old.is_some()
}

pub fn is_time(place: Place<'_>) -> bool {
    place.is_under(0, TIMES)
}
