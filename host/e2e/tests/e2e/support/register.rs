//! Registering a host with the API server, through a Service.
//!
//! The webhooks are registered just as the config gives them, without the exemptions that the host
//! generates, so that a test sees what the host itself does with each request.

use std::fs;

use base64::prelude::*;
use serde_json::{Value, json};
use wadmit_harness::{Host, SERVICES, eventually, merged, rule, unique};

use super::{cluster::Cluster, namespace::Namespace};

const KINDS: [(&str, &str); 2] = [
    ("mutating", "MutatingWebhookConfiguration"),
    ("validating", "ValidatingWebhookConfiguration"),
];

/// Unregisters when dropped.
#[must_use]
pub struct Registration<'a> {
    cluster: &'a Cluster,
    /// Of the Service and the webhook configurations.
    pub name: String,
}

impl<'a> Namespace<'a> {
    /// Sends this namespace's objects to the host, and waits until that is so.
    pub async fn register(&self, host: &Host) -> Registration<'a> {
        let labels = json!({"kubernetes.io/metadata.name": self.name});
        // A namespace selector lets every cluster-scoped object through.
        let namespaced = json!({"name": "namespaced", "expression": "has(request.namespace)"});
        let scope = json!({"namespaceSelector": {"matchLabels": labels}});
        self.cluster.register(host, scope, &[namespaced]).await
    }
}

impl Cluster {
    /// Sends objects with this label to the host, wherever they are, and waits until that is so.
    pub async fn register_labelled(&self, host: &Host, key: &str, value: &str) -> Registration<'_> {
        self.register(host, json!({"objectSelector": {"matchLabels": {key: value}}}), &[]).await
    }

    /// The same, for whatever `scope` and `conditions` select.
    pub async fn register(
        &self,
        host: &Host,
        scope: Value,
        conditions: &[Value],
    ) -> Registration<'_> {
        let name = &host.service;
        let registration = Registration { cluster: self, name: name.clone() };
        let text = fs::read_to_string(host.site.path("config.yaml")).unwrap();
        let config: Value =
            serde_json::from_str(&text).or_else(|_| serde_saphyr::from_str(&text)).unwrap();

        let services = self.namespace_named(SERVICES).await;
        let spec = json!({"type": "ExternalName", "externalName": "localhost"});
        let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec});
        services.apply(service).await.ok();

        for (kind, object_kind) in KINDS {
            let all = config["webhooks"].as_array().unwrap().iter();
            let mut webhooks: Vec<_> = all
                .filter(|webhook| webhook["type"].as_str().unwrap_or("mutating") == kind)
                .map(|webhook| merged(entry(host, webhook, conditions), scope.clone()))
                .collect();
            if webhooks.is_empty() {
                continue;
            }
            // A configuration takes effect as a whole. So once this extra webhook's call has drawn
            // a 404 from the host, the others are in force, and no plugin has been disturbed.
            let token = unique("probe");
            let probe = json!({
                "path": format!("/{token}"), "failurePolicy": "Fail",
                "rules": [rule("", "configmaps", &["CREATE"])], "objectSelector": {"matchLabels": {&token: ""}},
            });
            webhooks.push(entry(host, &probe, &[]));
            let object = json!({
                "apiVersion": "admissionregistration.k8s.io/v1", "kind": object_kind,
                "metadata": {"name": name}, "webhooks": webhooks,
            });
            self.apply(object).await.ok();

            let metadata = json!({"name": token, "labels": {&token: ""}});
            let bait = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
            eventually("the API server's call to the host", async || {
                let output = services.create(&bait).arg("--dry-run=server").await;
                let reached = output.stderr.contains("could not find the requested resource");
                if reached && output.stderr.contains(&token) { Ok(()) } else { Err(output) }
            })
            .await;
        }
        registration
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        let kinds = KINDS.map(|(_, kind)| kind).join(",");
        self.cluster
            .kubectl(["delete", "--ignore-not-found", "--wait=false", &kinds, &self.name])
            .run();
    }
}

/// A webhook of the config as an entry of a webhook configuration.
fn entry(host: &Host, webhook: &Value, conditions: &[Value]) -> Value {
    let path = webhook["path"].as_str().unwrap();
    let service = json!({"namespace": SERVICES, "name": host.service, "port": host.address.port(), "path": path});
    let mut entry = json!({
        "name": format!("{}.test.wadmit.dev", path.trim_matches('/').replace('/', ".")),
        "clientConfig": {"service": service, "caBundle": BASE64_STANDARD.encode(host.authority.pem())},
        "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "failurePolicy": "Ignore", "matchConditions": [],
    });
    for (key, value) in webhook.as_object().unwrap() {
        if !["path", "type", "group", "plugins", "exempt", "checkFinalizerRemoval"]
            .contains(&key.as_str())
        {
            entry[key] = value.clone();
        }
    }
    entry["matchConditions"].as_array_mut().unwrap().extend_from_slice(conditions);
    entry
}
