//! The fields of a pod spec whose defaults the API server takes from other fields.

use std::borrow::Cow;

use crate::{
    guard::{
        check::{place::Place, quantity::Quantity},
        tree::Map,
        view::View,
    },
    json::Node,
};

type Side<'a> = Option<View<'a>>;

/// Whether `key` is such a field of `map`, and comes out the same in the new and the stored one.
pub fn agree<'a>(map: Place<'a>, key: &str, sides: [Side<'a>; 2]) -> bool {
    fn same<'a, T: PartialEq>([new, old]: [Side<'a>; 2], of: impl Fn(Side<'a>) -> T) -> bool {
        of(new) == of(old)
    }
    let is_pod = || map.request().kind()[2] == "Pod";
    match key {
        "imagePullPolicy" => same(sides, |it| text(it, key).unwrap_or(pull_policy(it, "image"))),
        "pullPolicy" => same(sides, |it| text(it, key).unwrap_or(pull_policy(it, "reference"))),
        "serviceAccount" | "serviceAccountName" => {
            same(sides, |it| text(it, "serviceAccountName").or(text(it, "serviceAccount")))
        }
        "emptyDir" => sides.into_iter().all(is_plain_empty_dir),
        "enableServiceLinks" if is_pod() => {
            same(sides, |it| node(it, key).map_or("true", Node::raw))
        }
        "hostPort" if is_pod() && is_on_host_network(map) => same(sides, |it| {
            let port = node(it, key).filter(|port| port.raw() != "0");
            port.or(node(it, "containerPort")).map(Node::raw)
        }),
        "requests" if is_pod() && !map.is_under(2, &["volumeClaimTemplate"]) => {
            same(sides, requests)
        }
        // A claim template is always a PersistentVolumeClaim, whatever it says.
        "apiVersion" | "kind" => map.is_under(1, &["volumeClaimTemplates"]),
        _ => false,
    }
}

fn node<'a>(map: Side<'a>, key: &str) -> Option<Node<'a>> {
    map?.get(key)?.node()
}

fn text<'a>(map: Side<'a>, key: &str) -> Option<Cow<'a, str>> {
    map?.text(key).filter(|text| !text.is_empty())
}

/// An image that does not parse has no tag, and so is not the latest.
fn pull_policy(map: Side<'_>, key: &str) -> Cow<'static, str> {
    let image = text(map, key).unwrap_or_default();
    let (name, digest) = image.split_once('@').unwrap_or((&image, ""));
    let last = name.rsplit('/').next().unwrap_or_default();
    let (repository, is_latest) =
        last.split_once(':').map_or((last, digest.is_empty()), |(it, tag)| (it, tag == "latest"));
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "._-".contains(c);
    let parses = !repository.is_empty() && repository.chars().all(allowed);
    if is_latest && parses { "Always" } else { "IfNotPresent" }.into()
}

/// A volume with no source is given an `emptyDir`.
fn is_plain_empty_dir(volume: Side<'_>) -> bool {
    volume.into_iter().flat_map(View::entries).all(|(key, value)| match &*key {
        "name" => true,
        "emptyDir" => value.entries().all(|(_, setting)| setting.is_empty()),
        _ => value.is_null(),
    })
}

fn is_on_host_network(place: Place<'_>) -> bool {
    let flag = place.request().old_object().and_then(|pod| pod.pointer("/spec/hostNetwork"));
    flag.and_then(Node::as_bool) == Some(true)
}

/// A limit stands in for a request that is left out.
fn requests(resources: Side<'_>) -> Map<Cow<'_, str>, Option<Quantity>> {
    let maps = ["limits", "requests"].into_iter().filter_map(|key| resources?.get(key));
    let amounts = maps.flat_map(View::entries);
    amounts.map(|(name, amount)| (name, amount.node().and_then(Quantity::of))).collect()
}
