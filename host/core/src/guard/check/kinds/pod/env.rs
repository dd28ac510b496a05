//! A container's environment, and the references to its pod's fields and resources.

use crate::{
    guard::check::{
        formats::{CONFIG_KEY, DNS_SUBDOMAIN, Format},
        place::Place,
        rule::{Rule, Rule::*, Rules},
    },
    names::{is_label_key, is_subdomain},
};

pub const ENV: Rules = &[Each(&[
    Fields(&[("name", &[Required, All(NAME)]), ("value", &[Text]), ("valueFrom", VALUE_FROM)]),
    AtMostOne(&["value", "valueFrom"]),
])];

pub const ENV_FROM: Rules = &[Each(&[
    Fields(&[("prefix", NAME), ("configMapRef", SOURCE), ("secretRef", SOURCE)]),
    ExactlyOne(&["configMapRef", "secretRef"]),
])];

const NAME: Rules = &[Before(32, &[Is(&IDENTIFIER)]), Is(&PRINTABLE)];

/// Up to 1.34 the API server drops a `fileKeyRef`.
const VALUE_FROM: Rules = &[
    Fields(&[
        ("fieldRef", &[FIELD_REF]),
        ("resourceFieldRef", RESOURCE_REF),
        ("configMapKeyRef", KEY_REF),
        ("secretKeyRef", KEY_REF),
    ]),
    ExactlyOne(&["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef"]),
];

const FIELD_REF: Rule = Fields(&[
    ("apiVersion", &[OneOf(&["v1"])]),
    ("fieldPath", &[Required, Text, Relaxable(&[Is(&FIELD_PATH)])]),
]);

pub const RESOURCE_REF: Rules = &[
    Fields(&[
        ("containerName", &[Text]),
        ("resource", &[Required, Text, Relaxable(&[Is(&RESOURCE)])]),
        ("divisor", &[Amount]),
    ]),
    Check(divisor),
];

const KEY_REF: Rules = &[Fields(&[
    ("name", &[Required, Is(&DNS_SUBDOMAIN)]),
    ("key", &[Required, Is(&CONFIG_KEY)]),
    ("optional", &[Bool]),
])];

const SOURCE: Rules = &[Fields(&[("name", &[Required, Is(&SOURCE_NAME)]), ("optional", &[Bool])])];

const IDENTIFIER: Format = Format {
    is_valid: |name| {
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
            && !name.starts_with(|c: char| c.is_ascii_digit())
            && !name.starts_with("..")
            && name != "."
    },
    rule: "a variable's name is letters, digits, `-`, `_` or `.`, is not `.` and does not start \
           with a digit or `..`",
};

const PRINTABLE: Format = Format {
    is_valid: |name| name.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'='),
    rule: "a variable's name is printable ASCII other than `=`",
};

/// Kubernetes checks it as a prefix: a letter stands for a last dash and what precedes it.
const SOURCE_NAME: Format = Format {
    is_valid: |name| match name.strip_suffix('-').filter(|rest| !rest.is_empty()) {
        Some(rest) => {
            is_subdomain(&format!("{}a", &rest[..rest.floor_char_boundary(rest.len() - 1)]))
        }
        None => is_subdomain(name),
    },
    ..DNS_SUBDOMAIN
};

const FIELD_PATH: Format = Format {
    is_valid: |path| match path.split_once('.') {
        Some(("metadata", "name" | "namespace" | "uid"))
        | Some(("spec", "nodeName" | "host" | "serviceAccountName"))
        | Some(("status", "hostIP" | "hostIPs" | "podIP" | "podIPs")) => true,
        _ => is_one_label_or_annotation(path),
    },
    rule: "it must be the pod's name, namespace, uid, node, service account or addresses, or one \
           label or annotation",
};

const RESOURCE: Format = Format {
    is_valid: |resource| match resource.split_once('.') {
        Some(("limits" | "requests", name)) => {
            matches!(name, "cpu" | "memory" | "ephemeral-storage") || name.starts_with("hugepages-")
        }
        _ => false,
    },
    rule: "it must be `limits.` or `requests.`, then cpu, memory, ephemeral-storage or huge pages",
};

pub fn is_one_label_or_annotation(path: &str) -> bool {
    match path.strip_suffix("']").and_then(|path| path.split_once("['")) {
        Some(("metadata.labels", key)) => is_label_key(key),
        Some(("metadata.annotations", key)) => is_label_key(&key.to_ascii_lowercase()),
        _ => false,
    }
}

/// Kubernetes goes by the spelling, so that `1Ki` is a unit and `1024` is not.
fn divisor(reference: Place<'_>) {
    let divisor = reference.get("divisor");
    let Some(millis) = divisor.quantity().map(|it| it.millis()).filter(|it| *it != 0) else {
        return;
    };
    if matches!(&*reference.get("resource").text(), "limits.cpu" | "requests.cpu") {
        return divisor.require(matches!(millis, 1 | 1000), "for CPU it must be 1m or 1");
    }
    let base: i128 = if divisor.text().trim_end().ends_with('i') { 1024 } else { 1000 };
    let is_unit = (0..=6).any(|power| millis == 1000 * base.pow(power));
    divisor.require(is_unit, "it must be 1 or one unit, such as 1k or 1Mi");
}
