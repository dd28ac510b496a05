//! A container's probes and lifecycle hooks.

use super::visit::{in_pod, lasting_containers};
use crate::guard::check::{
    formats::Format,
    kinds::port::NUMBER_OR_NAME,
    place::Place,
    rule::{NON_NEGATIVE, Rule, Rule::*, Rules},
};

/// A startup probe has the same rules.
pub const LIVENESS: Rules = &[All(PROBE), Fields(&[("successThreshold", &[Range(0, 1)])])];

pub const READINESS: Rules = &[
    All(PROBE),
    Fields(&[("terminationGracePeriodSeconds", &[Forbidden("a readiness probe cannot have it")])]),
];

pub const LIFECYCLE: Rules =
    &[Fields(&[("postStart", HOOK), ("preStop", HOOK), ("stopSignal", &[Text])])];

/// Zero stands for the default.
const COUNT: Rules = &[Range(0, i32::MAX as i64)];

const PROBE: Rules = &[
    ACTIONS,
    Fields(&[
        ("grpc", &[Fields(&[("port", &[Required, Range(1, 65535)]), ("service", &[Text])])]),
        ("initialDelaySeconds", COUNT),
        ("timeoutSeconds", COUNT),
        ("periodSeconds", COUNT),
        ("successThreshold", COUNT),
        ("failureThreshold", COUNT),
        ("terminationGracePeriodSeconds", &[Range(1, i64::MAX)]),
    ]),
    ExactlyOne(&["exec", "httpGet", "tcpSocket", "grpc"]),
];

const HOOK: Rules = &[
    ACTIONS,
    Fields(&[("sleep", &[Fields(&[("seconds", SLEEP_SECONDS)])])]),
    ExactlyOne(&["exec", "httpGet", "tcpSocket", "sleep"]),
];

const SLEEP_SECONDS: Rules = &[Before(33, &[Required, Range(1, i64::MAX)]), NON_NEGATIVE];

const ACTIONS: Rule = Fields(&[
    ("exec", &[Fields(&[("command", &[Required, Each(&[Text])])])]),
    ("httpGet", &[HTTP_GET]),
    ("tcpSocket", &[Fields(&[("port", PORT), ("host", &[Text])])]),
]);

const HTTP_GET: Rule = Fields(&[
    ("port", PORT),
    ("host", &[Text]),
    ("path", &[Text]),
    ("scheme", &[OneOf(&["HTTP", "HTTPS"])]),
    ("httpHeaders", &[Each(&[Fields(&[("name", &[Required, Is(&HEADER)]), ("value", &[Text])])])]),
]);

const PORT: Rules = &[Required, NUMBER_OR_NAME];

const HEADER: Format = Format {
    is_valid: |name| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'),
    rule: "a header's name is letters, digits or `-`",
};

pub const SLEEP_WITHIN_GRACE: Rule = Across(&["sleep", "terminationGracePeriodSeconds"], |spec| {
    let grace = match spec.get("terminationGracePeriodSeconds").int() {
        Some(..0) if in_pod(spec) => 1,
        seconds => seconds.unwrap_or(30),
    };
    for lifecycle in lasting_containers(spec).map(|container| container.get("lifecycle")) {
        let sleeps = ["postStart/sleep", "preStop/sleep"].map(|keys| lifecycle.find(keys));
        for seconds in sleeps.iter().filter(|it| it.is_set()).map(|it| it.get("seconds")) {
            let fits = seconds.int().unwrap_or(0) <= grace;
            seconds.require(fits, "it cannot exceed the pod's terminationGracePeriodSeconds");
        }
    }
});

/// The probes and the lifecycle that a container has. Since 1.33 the API server drops a stop signal,
/// and with it a lifecycle that has nothing else.
pub fn handlers(container: Place<'_>) -> impl Iterator<Item = Place<'_>> {
    let lifecycle = container.get("lifecycle");
    let has = |key| lifecycle.get(key).is_set();
    let is_dropped =
        container.minor() >= 33 && has("stopSignal") && !has("postStart") && !has("preStop");
    let probes = ["livenessProbe", "readinessProbe", "startupProbe"].map(|key| container.get(key));
    probes.into_iter().chain((!is_dropped).then_some(lifecycle)).filter(|it| it.is_set())
}
