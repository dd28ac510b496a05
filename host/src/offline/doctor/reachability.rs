//! Whether the API server can call a webhook at all.

use base64::prelude::*;
use jiff::Timestamp;
use x509_parser::pem::Pem;

use super::{
    ca_source::{self, CaSource},
    entry::WebhookEntry,
    finding::{
        Finding,
        Severity::{self, Danger, Warning},
    },
    snapshot::{Snapshot, items},
};

const DAY: i64 = 24 * 60 * 60;
const DANGER_DAYS: i64 = 14;
/// Under the 30 days at which cert-manager renews by default.
const WARNING_DAYS: i64 = 28;

pub(super) fn ca_bundle(
    hook: &WebhookEntry,
    snapshot: &Snapshot,
    now: Timestamp,
) -> Option<Finding> {
    let set =
        "set clientConfig.caBundle to the base64 of the PEM of the CA that signed its certificate";
    let Ok(pem) = BASE64_STANDARD.decode(hook.ca_bundle.replace(['\r', '\n'], "")) else {
        return Some(finding(hook, Danger, "ca-bundle", "its caBundle is not base64".into(), set));
    };
    let source = ca_source::of(hook, snapshot);
    // A URL may have a public certificate.
    if hook.service.is_none() && pem.is_empty()
        || matches!(source, CaSource::Runtime) && !snapshot.live
    {
        return None;
    }
    let broken = |fact: &str| {
        let (fact, fix) = match &source {
            CaSource::Dangling(why) | CaSource::Absent(why) => (
                format!("{fact}, and {why}"),
                "set the annotation to NAMESPACE/NAME of its Certificate",
            ),
            _ if snapshot.live => (fact.into(), set),
            _ => (format!("{fact}, and no annotation or role in the files could fill it in"), set),
        };
        let severity = if matches!(source, CaSource::Absent(_)) { Warning } else { Danger };
        Some(finding(hook, severity, "ca-bundle", fact, fix))
    };
    if pem.trim_ascii().is_empty() {
        return broken("its caBundle is empty");
    }

    let validity = |pem: Pem| {
        let validity = pem.parse_x509().ok()?.validity().clone();
        Some(validity.not_before.timestamp()..validity.not_after.timestamp())
    };
    let periods: Vec<_> =
        Pem::iter_from_buffer(&pem).map_while(Result::ok).filter_map(validity).collect();
    // During a rotation the old CA is meant to run out.
    let Some(end) = periods.iter().map(|period| period.end).max() else {
        return broken("its caBundle holds no PEM certificate");
    };
    let (now, date) = (now.as_second(), Timestamp::from_second(end).unwrap_or(Timestamp::MAX));
    let (severity, fact) = match (end - now) / DAY {
        _ if end <= now => (Danger, format!("its caBundle expired at {date}")),
        _ if !periods.iter().any(|period| period.contains(&now)) => {
            (Danger, "its caBundle is not valid yet".into())
        }
        ..DANGER_DAYS => (Danger, format!("its caBundle expires at {date}")),
        DANGER_DAYS..WARNING_DAYS => (Warning, format!("its caBundle expires at {date}")),
        _ => return None,
    };
    let fix =
        "add a new CA to the bundle, move its certificate to that CA, and then remove the old one";
    Some(finding(hook, severity, "ca-bundle", fact, fix))
}

pub(super) fn endpoints(hook: &WebhookEntry, snapshot: &Snapshot) -> Option<Finding> {
    let reference = hook.service.as_ref()?;
    let name = format!("{}/{}", reference.namespace, reference.name);
    let found = |severity, fact, fix| Some(finding(hook, severity, "endpoints", fact, fix));
    let Some(service) = snapshot.service(reference) else {
        let fix = "reinstall it, or delete this configuration if an uninstall left it behind";
        return found(Danger, format!("its Service {name} does not exist"), fix)
            .filter(|_| snapshot.live);
    };
    if service["spec"]["type"] == "ExternalName" {
        return None;
    }
    let port = reference.port.unwrap_or(443);
    if !items(&service["spec"]["ports"]).any(|each| each["port"] == port) {
        let fix = "set clientConfig.service.port to the Service's port, not its targetPort";
        return found(Danger, format!("its Service {name} has no port {port}"), fix);
    }

    let slices = snapshot.slices(reference);
    if slices.is_empty() && !snapshot.live {
        return None;
    }
    // A dual-stack Service lists each pod once for each address family.
    let ready = ["IPv4", "IPv6"].map(|family| {
        let slices = slices.iter().filter(|slice| slice["addressType"] == family);
        slices
            .flat_map(|slice| items(&slice["endpoints"]))
            .filter(|each| each["conditions"]["ready"] != false)
            .count()
    });
    match ready[0].max(ready[1]) {
        0 => {
            let fix =
                "find out why its pods are not ready, or why the Service's selector misses them";
            found(Danger, format!("its Service {name} has no ready endpoints"), fix)
        }
        1 if hook.fails_closed => {
            let fix = "run two replicas, with a PodDisruptionBudget";
            found(Warning, format!("its Service {name} has only one ready endpoint"), fix)
        }
        _ => None,
    }
}

fn finding(
    hook: &WebhookEntry,
    severity: Severity,
    check: &'static str,
    fact: String,
    fix: &str,
) -> Finding {
    let outage = if hook.fails_closed {
        "whenever the API server cannot call it, every request that it matches is refused"
    } else {
        "whenever the API server cannot call it, every request that it matches is admitted unchecked, in silence"
    };
    Finding { severity, check, facts: vec![fact], outage, fix: fix.into() }
}
