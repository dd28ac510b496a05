//! What an UPDATE may change in a pod.

use std::borrow::Cow;

use super::{annotations, ephemeral};
use crate::{
    guard::{
        check::{
            formats::{DNS_SUBDOMAIN, IP, QUALIFIED_NAME},
            metadata::FINALIZERS_HAVE_DOMAINS,
            place::Place,
            rule::{Rule, Rule::*, Rules},
            unchanged::{self, FROZEN, Old},
        },
        tree::{Keyed, Set},
        view::View,
    },
    json::Node,
};

pub const POD: Rules =
    &[OnUpdate(&[Fields(&[("spec", &[Check(spec)]), ("metadata", &[FROZEN_ANNOTATIONS])])])];

/// The API server discards changes to the rest of the pod.
pub const EPHEMERAL_CONTAINERS: Rules = &[Fields(&[(
    "spec",
    &[Fields(&[("ephemeralContainers", &[All(ephemeral::CONTAINERS), Check(stored_stay)])])],
)])];

/// The API server discards changes to the spec, but not to the metadata.
pub const STATUS: Rules =
    &[Fields(&[("metadata", STATUS_METADATA), ("status", &[Fields(STATUS_FIELDS)])])];

const STATUS_METADATA: Rules = &[
    FINALIZERS_HAVE_DOMAINS,
    FROZEN_ANNOTATIONS,
    Fields(&[("annotations", &[Check(fit_stored_spec)])]),
];

const STATUS_FIELDS: &[(&str, Rules)] = &[
    ("conditions", &[Each(&[Fields(&[("type", &[Required, Is(&QUALIFIED_NAME)])])])]),
    ("nominatedNodeName", &[Is(&DNS_SUBDOMAIN)]),
    ("podIP", &[Is(&IP)]),
];

const FROZEN_ANNOTATIONS: Rule = Fields(&[("annotations", &[Check(frozen_annotations)])]);

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

fn frozen_annotations(map: Place<'_>) {
    unchanged::fields(map, map.stored(), |key, value, old| {
        if key == annotations::MIRROR || key.starts_with(annotations::APP_ARMOR) {
            unchanged::check(value, old);
        }
    });
}

fn fit_stored_spec(map: Place<'_>) {
    let mut spec = Place::root(map.run).get("spec");
    spec.value = spec.stored().map(View::Given);
    annotations::fit(map, spec);
}

fn items(list: Old<'_>) -> impl Iterator<Item = Node<'_>> {
    list.into_iter().flat_map(Node::items)
}

fn at<'a>(map: Old<'a>, key: &str) -> Old<'a> {
    map?.get(key)?.non_null()
}

fn spec(spec: Place<'_>) {
    let stored = spec.stored();
    // While a pod waits at a scheduling gate, the nodes that it may go to can be narrowed.
    let is_gated = || items(at(stored, "schedulingGates")).next().is_some();
    unchanged::fields(spec, stored, |key, field, old| {
        let old_seconds = || old.and_then(Node::as_i64);
        match key {
            "containers" | "initContainers" => unchanged::items(field, old, all_but_image),
            "activeDeadlineSeconds" => field.require(
                old_seconds().is_none_or(|old| field.int().is_some_and(|new| new <= old)),
                "once it is set, it can only be lowered",
            ),
            "terminationGracePeriodSeconds"
                if field.int() == Some(1) && old_seconds().is_some_and(|old| old < 0) => {}
            // Built-in admission puts these back.
            "priority" | "preemptionPolicy" if !field.is_set() => {}
            "tolerations" => tolerations(field, old),
            "schedulingGates" => gates(field, old),
            "nodeSelector" if is_gated() => unchanged::fields(field, old, |_, value, old| {
                old.into_iter().for_each(|old| unchanged::check(value, Some(old)))
            }),
            "affinity" if is_gated() => gated_affinity(field, old),
            _ => unchanged::check(field, old),
        }
    });
}

fn all_but_image<'a>(container: Place<'a>, old: Old<'a>) {
    unchanged::fields(container, old, |key, field, old| {
        if key != "image" {
            unchanged::check(field, old);
        }
    });
}

/// Each stored toleration must stay, though its `tolerationSeconds` may change.
fn tolerations(list: Place<'_>, old: Old<'_>) {
    fn terms(item: View<'_>) -> [Cow<'_, str>; 4] {
        ["key", "operator", "value", "effect"].map(|key| item.text(key).unwrap_or_default())
    }
    let mut now = Set::from_iter(list.value.into_iter().flat_map(View::items).map(terms));
    // Built-in admission adds these to a pod that says nothing of their taints.
    for taint in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
        let covers = |[key, _, _, effect]: &[Cow<'_, str>; 4]| {
            (key.is_empty() || key == taint) && matches!(&**effect, "" | "NoExecute")
        };
        if !now.iter().any(covers) {
            now.insert([taint, "Exists", "", "NoExecute"].map(Cow::Borrowed));
        }
    }
    let all_stay = items(old).all(|stored| now.contains(&terms(View::Given(stored))));
    list.require(all_stay, "a stored toleration can change only its tolerationSeconds");
}

fn gates(list: Place<'_>, old: Old<'_>) {
    let stored = Set::from_iter(items(old).filter_map(|gate| gate.text("name")));
    for gate in list.items() {
        let is_stored = stored.contains(&gate.get("name").text());
        gate.require(is_stored, "a scheduling gate cannot be added to a stored pod");
    }
}

fn gated_affinity<'a>(affinity: Place<'a>, old: Old<'a>) {
    let (nodes, old_nodes) = (affinity.get("nodeAffinity"), at(old, "nodeAffinity"));
    if unchanged::holds(nodes, old_nodes) {
        return unchanged::check(affinity, old);
    }
    unchanged::fields(affinity, old, |key, field, old| {
        if key != "nodeAffinity" {
            unchanged::check(field, old);
        }
    });
    // Required terms can be set freely if there were none.
    let old_terms = at(at(old_nodes, REQUIRED), "nodeSelectorTerms");
    if items(old_terms).next().is_some() {
        unchanged::items(nodes.get(REQUIRED).get("nodeSelectorTerms"), old_terms, narrowed);
    }
}

/// A term can gain requirements at its end, unless it had none and so matched no node.
fn narrowed<'a>(term: Place<'a>, old: Old<'a>) {
    const LISTS: [&str; 2] = ["matchExpressions", "matchFields"];
    if LISTS.iter().all(|key| items(at(old, key)).next().is_none()) {
        return unchanged::check(term, old);
    }
    for key in LISTS {
        let (list, mut stored) = (term.get(key), items(at(old, key)));
        list.items().zip(&mut stored).for_each(|(item, old)| unchanged::check(item, Some(old)));
        list.require(stored.next().is_none(), FROZEN);
    }
}

/// The stored ephemeral containers are frozen, wherever they now stand.
fn stored_stay(list: Place<'_>) {
    let stored = items(list.stored()).filter_map(|old| Some((old.text("name")?, old)));
    let mut stored = Keyed::from_iter(stored);
    for container in list.items() {
        if let Some(old) = stored.swap_remove(&container.get("name").text()) {
            unchanged::check(container, Some(old));
        }
    }
    list.require(stored.is_empty(), FROZEN);
}
