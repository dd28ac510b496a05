//! An API server for one test alone, with no controllers to write to what it stores.

use serde_json::Value;

use super::Response;
use crate::support::*;

/// Admission and addresses as in a real cluster.
const FLAGS: &str =
    "--enable-admission-plugins ServiceAccount --service-cluster-ip-range 10.96.0.0/16";

const CLUSTER_SCOPED: [&str; 6] = [
    "CustomResourceDefinition",
    "Namespace",
    "Node",
    "PriorityClass",
    "RuntimeClass",
    "StorageClass",
];

pub struct Server {
    client: kube::Client,
    pub cluster: Cluster,
}

/// A request to the API server.
#[derive(Clone)]
pub struct Call {
    pub method: &'static str,
    pub path: String,
    pub body: String,
}

impl Call {
    pub fn get(path: &str) -> Self {
        Self { method: "GET", path: path.into(), body: String::new() }
    }

    pub fn create(object: &Value) -> Self {
        Self { method: "POST", path: collection(object), body: object.to_string() }
    }

    pub fn update(object: &Value, subresource: &str) -> Self {
        let name = object["metadata"]["name"].as_str().unwrap();
        let path = format!("{}/{name}/{subresource}", collection(object));
        Self { method: "PUT", path: path.trim_end_matches('/').into(), body: object.to_string() }
    }

    pub fn dry_run(self) -> Self {
        Self { path: self.path + "?dryRun=All&fieldValidation=Ignore", ..self }
    }
}

/// `api/v1` or `apis/apps/v1`.
pub fn api_path(object: &Value) -> String {
    let api_version = object["apiVersion"].as_str().unwrap();
    format!("{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

fn collection(object: &Value) -> String {
    let kind = object["kind"].as_str().unwrap();
    let plural = format!("{}s", kind.to_lowercase()).replace("sss", "sses").replace("cys", "cies");
    let scope = if CLUSTER_SCOPED.contains(&kind) { "" } else { "namespaces/default/" };
    format!("/{}/{scope}{plural}", api_path(object))
}

/// A file in `host/tests/data/differential`.
pub fn data(name: &str) -> Value {
    let file = repo(&format!("host/tests/data/differential/{name}.yaml"));
    serde_saphyr::from_str(&std::fs::read_to_string(file).unwrap()).unwrap()
}

impl Server {
    /// With the accounts and classes of `cluster.yaml`.
    pub async fn start() -> Self {
        let cluster = Cluster::private().api_flags(FLAGS).start().await;
        let server = Self { client: cluster.client().await, cluster };
        for object in data("cluster").as_array().unwrap() {
            server.ok(&Call::create(object)).await;
        }
        server
    }

    pub async fn ok(&self, call: &Call) -> Value {
        let response = self.send(call, None).await;
        assert!(response.is_admitted(), "{} {}: {}", call.path, call.body, response.body);
        response.body
    }

    /// Webhooks find `extra` in the request's `userInfo`. So a test can tell them what to answer,
    /// and leave the object as it is.
    pub async fn send(&self, call: &Call, extra: Option<(&str, String)>) -> Response {
        let mut request = http::Request::builder()
            .method(call.method)
            .uri(&call.path)
            .header("content-type", "application/json");
        if let Some((key, value)) = extra {
            request = request
                .header("impersonate-user", "admin")
                .header("impersonate-group", "system:masters")
                .header(format!("impersonate-extra-{key}"), value);
        }
        match self.client.send(request.body(call.body.clone().into_bytes().into()).unwrap()).await {
            Ok(response) => Response::read(response).await,
            // Some patches make the server's handler panic, and it drops the connection.
            Err(error) => Response {
                status: 500,
                body: serde_json::json!({"message": error.to_string()}),
                warnings: String::new(),
            },
        }
    }
}
