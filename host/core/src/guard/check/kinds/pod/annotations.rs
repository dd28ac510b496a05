//! The annotations that mean something on a pod. The rules are for a Pod or a template as a whole.

use std::cell::LazyCell;

use super::{
    security::is_app_armor_name,
    visit::{containers, in_pod},
};
use crate::{
    guard::{
        check::{
            formats::RELATIVE_PATH,
            place::Place,
            rule::{Rule, Rule::*},
        },
        tree::{Keyed, Set},
    },
    json::{Document, Kind},
};

pub const MIRROR: &str = "kubernetes.io/config.mirror";
const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";
const TOLERATIONS: &str = "scheduler.alpha.kubernetes.io/tolerations";
const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";

/// A container's name follows these.
const SECCOMP: &str = "container.seccomp.security.alpha.kubernetes.io/";
pub const APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";

pub const FIT_SPEC: Rule = Across(&["annotations", "name", "nodeName"], |pod| {
    fit(pod.find("metadata/annotations"), pod.get("spec"))
});

pub const MATCH_PROFILES: Rule =
    Across(&["annotations", "name", "seccompProfile", "appArmorProfile"], match_profiles);

pub fn fit(annotations: Place<'_>, spec: Place<'_>) {
    let names = LazyCell::new(|| Set::from_iter(containers(spec).map(|it| it.get("name").text())));
    for (key, value) in annotations.entries() {
        match &*key {
            MIRROR => mirror(value, spec),
            DELETION_COST => deletion_cost(value),
            TOLERATIONS => tolerations(value),
            key if key == POD_SECCOMP || key.starts_with(SECCOMP) => seccomp(value),
            key => {
                let Some(container) = key.strip_prefix(APP_ARMOR) else { continue };
                value.require(names.contains(container), "no container has the name in this key");
                let text = value.text();
                let is_valid = matches!(&*text, "" | "runtime/default" | "unconfined");
                value.require(is_valid || text.starts_with("localhost/"), PROFILES);
            }
        }
    }
}

const PROFILES: &str = "it must be runtime/default, unconfined, or localhost/ and a profile";

fn mirror(annotation: Place<'_>, spec: Place<'_>) {
    annotation.require(!spec.get("nodeName").is_blank(), "a mirror pod needs a nodeName");
    let has_claims = spec.minor() >= 34 && in_pod(spec) && !spec.get("resourceClaims").is_blank();
    annotation.require(!has_claims, "a mirror pod cannot have resourceClaims");
}

fn deletion_cost(cost: Place<'_>) {
    let text = cost.text();
    let is_valid = text == "0" || !text.starts_with(['+', '0']) && text.parse::<i32>().is_ok();
    cost.require(is_valid, "it must be a 32-bit integer, with no `+` or leading zero");
}

fn tolerations(annotation: Place<'_>) {
    let is_list = || {
        Document::parse(annotation.text().into_owned())
            .is_ok_and(|json| matches!(json.root().kind(), Kind::List | Kind::Null))
    };
    annotation.require(annotation.is_blank() || is_list(), "it must be a JSON list of tolerations");
}

fn seccomp(annotation: Place<'_>) {
    let text = annotation.text();
    let is_valid = match text.strip_prefix("localhost/") {
        Some(path) => (RELATIVE_PATH.is_valid)(path),
        None => matches!(&*text, "runtime/default" | "docker/default" | "unconfined"),
    };
    annotation.require(is_valid, PROFILES);
}

fn match_profiles(pod: Place<'_>) {
    let entries = pod.find("metadata/annotations").entries();
    let annotations = Keyed::from_iter(entries.filter(|(key, _)| key.contains(".security.")));
    if annotations.is_empty() {
        return;
    }
    let spec = pod.get("spec");
    if let Some(annotation) = annotations.get(POD_SECCOMP) {
        same_profile(*annotation, spelled(spec.find("securityContext/seccompProfile")).as_ref());
    }
    let (is_pod, of_pod) = (in_pod(pod), spelled(spec.find("securityContext/appArmorProfile")));
    let is_windows = spec.find("os/name").text() == "windows";
    // One long annotation must not be read again for each of many containers of one name.
    let mut seen = Set::default();
    for container in containers(spec).filter(|it| seen.insert(it.get("name").text())) {
        let name = container.get("name").text();
        let annotation = |prefix| annotations.get(&*format!("{prefix}{name}")).copied();
        if let Some(annotation) = annotation(SECCOMP) {
            same_profile(
                annotation,
                spelled(container.find("securityContext/seccompProfile")).as_ref(),
            );
        }
        if let Some(annotation) = annotation(APP_ARMOR).filter(|_| !is_windows) {
            // A Pod's container that has no profile gets the annotation's, if that is a valid one.
            let text = annotation.text();
            let is_copied = is_pod
                && text.strip_prefix("localhost/").map_or(!text.is_empty(), is_app_armor_name);
            let own = spelled(container.find("securityContext/appArmorProfile"));
            same_profile(annotation, own.as_ref().or(of_pod.as_ref().filter(|_| !is_copied)));
        }
    }
}

/// A profile field as an annotation would spell it.
fn spelled(profile: Place<'_>) -> Option<String> {
    match &*profile.get("type").text() {
        "RuntimeDefault" => Some("runtime/default".into()),
        "Unconfined" => Some("unconfined".into()),
        "Localhost" => Some(format!("localhost/{}", profile.get("localhostProfile").text())),
        _ => None,
    }
}

fn same_profile(annotation: Place<'_>, field: Option<&String>) {
    let text = annotation.text();
    let text = if text == "docker/default" { "runtime/default" } else { &text };
    let is_same = field.is_none_or(|field| field == text);
    annotation.require(is_same, "it must name the profile that the security context does");
}
