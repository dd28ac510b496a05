//! What an UPDATE may not change in a Pod or a Job, as of Kubernetes 1.34.

use super::{
    place::{Checked, Place, Via},
    unchanged,
    unchanged::FROZEN,
};
use crate::{
    guard::{
        pair::Fingerprints,
        tree::{Keyed, Set},
        view::View,
    },
    json::Node,
};

type Old<'a> = Option<Node<'a>>;

const FREE: Option<Checked> = Some(Ok(()));

pub(super) fn check(
    object: Place<'_>,
    old: Node<'_>,
    group: &str,
    kind: &str,
    subresource: &str,
) -> Checked {
    let (spec, old_spec) = (object.get("spec"), old.get("spec"));
    match (group, kind, subresource) {
        ("", "Pod", "") => {
            pod_annotations(
                object.get("metadata").get("annotations"),
                old.pointer("/metadata/annotations"),
            )?;
            pod(spec, old_spec)
        }
        // On these two the API server discards changes to the rest of the pod.
        ("", "Pod", "ephemeralcontainers") => {
            only(spec, old_spec, &["ephemeralContainers"], ephemeral)
        }
        ("", "Pod", "resize") => only(spec, old_spec, &["containers", "initContainers"], resized),
        ("batch", "Job", "") => job(spec, old),
        ("apps", "Deployment" | "ReplicaSet" | "DaemonSet" | "StatefulSet", "") => {
            only(spec, old_spec, &["selector"], unchanged::check)
        }
        _ => Ok(()),
    }
}

/// Judges the changes to `keys` of a map with `check`, and frees the rest.
fn only(
    map: Place<'_>,
    old: Old<'_>,
    keys: &[&str],
    check: fn(Place<'_>, Old<'_>) -> Checked,
) -> Checked {
    if !map.is_changed() {
        return Ok(());
    }
    unchanged::fields(map, old, &|key, field, old| {
        if keys.contains(&key) { Some(check(field, old)) } else { FREE }
    })
}

fn items<'a>(list: Old<'a>) -> impl Iterator<Item = Node<'a>> {
    list.into_iter().flat_map(Node::items)
}

fn at<'a>(node: Old<'a>, pointer: &str) -> Old<'a> {
    node?.pointer(pointer)?.non_null()
}

fn each_item(
    list: Place<'_>,
    old: Old<'_>,
    check: &dyn Fn(Place<'_>, Old<'_>) -> Checked,
) -> Checked {
    old.map_or_else(|| unchanged::check(list, None), |old| unchanged::items(list, old, check))
}

fn pod_annotations(annotations: Place<'_>, old: Old<'_>) -> Checked {
    if !annotations.is_changed() {
        return Ok(());
    }
    unchanged::fields(annotations, old, &|key, _, _| {
        let frozen = key == "kubernetes.io/config.mirror"
            || key.starts_with("container.apparmor.security.beta.kubernetes.io/");
        if frozen { None } else { FREE }
    })
}

fn pod(spec: Place<'_>, old: Old<'_>) -> Checked {
    // While a pod waits at a scheduling gate, the nodes that it may go to can be narrowed.
    let gated = items(at(old, "/schedulingGates")).next().is_some();
    unchanged::apart_from(spec, old, &|key, field, old| {
        let seconds = || field.value?.node()?.as_i64();
        let old_seconds = old.and_then(Node::as_i64);
        Some(match key {
            "containers" | "initContainers" => each_item(field, old, &|container, old| {
                unchanged::apart_from(container, old, &|key, _, _| FREE.filter(|_| key == "image"))
            }),
            "activeDeadlineSeconds" => field.require(
                old_seconds.is_none_or(|old| seconds().is_some_and(|new| new <= old)),
                "once it is set, it can only be lowered",
            ),
            "terminationGracePeriodSeconds" if old_seconds? < 0 && seconds()? == 1 => Ok(()),
            "tolerations" => tolerations(field, old),
            "schedulingGates" => gates(field, old),
            "nodeSelector" if gated => {
                unchanged::fields(field, old, &|_, _, old| FREE.filter(|_| old.is_none()))
            }
            "affinity" if gated => unchanged::fields(field, old, &|key, affinity, old| {
                (key == "nodeAffinity").then(|| narrowed(affinity, old))
            }),
            _ => return None,
        })
    })
}

/// Each stored toleration must stay, though its `tolerationSeconds` may change.
fn tolerations(list: Place<'_>, old: Old<'_>) -> Checked {
    fn terms(item: View<'_>) -> [String; 4] {
        ["key", "operator", "value", "effect"].map(|key| item.text(key).unwrap_or_default().into())
    }
    let all =
        |list: Option<View<'_>>| Set::from_iter(list.into_iter().flat_map(View::items).map(terms));
    let (now, given) = (all(list.value), all(list.before.map(View::Given)));
    let mut stored = items(old).map(View::Given).map(terms);
    let lost = stored.any(|terms| given.contains(&terms) && !now.contains(&terms));
    list.require(!lost, "a stored toleration can change only its tolerationSeconds")
}

fn gates(list: Place<'_>, old: Old<'_>) -> Checked {
    let stored: Set<_> = items(old).filter_map(|gate| gate.text("name")).collect();
    list.items().filter(Place::is_changed).try_for_each(|gate| {
        let known = gate.get("name").text().is_some_and(|name| stored.contains(&*name));
        gate.require(known, "a scheduling gate cannot be added to a stored pod")
    })
}

/// Required terms can be set if there were none; otherwise each can gain requirements at its end.
fn narrowed(affinity: Place<'_>, old: Old<'_>) -> Checked {
    let required = affinity.get("requiredDuringSchedulingIgnoredDuringExecution");
    let old = at(old, "/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms");
    let terms = required.get("nodeSelectorTerms");
    if items(old).next().is_none() || !terms.is_changed() {
        return Ok(());
    }
    each_item(terms, old, &|term, old| {
        unchanged::apart_from(term, old, &|_, list, old| {
            let mut fingerprints = Fingerprints::default();
            let mut now = list.value.into_iter().flat_map(View::items);
            let mut kept =
                |old| now.next().is_some_and(|new| fingerprints.of(new) == fingerprints.of(old));
            Some(list.require(items(old).map(View::Given).all(&mut kept), FROZEN))
        })
    })
}

/// Those already stored are frozen, wherever they now stand.
fn ephemeral(list: Place<'_>, old: Old<'_>) -> Checked {
    let mut stored: Keyed<'_, _> =
        items(old).filter_map(|old| Some((old.text("name")?, old))).collect();
    for container in list.items() {
        let name = container.get("name").text().unwrap_or_default();
        if let Some(old) = stored.swap_remove(&*name) {
            unchanged::check(container, Some(old))?;
        }
    }
    let mut given = items(list.before).filter_map(|container| container.text("name"));
    list.require(!given.any(|name| stored.contains_key(&*name)), FROZEN)
}

/// The containers stay, and only the CPU and memory of those that keep running can change.
fn resized(list: Place<'_>, old: Old<'_>) -> Checked {
    let are_init = matches!(list.from, Some((_, Via::Key("initContainers"))));
    each_item(list, old, &|container, old| {
        let runs = !are_init
            || at(old, "/restartPolicy").and_then(Node::as_str).as_deref() == Some("Always");
        unchanged::apart_from(container, old, &|key, field, old| match key {
            "resources" if runs => {
                Some(only(field, old, &["limits", "requests"], |amounts, old| {
                    unchanged::fields(amounts, old, &|key, amount, _| {
                        FREE.filter(|_| matches!(key, "cpu" | "memory") && amount.value.is_some())
                    })
                }))
            }
            "name" | "resources" => None,
            _ => FREE,
        })
    })
}

fn job(spec: Place<'_>, old: Node<'_>) -> Checked {
    let waiting = at(Some(old), "/spec/suspend").and_then(Node::as_bool) == Some(true)
        && at(Some(old), "/status/startTime").is_none();
    let indexed =
        at(Some(old), "/spec/completionMode").and_then(Node::as_str).as_deref() == Some("Indexed");
    unchanged::apart_from(spec, old.get("spec"), &|key, field, old| match key {
        "template" if waiting => Some(waiting_template(field, old)),
        "completions" if indexed => FREE,
        "template"
        | "selector"
        | "completions"
        | "completionMode"
        | "podFailurePolicy"
        | "backoffLimitPerIndex"
        | "managedBy"
        | "successPolicy" => None,
        _ => FREE,
    })
}

/// A suspended Job that never started can still be told where to run.
fn waiting_template(template: Place<'_>, old: Old<'_>) -> Checked {
    unchanged::apart_from(template, old, &|part, field, old| {
        Some(unchanged::fields(field, old, &|key, field, old| match (part, key) {
            ("metadata", "labels" | "annotations")
            | ("spec", "nodeSelector" | "tolerations" | "schedulingGates") => FREE,
            ("spec", "affinity") => Some(unchanged::fields(field, old, &|key, _, _| {
                FREE.filter(|_| key == "nodeAffinity")
            })),
            _ => None,
        }))
    })
}
