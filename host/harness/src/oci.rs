//! Media types and logins, for real registries and mock ones.

use base64::prelude::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub const USER: &str = "puller";

pub const PASSWORD: &str = "hunter2-pull";

/// The media types of a manifest, its config and an index.
pub type Format = [&'static str; 3];
pub const DOCKER: Format = [
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.container.image.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
];
pub const OCI: Format = [
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.oci.image.config.v1+json",
    "application/vnd.oci.image.index.v1+json",
];

/// An image pull Secret, as `kubectl create secret docker-registry` makes it.
pub fn pull_secret(name: &str, host: &str, password: &str) -> Value {
    let auth = BASE64_STANDARD.encode(format!("{USER}:{password}"));
    let config = json!({"auths": {host: {"username": USER, "password": password, "auth": auth}}});
    json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": name},
        "type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": config.to_string()},
    })
}

pub fn basic_header() -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{USER}:{PASSWORD}")))
}

pub fn descriptor(media_type: &str, content: &Value) -> Value {
    let content = content.to_string();
    let sum: String = Sha256::digest(&content).iter().map(|byte| format!("{byte:02x}")).collect();
    json!({"mediaType": media_type, "digest": format!("sha256:{sum}"), "size": content.len()})
}
