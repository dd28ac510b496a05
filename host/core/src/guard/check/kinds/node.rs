//! Nodes.

use std::borrow::Cow;

use crate::{
    guard::{
        check::{
            formats::{self, CIDR, Format, LABEL_VALUE, QUALIFIED_NAME},
            metadata::{FINALIZERS_HAVE_DOMAINS, NAMED_BY_SUBDOMAIN},
            place::Place,
            rule::{self, Rule::*, Rules},
            unchanged::FROZEN,
        },
        tree::Set,
    },
    json::{Document, Kind, Node},
    names::{is_label_key, is_label_value},
};

/// On UPDATE the API server keeps the stored status.
pub const NODE: Rules = &[Fields(&[
    ("metadata", METADATA),
    ("spec", &[Fields(SPEC), Check(assigned_once)]),
    ("status", &[OnCreate(&[Fields(STATUS)])]),
])];

pub const NODE_STATUS: Rules = &[Fields(&[
    ("metadata", METADATA),
    ("status", &[Fields(STATUS), Fields(&[("addresses", &[Check(distinct_addresses)])])]),
])];

const METADATA: Rules = &[
    NAMED_BY_SUBDOMAIN,
    FINALIZERS_HAVE_DOMAINS,
    Fields(&[("annotations", &[Fields(ANNOTATIONS)])]),
];

const ANNOTATIONS: &[(&str, Rules)] = &[
    ("scheduler.alpha.kubernetes.io/taints", &[Is(&JSON_TAINTS)]),
    ("scheduler.alpha.kubernetes.io/preferAvoidPods", &[Is(&JSON_AVOIDED_PODS)]),
];

/// The API server drops `configSource`.
const SPEC: &[(&str, Rules)] = &[
    ("podCIDR", &[Text]),
    ("podCIDRs", &[Each(&[Text])]),
    ("providerID", &[Text]),
    ("externalID", &[Text]),
    ("unschedulable", &[Bool]),
    ("taints", &[Each(&[Fields(TAINT)]), Check(distinct_taints)]),
];

const TAINT: &[(&str, Rules)] = &[
    ("key", &[Required, Is(&QUALIFIED_NAME)]),
    ("value", &[Is(&LABEL_VALUE)]),
    ("effect", &[Required, OneOf(EFFECTS)]),
    ("timeAdded", &[Text]),
];

const EFFECTS: &[&str] = &["NoSchedule", "PreferNoSchedule", "NoExecute"];

const STATUS: &[(&str, Rules)] = &[
    ("capacity", &[Check(amounts)]),
    ("allocatable", &[Check(amounts)]),
    ("addresses", &[Each(&[Fields(&[("type", &[Text]), ("address", &[Text])])])]),
    ("nodeInfo", &[Since(33, &[Fields(&[("swap", SWAP)])])]),
];

const SWAP: Rules = &[Fields(&[("capacity", &[Range(1, i64::MAX)])])];

/// Resources that are counted, as every extended resource is too.
#[rustfmt::skip]
const COUNTED: &[&str] = &[
    "configmaps", "persistentvolumeclaims", "pods", "replicationcontrollers", "resourcequotas",
    "secrets", "services", "services.loadbalancers", "services.nodeports",
];

const JSON_TAINTS: Format = Format {
    is_valid: |text| Document::parse(text).is_ok_and(|json| are_taints(json.root())),
    rule: "it must be a JSON list of valid taints",
};

const JSON_AVOIDED_PODS: Format = Format {
    is_valid: |text| Document::parse(text).is_ok_and(|json| are_avoided_pods(json.root())),
    rule: "it must be a JSON object in which each of preferAvoidPods names a controller",
};

/// In an annotation's JSON, the case of a key does not matter.
fn field<'a>(map: Node<'a>, name: &str) -> Option<Node<'a>> {
    map.entries().filter(|(key, _)| key.eq_ignore_ascii_case(name)).last()?.1.non_null()
}

fn are_taints(list: Node<'_>) -> bool {
    let mut seen = Set::default();
    let is_taint = |taint| {
        let [key, value, effect] = ["key", "value", "effect"]
            .map(|name| field(taint, name).and_then(Node::as_str).unwrap_or_default());
        let is_valid = is_label_key(&key) && is_label_value(&value) && EFFECTS.contains(&&*effect);
        is_valid && seen.insert((key, effect))
    };
    matches!(list.kind(), Kind::List | Kind::Null) && list.items().all(is_taint)
}

fn are_avoided_pods(map: Node<'_>) -> bool {
    let names_controller = |entry| {
        let flag =
            ["podSignature", "podController", "controller"].into_iter().try_fold(entry, field);
        flag.and_then(Node::as_bool) == Some(true)
    };
    let mut entries = field(map, "preferAvoidPods").into_iter().flat_map(Node::items);
    matches!(map.kind(), Kind::Map | Kind::Null) && entries.all(names_controller)
}

fn distinct_taints(taints: Place<'_>) {
    distinct(taints, ["key", "effect"]);
}

fn distinct_addresses(addresses: Place<'_>) {
    distinct(addresses, ["address", "type"]);
}

fn distinct(list: Place<'_>, keys @ [one, other]: [&'static str; 2]) {
    let mut seen = Set::default();
    for item in list.items() {
        let is_new = seen.insert(keys.map(|key| item.get(key).text()));
        item.require(is_new, format_args!("another item has this {one} and {other}"));
    }
}

/// `podCIDR` overrides a `podCIDRs` that does not start with it.
fn pod_ranges(spec: Place<'_>) -> (Place<'_>, Vec<Cow<'_, str>>) {
    let (one, list) = (spec.get("podCIDR"), spec.get("podCIDRs"));
    let ranges = Vec::from_iter(list.items().map(Place::text));
    if one.is_blank() || ranges.first() == Some(&one.text()) {
        (list, ranges)
    } else {
        (one, vec![one.text()])
    }
}

fn assigned_once(spec: Place<'_>) {
    let stored = spec.as_stored();
    let ((field, ranges), (_, old)) = (pod_ranges(spec), pod_ranges(stored));
    field.require(old.is_empty() || ranges == old, FROZEN);
    let mut families = Set::default();
    for range in ranges {
        let Some((address, _)) = formats::cidr(&range) else { return field.refuse(CIDR.rule) };
        field
            .require(families.insert(address.is_ipv4()), "it can have one range of each IP family");
    }

    rule::apply(spec.get("externalID"), &[Frozen]);
    if !stored.get("providerID").is_blank() {
        rule::apply(spec.get("providerID"), &[Frozen]);
    }
}

fn amounts(resources: Place<'_>) {
    resources.each_changed_entry(|name, amount| {
        rule::apply(amount, &[Amount]);
        let is_extended = name.contains('/')
            && !name.contains("kubernetes.io/")
            && !name.starts_with("requests.")
            && is_label_key(&format!("requests.{name}"));
        let is_whole = amount.quantity().is_none_or(|it| it.millis() % 1000 == 0);
        amount.require(
            is_whole || !(is_extended || COUNTED.contains(&name)),
            "it must be a whole number",
        );
    });
}
