//! Volumes that the kubelet fills with files, or finds on its node.

use crate::guard::check::{
    formats::{Format, NO_BACKSTEPS, RELATIVE_PATH},
    kinds::pod::env::{RESOURCE_REF, is_one_label_or_annotation},
    place::Place,
    rule::{self, Rule::*, Rules},
};

const MODE: Rules = &[Range(0, 0o777)];
const PATH: Rules = &[Required, Is(&FILE_PATH)];

pub const HOST_PATH: Rules =
    &[Fields(&[("path", &[Required, Is(&NO_BACKSTEPS)]), ("type", &[OneOf(HOST_PATH_TYPES)])])];

const HOST_PATH_TYPES: &[&str] = &[
    "Directory",
    "DirectoryOrCreate",
    "File",
    "FileOrCreate",
    "Socket",
    "CharDevice",
    "BlockDevice",
];

pub const GIT_REPO: Rules = &[Fields(&[
    ("repository", &[Required, Text]),
    ("revision", &[Text]),
    ("directory", &[Is(&RELATIVE_PATH)]),
])];

pub const CONFIG_MAP: Rules = &[All(NAMED_KEYS), Fields(&[("defaultMode", MODE)])];

pub const SECRET: Rules = &[Fields(&[
    ("secretName", &[Required, Text]),
    ("items", KEYS),
    ("optional", &[Bool]),
    ("defaultMode", MODE),
])];

const NAMED_KEYS: Rules =
    &[Fields(&[("name", &[Required, Text]), ("items", KEYS), ("optional", &[Bool])])];

const KEYS: Rules =
    &[Each(&[Fields(&[("key", &[Required, Text]), ("path", PATH), ("mode", MODE)])])];

pub const DOWNWARD_API: Rules = &[Fields(&[("items", &[Each(POD_FILE)]), ("defaultMode", MODE)])];

const POD_FILE: Rules = &[
    Fields(&[
        ("path", PATH),
        ("mode", MODE),
        ("fieldRef", FIELD_REF),
        ("resourceFieldRef", &[All(RESOURCE_REF), Fields(&[("containerName", &[Required])])]),
    ]),
    ExactlyOne(&["fieldRef", "resourceFieldRef"]),
];

const FIELD_REF: Rules = &[Fields(&[
    ("apiVersion", &[OneOf(&["v1"])]),
    ("fieldPath", &[Required, Text, Relaxable(&[Is(&FIELD_PATH)])]),
])];

pub const PROJECTED: Rules =
    &[Fields(&[("sources", &[Each(PROJECTION), Check(distinct_paths)]), ("defaultMode", MODE)])];

/// By default the API server drops a `clusterTrustBundle` or a `podCertificate`.
const PROJECTION: Rules = &[
    Fields(&[
        ("configMap", NAMED_KEYS),
        ("secret", NAMED_KEYS),
        ("downwardAPI", &[Fields(&[("items", &[Each(POD_FILE)])])]),
        ("serviceAccountToken", TOKEN),
    ]),
    AtMostOne(&["configMap", "secret", "downwardAPI", "serviceAccountToken"]),
];

const TOKEN: Rules = &[Fields(&[
    ("path", PATH),
    ("audience", &[Text]),
    ("expirationSeconds", &[Range(600, 1 << 32)]),
])];

/// The kubelet keeps names that start with `..` for itself.
const FILE_PATH: Format = Format {
    is_valid: |path| (RELATIVE_PATH.is_valid)(path) && !path.starts_with(".."),
    rule: "it must be a relative path that has no `..` step and does not start with `..`",
};

const FIELD_PATH: Format = Format {
    is_valid: |path| match path.strip_prefix("metadata.") {
        Some("name" | "namespace" | "uid" | "labels" | "annotations") => true,
        _ => is_one_label_or_annotation(path),
    },
    rule: "it must be the pod's name, namespace, uid, labels or annotations, or one label or \
           annotation",
};

/// Kubernetes leaves a token's path out of this.
fn distinct_paths(sources: Place<'_>) {
    let kinds = sources
        .items()
        .flat_map(|it| ["configMap", "secret", "downwardAPI"].map(|key| it.get(key)));
    let files = kinds.flat_map(|source| source.get("items").items());
    rule::unique(files.map(|file| file.get("path")), "another file of this volume has this path");
}
