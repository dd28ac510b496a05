//! Object metadata, and the labels and selectors that every kind shares.

use super::{
    formats::{
        DNS_1035_LABEL, DNS_LABEL, DNS_SUBDOMAIN, Format, LABEL_VALUE, PATH_SEGMENT, QUALIFIED_NAME,
    },
    place::Place,
    rule::{self, NON_NEGATIVE, Rule, Rule::*, Rules},
    unchanged,
};
use crate::{
    guard::{finalizers::finalizers, view::View},
    json::Node,
    names::{is_label_key, is_label_value},
};

/// Of all keys and values together.
const ANNOTATION_BYTES: usize = 256 * 1024;

/// For an object of any kind, custom ones too.
pub(super) const OBJECT: Rules = &[Fields(&[
    ("apiVersion", &[Check(type_name)]),
    ("kind", &[Check(type_name)]),
    ("metadata", METADATA),
])];

const METADATA: Rules =
    &[Check(still_there), Fields(IDENTITY), Check(contents), OnCreate(&[Across(NAMES, has_name)])];

const IDENTITY: &[(&str, Rules)] = &[
    ("name", &[Is(&PATH_SEGMENT), Check(name)]),
    ("generateName", &[Check(|prefix| unless_discarded(prefix, &[Is(&NAME_PREFIX)]))]),
    ("namespace", &[Check(namespace)]),
    ("uid", &[Check(fixed)]),
    ("resourceVersion", &[Check(fixed)]),
    ("deletionTimestamp", &[Check(fixed)]),
    ("deletionGracePeriodSeconds", &[OnUpdate(&[Check(fixed)])]),
    ("generation", &[OnCreate(&[Check(generation)])]),
    ("managedFields", &[Check(|list| unless_discarded(list, &[Check(managers)]))]),
];

/// For the metadata of a resource that is embedded in a custom one.
pub(super) const EMBEDDED: Rules = &[
    Fields(&[
        ("name", &[Is(&PATH_SEGMENT)]),
        ("generateName", &[Is(&NAME_PREFIX)]),
        ("namespace", &[Is(&DNS_LABEL)]),
        ("generation", &[NON_NEGATIVE]),
        ("labels", LABELS),
        ("finalizers", FINALIZERS),
        ("managedFields", &[Each(&[Fields(MANAGER)])]),
    ]),
    ANNOTATED,
    OWNED,
];

const LABELED: Rule = Fields(&[("labels", &[Entries(&LABEL_KEY, &[Text, Check(own_label)])])]);
const ANNOTATED: Rule = Fields(&[("annotations", ANNOTATIONS)]);
const OWNED: Rule = Fields(&[("ownerReferences", &[Each(OWNER), Check(one_controller)])]);
const FINALIZED: Rule = Fields(&[("finalizers", &[Check(no_new_finalizers), All(FINALIZERS)])]);
const FINALIZERS: Rules = &[Each(&[Is(&FINALIZER), Check(finalizer)]), Check(one_policy)];

const MANAGER: &[(&str, Rules)] = &[
    ("operation", &[Required, OneOf(&["Apply", "Update"])]),
    ("fieldsType", &[OneOf(&["FieldsV1"])]),
    ("manager", &[Is(&MANAGER_NAME)]),
    ("subresource", &[Is(&Format { is_valid: |it| it.len() <= 256, rule: "it is too long" })]),
];

/// The groups with a dot in their name that Kubernetes serves itself.
#[rustfmt::skip]
const BUILT_IN_GROUPS: &[&str] = &[
    "admissionregistration", "apiextensions", "apiregistration", "authentication", "authorization",
    "certificates", "coordination", "discovery", "events", "flowcontrol.apiserver",
    "internal.apiserver", "networking", "node", "rbac.authorization", "resource", "scheduling",
    "storage", "storagemigration",
];

const NAMES: &[&str] = &["name", "generateName"];

/// What most built-in kinds ask of their metadata beyond that, by the format of their name.
pub(super) const NAMED_BY_SUBDOMAIN: Rule = Across(NAMES, |it| named(it, &DNS_SUBDOMAIN));
pub(super) const NAMED_BY_LABEL: Rule = Across(NAMES, |it| named(it, &DNS_LABEL));
pub(super) const NAMED_BY_1035_LABEL: Rule = Across(NAMES, |it| named(it, &DNS_1035_LABEL));
/// For a kind whose updates take any `generateName`.
pub(super) const NAMED_WHEN_NEW: Rule = OnCreate(&[NAMED_BY_SUBDOMAIN]);
pub(super) const FINALIZERS_HAVE_DOMAINS: Rule =
    Fields(&[("finalizers", &[Each(&[Is(&OWNED_FINALIZER)])])]);

pub(super) const LABELS: Rules = &[Entries(&LABEL_KEY, &[Is(&LABEL_VALUE)])];
pub(super) const ANNOTATIONS: Rules = &[Entries(&ANNOTATION_KEY, &[Text]), Check(annotation_bytes)];

pub(super) const LABEL_SELECTOR: Rules = &[Fields(&[
    ("matchLabels", LABELS),
    (
        "matchExpressions",
        &[Each(&[
            Fields(&[
                ("key", &[Required, Is(&LABEL_KEY)]),
                ("operator", &[Required, OneOf(&["In", "NotIn", "Exists", "DoesNotExist"])]),
                ("values", &[Each(&[Is(&LABEL_VALUE)])]),
            ]),
            Check(values_fit_operator),
        ])],
    ),
])];

const OWNER: Rules = &[
    Fields(&[
        ("apiVersion", &[Required, Is(&API_VERSION)]),
        ("kind", &[Required, Text]),
        ("name", &[Required, Text]),
        ("uid", &[Required, Text]),
        ("controller", &[Bool]),
        ("blockOwnerDeletion", &[Bool]),
    ]),
    Check(|owner| {
        let is_core = matches!(&*owner.get("apiVersion").text(), "v1" | "/v1");
        let is_event = is_core && owner.get("kind").text() == "Event";
        owner.require(!is_event, "an Event cannot be an owner");
    }),
];

const LABEL_KEY: Format = Format {
    rule: "a label's key is an optional DNS name and `/`, then 1 to 63 letters, digits, `-`, `_` or \
           `.` that start and end with a letter or digit",
    ..QUALIFIED_NAME
};

const ANNOTATION_KEY: Format = Format {
    is_valid: |key| is_label_key(&key.to_ascii_lowercase()),
    rule: "an annotation's key is an optional DNS name and `/`, then 1 to 63 letters, digits, `-`, \
           `_` or `.` that start and end with a letter or digit",
};

const FINALIZER: Format = Format {
    rule: "a finalizer is an optional DNS name and `/`, then 1 to 63 letters, digits, `-`, `_` or \
           `.` that start and end with a letter or digit",
    ..QUALIFIED_NAME
};

const OWNED_FINALIZER: Format = Format {
    is_valid: |name| {
        name.contains('/') || matches!(name, "kubernetes" | "orphan" | "foregroundDeletion")
    },
    rule: "a finalizer of this kind needs a domain, as in example.com/cleanup",
};

const NAME_PREFIX: Format =
    Format { is_valid: |text| !text.contains(['/', '%']), rule: "it cannot hold `/` or `%`" };

const MANAGER_NAME: Format = Format {
    is_valid: |text| text.len() <= 128 && !text.contains(char::is_control),
    rule: "it must be up to 128 bytes of printable text",
};

const API_VERSION: Format = Format {
    is_valid: |text| text.matches('/').count() <= 1 && !text.ends_with('/'),
    rule: "it must be a version, or a group and a version",
};

const FIXED: &str = "a plugin cannot change it";

fn is_as_requested(field: Place<'_>) -> bool {
    unchanged::holds(field, field.requested())
}

fn fixed(field: Place<'_>) {
    field.require(is_as_requested(field), FIXED);
}

fn type_name(field: Place<'_>) {
    if !is_as_requested(field) {
        field.refuse_decoding(FIXED);
    }
}

fn still_there(metadata: Place<'_>) {
    metadata.require(metadata.is_set() || metadata.requested().is_none(), "it is required");
}

/// A subresource keeps only some changes to metadata, and what it discards is not validated.
fn contents(metadata: Place<'_>) {
    let request = metadata.request();
    let [group, _, kind] = request.kind();
    let rules: Rules = match (&*kind, &*request.subresource()) {
        ("Pod", "ephemeralcontainers" | "resize") | ("Eviction", "eviction") => &[],
        // These are copied to the pod unchecked, and an invalid one would fail its every update.
        ("Binding", _) if group.is_empty() => &[LABELED, ANNOTATED],
        (_, "status") if is_custom(&group) => &[],
        ("Pod", "status") => &[LABELED, ANNOTATED, FINALIZED],
        ("Deployment", "status") => &[ANNOTATED, FINALIZED, OWNED],
        _ => &[LABELED, ANNOTATED, FINALIZED, OWNED],
    };
    rule::apply(metadata, rules);
}

/// Older API servers take nothing of a pod's metadata from a write to its ephemeral containers.
fn unless_discarded(field: Place<'_>, rules: Rules) {
    if field.minor() >= 33 || field.request().subresource() != "ephemeralcontainers" {
        rule::apply(field, rules);
    }
}

fn is_custom(group: &str) -> bool {
    let is_built_in = group.strip_suffix(".k8s.io").is_some_and(|it| BUILT_IN_GROUPS.contains(&it));
    group.contains('.') && !is_built_in
}

/// The API server overwrites it in an update, and in a new object of any kind that counts them.
fn generation(generation: Place<'_>) {
    let [group, _, kind] = generation.request().kind();
    let is_overwritten = match (&*group, &*kind) {
        ("", "Pod") => generation.minor() >= 33,
        ("", kind) => matches!(kind, "PodTemplate" | "ReplicationController" | "Event" | "Binding"),
        ("autoscaling" | "rbac.authorization.k8s.io" | "storage.k8s.io", _) => false,
        (_, kind) => kind != "ControllerRevision" || group != "apps",
    };
    if !is_overwritten {
        rule::apply(generation, &[Relaxable(&[NON_NEGATIVE])]);
    }
}

/// A Binding or an Eviction is created, but under the name that its URL has.
fn name(name: Place<'_>) {
    if name.is_update() || !name.request().subresource().is_empty() {
        fixed(name);
    }
}

/// An object may come without its namespace, and spelling that out changes nothing. The API server
/// drops that of a cluster-scoped object.
fn namespace(namespace: Place<'_>) {
    let own = namespace.request().namespace();
    let is_dropped = own.is_empty() || is_in_namespace_object(namespace);
    if namespace.requested().is_some() || namespace.text() != own && !is_dropped {
        fixed(namespace);
    }
}

fn is_in_namespace_object(place: Place<'_>) -> bool {
    let [group, _, kind] = place.request().kind();
    group.is_empty() && kind == "Namespace"
}

/// If it cannot read an entry, the API server takes the list as it was before the patch.
fn managers(list: Place<'_>) {
    let is_readable = |entry: Place<'_>| {
        matches!(&*entry.get("operation").text(), "Apply" | "Update")
            && !entry.get("apiVersion").is_blank()
            && entry.get("fieldsType").text() == "FieldsV1"
    };
    if list.items().all(is_readable) {
        rule::apply(list, &[Each(&[Fields(MANAGER)])]);
    }
}

/// The API server names a LimitRange that has none.
fn has_name(metadata: Place<'_>) {
    if metadata.request().kind() == ["", "v1", "LimitRange"] {
        return;
    }
    let is_named = NAMES.iter().any(|key| !metadata.get(key).is_blank());
    metadata.get("name").require(is_named, "a name or a generateName is required");
}

/// The API server makes a name of the first 58 bytes of a prefix and five more characters.
pub(super) fn named(metadata: Place<'_>, format: &Format) {
    let (name, prefix) = (metadata.get("name"), metadata.get("generateName"));
    name.require(name.is_blank() || (format.is_valid)(&name.text()), format.rule);
    let text = prefix.text();
    // Kubernetes checks a prefix as a name, with a letter for a last dash and what precedes it.
    let as_name = match text.strip_suffix('-').filter(|rest| !rest.is_empty()) {
        Some(rest) => format!("{}a", &rest[..rest.floor_char_boundary(rest.len() - 1)]),
        None => text.to_string(),
    };
    let generated = format!("{}bcdfg", &text[..text.floor_char_boundary(58)]);
    let is_valid =
        (format.is_valid)(&as_name) && (!name.is_blank() || (format.is_valid)(&generated));
    prefix.require(text.is_empty() || is_valid, format.rule);
}

/// The API server overwrites the label that holds a Namespace's name.
fn own_label(value: Place<'_>) {
    let is_overwritten = value.is_under(0, &["kubernetes.io/metadata.name"])
        && is_in_namespace_object(value)
        && value.run.object.find("metadata/name").is_some_and(|name| !name.is_empty());
    value.require(is_overwritten || is_label_value(&value.text()), LABEL_VALUE.rule);
}

fn annotation_bytes(annotations: Place<'_>) {
    let entries = annotations.value.into_iter().flat_map(View::entries);
    let bytes = entries.map(|(key, value)| key.len() + value.as_str().map_or(0, |text| text.len()));
    let fits = bytes.sum::<usize>() <= ANNOTATION_BYTES;
    annotations.require(fits, format_args!("annotations may total {ANNOTATION_BYTES} bytes"));
}

fn finalizer(finalizer: Place<'_>) {
    finalizer.require(!finalizer.is_blank(), FINALIZER.rule);
}

fn no_new_finalizers(list: Place<'_>) {
    let request = list.request();
    let [new, old] = [request.object(), request.old_object()].map(|object| object?.get("metadata"));
    let is_marked =
        |metadata: Node<'_>| metadata.get("deletionTimestamp").is_some_and(|at| !at.is_null());
    if new.into_iter().chain(old).any(is_marked) {
        // Not the stored object's: putting back a finalizer that is being removed strands the object.
        let had = new.map(finalizers).unwrap_or_default();
        for finalizer in list.items() {
            let is_old = had.contains(&finalizer.text());
            finalizer.require(is_old, "an object that is being deleted takes no new finalizer");
        }
    }
}

fn one_policy(list: Place<'_>) {
    let has = |name| list.items().any(|finalizer| finalizer.text() == name);
    list.require(
        !(has("orphan") && has("foregroundDeletion")),
        "it cannot have both orphan and foregroundDeletion",
    );
}

/// The API server drops an owner that is listed twice before it counts.
fn one_controller(owners: Place<'_>) {
    let mut controllers =
        owners.items().filter(|owner| owner.get("controller").bool() == Some(true));
    const KEYS: [&str; 5] = ["uid", "name", "kind", "apiVersion", "blockOwnerDeletion"];
    let Some(first) = controllers.next() else { return };
    let first = KEYS.map(|key| (first.get(key).text(), first.get(key).bool()));
    for other in controllers {
        let is_repeat = KEYS.map(|key| (other.get(key).text(), other.get(key).bool())) == first;
        other.require(is_repeat, "only one owner can be the controller");
    }
}

pub(super) fn values_fit_operator(requirement: Place<'_>) {
    let rules: Rules = match &*requirement.get("operator").text() {
        "In" | "NotIn" => &[Required],
        "Exists" | "DoesNotExist" => &[Forbidden("this operator takes no values")],
        _ => &[],
    };
    rule::apply(requirement.get("values"), rules);
}
