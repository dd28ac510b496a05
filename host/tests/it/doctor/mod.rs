//! `wadmit doctor` on files. `lockout::outage` in `host/e2e` runs it on a cluster.

mod input;
mod lockouts;
mod projects;
mod reach;
mod timeouts;

use base64::prelude::*;
use serde_json::{Value, json};

use crate::support::{Authority, Output, merged, rule, wadmit};

/// A sound fail-closed webhook on the creation of Deployments, with these changes.
fn configuration(changes: Value) -> Value {
    let webhook = json!({
        "name": "check.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {
            "service": {"namespace": "policy", "name": "webhook"},
            "caBundle": BASE64_STANDARD.encode(Authority::generate().pem()),
        },
        "rules": [rule("apps", "deployments", &["CREATE"])],
    });
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "policy"}, "webhooks": [merged(webhook, changes)],
    })
}

fn doctor(objects: impl IntoIterator<Item = Value>) -> Output {
    wadmit(["doctor", "-"]).stdin(Value::from_iter(objects).to_string()).run()
}

/// The findings' headings, such as `DANGER check`. The exit status must agree.
#[track_caller]
fn findings(output: &Output) -> Vec<&str> {
    let headings = output
        .stdout
        .lines()
        .filter(|line| ["DANGER ", "warning ", "note "].iter().any(|it| line.starts_with(it)));
    let headings: Vec<_> = headings.map(|line| line.split(':').next().unwrap()).collect();
    output.clone().exits(headings.iter().any(|heading| heading.starts_with("DANGER")).into());
    for part in ["\n  outage: ", "\n  fix: "] {
        assert_eq!(output.stdout.matches(part).count(), headings.len(), "{output:?}");
    }
    headings
}

#[track_caller]
fn assert_finds(objects: impl IntoIterator<Item = Value>, expected: &[&str]) -> Output {
    let output = doctor(objects);
    assert_eq!(findings(&output), expected, "{output:?}");
    output
}
