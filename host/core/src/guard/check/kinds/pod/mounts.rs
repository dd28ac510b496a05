//! A container's mounts and block devices, and the volumes that they name.

use super::visit::{claim_template_names, containers, is_true};
use crate::guard::{
    check::{
        formats::{NO_BACKSTEPS, RELATIVE_PATH},
        place::Place,
        rule::{self, Rule, Rule::*, Rules},
    },
    tree::{Keyed, Set},
};

/// Only their types: which mounts the API server keeps depends on the volumes.
pub const MOUNTS: Rules = &[Each(&[Fields(&[
    ("name", &[Text]),
    ("mountPath", &[Text]),
    ("readOnly", &[Bool]),
    ("subPath", &[Text]),
    ("subPathExpr", &[Text]),
    ("mountPropagation", &[Text]),
    ("recursiveReadOnly", &[Text]),
])])];

const MOUNT: Rules = &[
    Fields(&[
        ("mountPath", &[Required]),
        ("subPath", &[Is(&RELATIVE_PATH)]),
        ("subPathExpr", &[Is(&RELATIVE_PATH)]),
        ("mountPropagation", &[NotEmpty, OneOf(&["None", "HostToContainer", "Bidirectional"])]),
        (
            "recursiveReadOnly",
            &[Since(31, &[NotEmpty, OneOf(&["Disabled", "IfPossible", "Enabled"])])],
        ),
    ]),
    AtMostOne(&["subPath", "subPathExpr"]),
    Since(31, &[Check(recursive_read_only)]),
];

pub const DEVICES: Rules = &[
    Each(&[Fields(&[("name", &[Text]), ("devicePath", &[Required, Is(&NO_BACKSTEPS)])])]),
    Unique("name"),
    Unique("devicePath"),
];

pub const FIT_VOLUMES: Rule =
    Across(&["name", "volumeMounts", "volumeDevices", "privileged"], fit_volumes);

const NO_VOLUME: &str = "no volume has this name";

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Claim,
    /// From 1.31 to 1.34 the API server drops an image volume together with its mounts.
    Dropped,
    Other,
}

fn volumes(spec: Place<'_>) -> Keyed<'_, Source> {
    let source = |volume: Place<'_>| {
        let has = |key| volume.get(key).is_set();
        match () {
            () if has("image") && volume.minor() >= 31 => Source::Dropped,
            () if has("persistentVolumeClaim") || has("ephemeral") => Source::Claim,
            () => Source::Other,
        }
    };
    let listed = spec.get("volumes").items().map(|it| (it.get("name").text(), source(it)));
    listed.chain(claim_template_names(spec).map(|name| (name, Source::Claim))).collect()
}

fn fit_volumes(spec: Place<'_>) {
    let volumes = volumes(spec);
    containers(spec).for_each(|container| spec.scoped(|| uses(container, &volumes)));
}

fn uses(container: Place<'_>, volumes: &Keyed<'_, Source>) {
    let source = |name: Place<'_>| volumes.get(&*name.text()).copied();
    let (mut device_names, mut device_paths) = (Set::default(), Set::default());
    for device in container.get("volumeDevices").items() {
        let name = device.get("name");
        match source(name) {
            Some(Source::Claim) => {}
            Some(_) => name.refuse("a device needs a persistentVolumeClaim or ephemeral volume"),
            None => name.refuse(NO_VOLUME),
        }
        device_names.insert(name.text());
        device_paths.insert(device.get("devicePath").text());
    }

    let is_privileged = is_true(container.find("securityContext/privileged"));
    let mut paths = Set::default();
    for mount in container.get("volumeMounts").items() {
        let [name, path, propagation] =
            ["name", "mountPath", "mountPropagation"].map(|key| mount.get(key));
        match source(name) {
            Some(Source::Dropped) => continue,
            found => name.require(found.is_some(), NO_VOLUME),
        }
        if mount.value.is_some_and(|mount| mount.is_changed()) {
            rule::apply(mount, MOUNT);
        }
        path.require(paths.insert(path.text()), "another mount has this path");
        path.require(!device_paths.contains(&path.text()), "a device has this path");
        name.require(!device_names.contains(&name.text()), "a device uses this volume");
        let is_allowed = is_privileged || propagation.text() != "Bidirectional";
        propagation.require(is_allowed, "Bidirectional needs a privileged container");
    }
}

fn recursive_read_only(mount: Place<'_>) {
    let recursive = mount.get("recursiveReadOnly");
    if matches!(&*recursive.text(), "IfPossible" | "Enabled") {
        recursive.require(is_true(mount.get("readOnly")), "it needs readOnly");
        let is_private = matches!(&*mount.get("mountPropagation").text(), "" | "None");
        recursive.require(is_private, "it needs a mountPropagation of None");
    }
}
