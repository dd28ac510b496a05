//! Pods, and the pod templates of the built-in workloads.

use super::{
    metadata,
    place::{Checked, Place},
    quantity::Quantity,
};
use crate::guard::{tree::Keyed, view::View};

pub(super) fn check(object: Place<'_>, group: &str, kind: &str) -> Checked {
    let spec = object.get("spec");
    let none = Place { value: None, before: None, from: None };
    match (group, kind) {
        ("", "Pod") => pod_spec(spec, none),
        ("", "PodTemplate") => template(object.get("template"), none),
        ("", "ReplicationController")
        | ("apps", "Deployment" | "ReplicaSet" | "DaemonSet")
        | ("batch", "Job") => template(spec.get("template"), none),
        ("apps", "StatefulSet") => template(spec.get("template"), spec.get("volumeClaimTemplates")),
        ("batch", "CronJob") => template(spec.get("jobTemplate").get("spec").get("template"), none),
        _ => Ok(()),
    }
}

fn template(template: Place<'_>, claims: Place<'_>) -> Checked {
    metadata::labels_and_annotations(template.get("metadata"))?;
    pod_spec(template.get("spec"), claims)
}

/// `claims` are a StatefulSet's claim templates, each of which becomes a volume.
fn pod_spec(spec: Place<'_>, claims: Place<'_>) -> Checked {
    if !spec.is_changed() && !claims.is_changed() {
        return Ok(());
    }
    metadata::labels(spec.get("nodeSelector"))?;
    resources(spec.get("resources"))?;
    spec.get("overhead").each_changed(|_, amount| quantity(amount))?;

    let volumes = spec.get("volumes");
    distinct(&[volumes], "name", "another volume has this name")?;
    for volume in volumes.items().filter(Place::is_changed) {
        quantity(volume.get("emptyDir").get("sizeLimit"))?;
    }

    let lists = ["containers", "initContainers", "ephemeralContainers"].map(|key| spec.get(key));
    distinct(&lists, "name", "another container has this name")?;
    let mut check_mounts = volumes.is_changed() || claims.is_changed();
    for container in lists.iter().flat_map(Place::items).filter(Place::is_changed) {
        resources(container.get("resources"))?;
        let mounts = container.get("volumeMounts");
        distinct(&[mounts], "mountPath", "another mount has this path")?;
        check_mounts |= mounts.is_changed() || container.get("volumeDevices").is_changed();
    }
    if check_mounts { mounts_have_volumes(&lists, volumes, claims) } else { Ok(()) }
}

/// How often each text stands at `field` in the items of `lists`.
fn tally<'a>(lists: impl IntoIterator<Item = Option<View<'a>>>, field: &str) -> Keyed<'a, usize> {
    let mut counts = Keyed::default();
    let items = lists.into_iter().flatten().flat_map(View::items);
    for name in items.map(|item| item.find(field).and_then(View::as_str).unwrap_or_default()) {
        *counts.entry(name).or_default() += 1;
    }
    counts
}

fn distinct(lists: &[Place<'_>], field: &str, rule: &str) -> Checked {
    let mut counts = None;
    let items = lists.iter().filter(|list| list.is_changed()).flat_map(Place::items);
    for item in items.filter(Place::is_changed) {
        item.require(!item.value.is_some_and(View::is_null), "it cannot be null")?;
        let name = item.get(field);
        if item.before.is_some() && !name.is_changed() {
            continue;
        }
        let text = name.text().unwrap_or_default();
        let (now, before) = counts.get_or_insert_with(|| {
            let before = lists.iter().map(|list| list.before.map(View::Given));
            (tally(lists.iter().map(|list| list.value), field), tally(before, field))
        });
        let count = |counts: &Keyed<'_, usize>| counts.get(&*text).copied().unwrap_or(0);
        name.require(count(now) <= count(before).max(1), rule)?;
    }
    Ok(())
}

fn mounts_have_volumes(lists: &[Place<'_>], volumes: Place<'_>, claims: Place<'_>) -> Checked {
    let names = |volumes, claims| {
        let mut names = tally([volumes], "name");
        names.extend(tally([claims], "metadata/name"));
        names
    };
    let now = names(volumes.value, claims.value);
    let before = names(volumes.before.map(View::Given), claims.before.map(View::Given));
    for container in lists.iter().flat_map(Place::items) {
        let uses = ["volumeMounts", "volumeDevices"].map(|key| container.get(key));
        for mount in uses.iter().flat_map(Place::items) {
            let name = mount.get("name");
            let text = name.text().unwrap_or_default();
            let is_new = mount.before.is_none() || name.is_changed();
            let dangles = !now.contains_key(&*text) && (is_new || before.contains_key(&*text));
            name.require(!dangles, "no volume has this name")?;
        }
    }
    Ok(())
}

fn resources(resources: Place<'_>) -> Checked {
    if !resources.is_changed() {
        return Ok(());
    }
    let [requests, limits] = ["requests", "limits"].map(|key| resources.get(key));
    let amounts = [requests, limits].map(|map| map.value.map(View::keyed).unwrap_or_default());
    let within_limit = |resource: &str, changed: Place<'_>| {
        quantity(changed)?;
        let amount = |map: &Keyed<'_, View<'_>>| map.get(resource)?.node().and_then(Quantity::of);
        let above = amount(&amounts[0]).zip(amount(&amounts[1])).is_some_and(|(a, b)| a > b);
        changed.require(!above, "the request would be above the limit")
    };
    requests.each_changed(within_limit)?;
    limits.each_changed(within_limit)
}

fn quantity(amount: Place<'_>) -> Checked {
    let Some(value) = amount.value.filter(|value| value.is_changed()) else { return Ok(()) };
    match value.node().and_then(Quantity::of) {
        Some(quantity) => amount.require(quantity >= Quantity::ZERO, "it cannot be negative"),
        None => amount.refuse("it must be a quantity, such as 500m or 1Gi"),
    }
}
