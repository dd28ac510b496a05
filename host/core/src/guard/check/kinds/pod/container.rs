//! Containers, init containers and sidecars.

use super::{
    env, mounts, ports, probes, resources, security,
    visit::{containers, in_pod, is_sidecar},
};
use crate::guard::check::{
    formats::DNS_LABEL,
    place::Place,
    rule::{self, Rule, Rule::*, Rules},
};

/// Since 1.34 the API server drops any `restartPolicy` but a sidecar's.
pub const REGULAR: Rules =
    &[COMMON, Before(34, &[Fields(&[("restartPolicy", &[Check(no_restart_policy)])])])];

pub const INIT: Rules = &[
    COMMON,
    Before(34, &[Fields(&[("restartPolicy", &[NotEmpty, OneOf(&["Always"])])])]),
    Relaxable(&[Across(&["restartPolicy"], only_sidecars_have_handlers)]),
];

pub const COMMON: Rule =
    All(&[Across(&[], |item| item.require(item.is_set(), "it cannot be null")), FIELDS]);

const FIELDS: Rule = Fields(&[
    ("image", &[Required, Text, Check(no_space_around)]),
    ("name", &[Required, Is(&DNS_LABEL)]),
    ("imagePullPolicy", &[OneOf(&["Always", "IfNotPresent", "Never"])]),
    ("command", &[Each(&[Text])]),
    ("args", &[Each(&[Text])]),
    ("workingDir", &[Text]),
    ("ports", ports::PORTS),
    ("env", env::ENV),
    ("envFrom", env::ENV_FROM),
    ("resources", resources::CONTAINER),
    ("resizePolicy", &[Since(33, &[Each(RESIZE_POLICY), Unique("resourceName")])]),
    ("restartPolicy", &[Text]),
    ("volumeMounts", mounts::MOUNTS),
    ("volumeDevices", mounts::DEVICES),
    ("livenessProbe", probes::LIVENESS),
    ("startupProbe", probes::LIVENESS),
    ("readinessProbe", probes::READINESS),
    ("lifecycle", probes::LIFECYCLE),
    ("terminationMessagePath", &[Text]),
    ("terminationMessagePolicy", &[OneOf(&["File", "FallbackToLogsOnError"])]),
    ("securityContext", security::CONTAINER),
    ("stdin", &[Bool]),
    ("stdinOnce", &[Bool]),
    ("tty", &[Bool]),
]);

const RESIZE_POLICY: Rules = &[Fields(&[
    ("resourceName", &[Required, OneOf(&["cpu", "memory"])]),
    ("restartPolicy", &[Required, OneOf(&["NotRequired", "RestartContainer"])]),
])];

pub const UNIQUE_NAMES: Rule = Across(&["name"], |spec| {
    let names = containers(spec).map(|container| container.get("name"));
    rule::unique(names, "another container has this name");
});

pub const RESIZE_FITS_RESTART: Rule = Across(&["restartPolicy"], |spec| {
    if spec.get("restartPolicy").text() == "Never" {
        for policy in containers(spec).flat_map(|container| container.get("resizePolicy").items()) {
            let restart = policy.get("restartPolicy");
            restart.require(restart.text() != "RestartContainer", "this pod never restarts");
        }
    }
});

/// A template may hold a space for a controller to replace.
fn no_space_around(image: Place<'_>) {
    let text = image.text();
    let is_allowed = text.trim().len() == text.len() || !in_pod(image);
    image.require(is_allowed, "it cannot start or end with white space");
}

pub fn no_restart_policy(policy: Place<'_>) {
    policy.require(!policy.is_set(), "only an init container can have it");
}

fn only_sidecars_have_handlers(container: Place<'_>) {
    if !is_sidecar(container) {
        for handler in probes::handlers(container) {
            handler.refuse("an init container needs restartPolicy Always to have it");
        }
    }
}
