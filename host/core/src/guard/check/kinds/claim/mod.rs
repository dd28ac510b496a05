//! PersistentVolumeClaims, and templates for them.

mod data_source;
mod update;

use data_source::DataSource;

use crate::guard::check::{
    formats::{ANY_KEY, DNS_SUBDOMAIN},
    metadata::{ANNOTATIONS, FINALIZERS_HAVE_DOMAINS, LABEL_SELECTOR, LABELS, NAMED_BY_SUBDOMAIN},
    place::Place,
    quantity::Quantity,
    rule::{self, Rule, Rule::*, Rules},
};

pub const CLAIM: Rules = &[
    Fields(&[
        ("metadata", &[NAMED_BY_SUBDOMAIN, FINALIZERS_HAVE_DOMAINS]),
        ("spec", &[Required, Fields(FIELDS), Check(|spec| DataSource::kept(spec).check())]),
    ]),
    OnUpdate(&[Check(update::check)]),
];

/// In a template, from which the API server drops no data source.
pub const SPEC: Rules = &[Fields(FIELDS), Check(|spec| DataSource::written(spec).check())];

/// Of an ephemeral volume.
pub const TEMPLATE: Rules =
    &[Fields(&[("metadata", TEMPLATE_METADATA), ("spec", &[Required, All(SPEC)])])];

const FIELDS: &[(&str, Rules)] = &[
    ("accessModes", &[Required, Each(ACCESS_MODE), Check(once_pod_alone)]),
    ("selector", LABEL_SELECTOR),
    ("resources", &[Required, Fields(RESOURCES)]),
    ("volumeName", &[Text]),
    ("storageClassName", &[Is(&DNS_SUBDOMAIN)]),
    ("volumeMode", &[NotEmpty, OneOf(&["Filesystem", "Block"])]),
    ("dataSource", data_source::TYPES),
    ("dataSourceRef", data_source::TYPES),
    ("volumeAttributesClassName", &[Text, Since(34, &[Is(&DNS_SUBDOMAIN)])]),
];

const ACCESS_MODE: Rules =
    &[Required, OneOf(&["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"])];

const RESOURCES: &[(&str, Rules)] =
    &[("requests", &[QUANTITIES, Check(storage_request)]), ("limits", &[QUANTITIES])];

const QUANTITIES: Rule = Entries(&ANY_KEY, &[Check(any_quantity)]);

const TEMPLATE_METADATA: Rules = &[
    Fields(&[("labels", LABELS), ("annotations", ANNOTATIONS)]),
    Check(only_labels_and_annotations),
];

fn once_pod_alone(modes: Place<'_>) {
    let has = |once_pod| modes.items().any(|mode| (mode.text() == "ReadWriteOncePod") == once_pod);
    modes.require(!(has(true) && has(false)), "ReadWriteOncePod cannot go with another mode");
}

/// Kubernetes judges no amount but the request for storage, and so takes a negative one.
fn any_quantity(amount: Place<'_>) {
    if amount.quantity().is_none() {
        rule::apply(amount, &[Amount]);
    }
}

fn storage_request(requests: Place<'_>) {
    let storage = requests.get("storage");
    let is_positive = storage.quantity().is_some_and(|amount| amount > Quantity::ZERO);
    storage.require(is_positive, "a claim must request more than zero storage");
}

/// Here an empty list counts as set, and only `""` and a generation of zero do not.
fn only_labels_and_annotations(metadata: Place<'_>) {
    #[rustfmt::skip]
    const OTHERS: [&str; 13] = [
        "creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "finalizers",
        "generateName", "generation", "managedFields", "name", "namespace", "ownerReferences",
        "resourceVersion", "selfLink", "uid",
    ];
    for key in OTHERS {
        let field = metadata.get(key);
        let is_zero =
            field.value.is_none_or(|value| value.as_str().is_some_and(|it| it.is_empty()))
                || key == "generation" && field.int() == Some(0);
        field.require(is_zero, "a claim template can have only labels and annotations");
    }
}
