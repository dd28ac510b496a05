//! The guard against a real API server, through `wadmit serve` and a real module.

mod agreement;
mod differential;
mod published;
mod refusals;
mod restrictions;
mod schemas;
mod server;
mod subjects;
mod webhooks;

use http_body_util::BodyExt;
use serde_json::{Value, json};
use wadmit_core::guard::oracle;

use crate::support::*;

/// A namespace whose every write goes through a plugin that answers with the patch it is told to.
struct Stage {
    namespace: Namespace<'static>,
    client: kube::Client,
    _registration: Registration<'static>,
    host: Host,
}

/// What the API server said.
#[derive(Debug)]
struct Response {
    status: u16,
    body: Value,
    warnings: String,
}

impl Response {
    async fn read(response: http::Response<kube::client::Body>) -> Self {
        let (head, body) = response.into_parts();
        let warnings = head.headers.get_all("warning").iter();
        let body = body.collect().await.unwrap().to_bytes();
        let as_text = |_| json!({"message": String::from_utf8_lossy(&body)});
        Self {
            status: head.status.as_u16(),
            warnings: warnings.map(|warning| String::from_utf8_lossy(warning.as_bytes())).collect(),
            body: serde_json::from_slice(&body).unwrap_or_else(as_text),
        }
    }

    fn is_admitted(&self) -> bool {
        self.status < 300
    }

    fn patch_was_refused(&self) -> bool {
        self.warnings.contains("failed (bad_patch)")
    }
}

impl Stage {
    /// For these API groups. The host has no more rights than any service account.
    async fn new(groups: &[&str]) -> Self {
        let cluster = Cluster::shared().await;
        let namespace = cluster.namespace().await;
        let rules =
            Value::from_iter(groups.iter().map(|group| rule(group, "*/*", &["CREATE", "UPDATE"])));
        // Only what a test sends: a controller's writes would show up in its counts.
        let ours = json!({"name": "ours", "expression": "request.dryRun"});
        let settings = json!({"rules": rules, "failurePolicy": "Fail", "timeoutSeconds": 30, "matchConditions": [ours]});
        let plugin = merged(scripted(json!({})), json!({"onFailure": "allow"}));
        let config = config([merged(webhook("/guard", [plugin]), settings)]);
        let kubeconfig = namespace.service_account("host", Vec::new()).await;
        let host = Host::with(config).kubeconfig(&kubeconfig).start().await;
        let _registration = namespace.register(&host).await;
        Self { client: cluster.client().await, namespace, _registration, host }
    }

    async fn wait_for_schemas(&self, api_version: &str) {
        self.host
            .wait_for_log_where(|line| {
                line["message"] == "schemas loaded" && line["api"] == api_version
            })
            .await;
    }

    /// Really creates `object`, and gives it in a form that can be sent as an update.
    async fn store(&self, object: &Value) -> Value {
        let response = self.send("POST", object, "").await;
        assert!(response.is_admitted(), "{response:?}");
        let mut stored = merged(response.body, json!({"metadata": {"managedFields": null}}));
        // A controller may write to a built-in object meanwhile, and those can be updated blindly.
        if !object["apiVersion"].as_str().unwrap().contains('.') {
            stored = merged(stored, json!({"metadata": {"resourceVersion": null}}));
        }
        stored
    }

    /// A dry run: of a creation or, if `object` is a stored one, of an update.
    async fn try_out(&self, object: &Value, subresource: &str) -> Response {
        if object["metadata"]["uid"].is_null() {
            return self.send("POST", object, "?dryRun=All").await;
        }
        let name = object["metadata"]["name"].as_str().unwrap();
        self.send("PUT", object, &format!("/{name}{subresource}?dryRun=All")).await
    }

    /// The same, with a plugin that answers with `ops`.
    async fn try_patched(&self, object: &Value, subresource: &str, ops: &[Value]) -> Response {
        self.try_out(&with_script(object.clone(), json!({"patch": ops})), subresource).await
    }

    async fn send(&self, method: &str, object: &Value, suffix: &str) -> Response {
        let [api_version, kind] = ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap());
        let root = if api_version.contains('/') { "apis" } else { "api" };
        let (namespace, resource) = (&self.namespace.name, kind.to_lowercase());
        let request = http::Request::builder()
            .method(method)
            .uri(format!("/{root}/{api_version}/namespaces/{namespace}/{resource}s{suffix}"))
            .header("content-type", "application/json")
            .body(serde_json::to_vec(object).unwrap().into());
        Response::read(self.client.send(request.unwrap()).await.unwrap()).await
    }
}
