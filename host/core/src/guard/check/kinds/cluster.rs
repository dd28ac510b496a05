//! Namespaces, ServiceAccounts, and the kinds of which only the metadata has rules here.

use crate::guard::check::{
    formats::{Format, QUALIFIED_NAME},
    metadata::{FINALIZERS_HAVE_DOMAINS, NAMED_BY_LABEL, NAMED_BY_SUBDOMAIN},
    place::Place,
    rule::{self, Rule::*, Rules},
};

pub const SERVICE_ACCOUNT: Rules = &[Fields(&[
    ("metadata", &[NAMED_BY_SUBDOMAIN, FINALIZERS_HAVE_DOMAINS]),
    ("secrets", REFERENCES),
    ("imagePullSecrets", REFERENCES),
    ("automountServiceAccountToken", &[Bool]),
])];

pub const FINALIZED: Rules = &[Fields(&[("metadata", &[FINALIZERS_HAVE_DOMAINS])])];

/// Authorization stops working if these are refused.
pub const ACCESS_REVIEW: Rules = &[Fields(&[("metadata", &[Check(no_metadata)])])];

fn no_metadata(metadata: Place<'_>) {
    for key in ["name", "generateName", "labels", "annotations", "finalizers", "ownerReferences"] {
        let field = metadata.get(key);
        let is_empty = field.value.is_none_or(|value| value.is_empty());
        field.require(is_empty, "an access review can have no metadata");
    }
}

const REFERENCES: Rules = &[Each(&[Fields(&[("name", &[Text])])])];

/// On UPDATE the API server keeps the stored spec.
pub const NAMESPACE: Rules = &[Fields(&[
    (
        "metadata",
        &[NAMED_BY_LABEL, FINALIZERS_HAVE_DOMAINS, Fields(&[("labels", &[Check(pod_security)])])],
    ),
    ("spec", &[Fields(&[("finalizers", FINALIZERS)]), OnCreate(&[FINALIZERS_HAVE_DOMAINS])]),
])];

const FINALIZERS: Rules = &[Each(&[Text, OnCreate(&[Required, Is(&QUALIFIED_NAME)])])];

const POLICY_VERSION: Format = Format {
    is_valid: |text| {
        let is_minor = |minor: &str| minor.parse::<u64>().is_ok_and(|it| it.to_string() == minor);
        text == "latest" || text.strip_prefix("v1.").is_some_and(is_minor)
    },
    rule: "it must be `latest` or a version such as v1.30",
};

/// Pod Security admission refuses a namespace whose policy it cannot read.
fn pod_security(labels: Place<'_>) {
    labels.each_changed_entry(|key, value| {
        let rules: Rules = match key.strip_prefix("pod-security.kubernetes.io/") {
            Some("enforce" | "audit" | "warn") => {
                &[Required, OneOf(&["privileged", "baseline", "restricted"])]
            }
            Some("enforce-version" | "audit-version" | "warn-version") => {
                &[Required, Is(&POLICY_VERSION)]
            }
            _ => &[],
        };
        rule::apply(value, rules);
    });
}
