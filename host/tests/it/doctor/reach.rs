use base64::prelude::*;
use serde_json::{Value, json};
use time::{Duration, OffsetDateTime};

use super::{assert_finds, configuration};
use crate::support::{Authority, merged};

fn with_bundle(base64: &str) -> Value {
    configuration(json!({"clientConfig": {"caBundle": base64}}))
}

/// CAs, each valid from and until so many hours from now.
fn with_authorities(periods: &[(i64, i64)]) -> Value {
    let at = |hours| OffsetDateTime::now_utc() + Duration::hours(hours);
    let pems = periods.iter().map(|&(from, until)| {
        Authority::generate_with(|params| {
            (params.not_before, params.not_after) = (at(from), at(until))
        })
        .pem()
    });
    with_bundle(&BASE64_STANDARD.encode(pems.collect::<String>()))
}

#[test]
fn an_empty_or_bad_bundle_is_a_danger() {
    let key = BASE64_STANDARD.encode(Authority::generate().issue(&["a"]).key);
    for (bundle, fact) in
        [("", "empty"), ("${CA_BUNDLE}", "not base64"), ("aGk=", "no PEM"), (&key, "no PEM")]
    {
        assert_finds([with_bundle(bundle)], &["DANGER ca-bundle"]).says(fact).says("is refused");
    }
    let ignoring =
        configuration(json!({"failurePolicy": "Ignore", "clientConfig": {"caBundle": null}}));
    assert_finds([ignoring], &["DANGER ca-bundle"]).says("admitted unchecked");
}

#[test]
fn a_file_may_leave_its_bundle_to_an_injector() {
    let annotations =
        json!({"metadata": {"annotations": {"cert-manager.io/inject-ca-from": "policy/webhook"}}});
    assert_finds([merged(with_bundle(""), annotations)], &[]);
}

#[test]
fn a_bundle_is_judged_by_the_authority_that_lasts_longest() {
    let lasting = |hours| [with_authorities(&[(-1000, hours)])];
    assert_finds(lasting(-1), &["DANGER ca-bundle"]).says("expired at");
    assert_finds(lasting(14 * 24 - 1), &["DANGER ca-bundle"]).says("expires at");
    assert_finds(lasting(14 * 24 + 1), &["warning ca-bundle"]);
    assert_finds(lasting(28 * 24 - 1), &["warning ca-bundle"]);
    assert_finds(lasting(28 * 24 + 1), &[]);
    assert_finds([with_authorities(&[(-1000, -1), (-1, 9000)])], &[]);
    assert_finds([with_authorities(&[(24, 9000)])], &["DANGER ca-bundle"]).says("not valid yet");
}

#[test]
fn a_service_needs_the_port_and_ready_endpoints() {
    let objects = |port: u16, ready: &[bool]| {
        let metadata = json!({"name": "webhook", "namespace": "policy", "labels": {"kubernetes.io/service-name": "webhook"}});
        let endpoints: Value =
            ready.iter().map(|ready| json!({"conditions": {"ready": ready}})).collect();
        [
            configuration(json!({})),
            json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"ports": [{"port": port}]}}),
            json!({
                "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": metadata,
                "addressType": "IPv4", "endpoints": endpoints,
            }),
        ]
    };
    assert_finds(objects(443, &[true, true]), &[]);
    assert_finds(objects(443, &[true, false]), &["warning endpoints"]);
    assert_finds(objects(443, &[false]), &["DANGER endpoints"]).says("no ready endpoints");
    assert_finds(objects(8443, &[true, true]), &["DANGER endpoints"]).says("no port 443");
}
