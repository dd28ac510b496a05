//! The parts of Docker and OCI manifests that are read, and checking content against its digest.

use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha384, Sha512};
use wadmit_core::digest::{hex, sha256};

use super::error::RegistryError;

pub const MEDIA_TYPES: [&str; 4] = [
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
];

/// Told apart by their fields, since a manifest need not state its media type.
#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
#[expect(dead_code, reason = "a document without these fields is not a manifest")]
pub enum Manifest {
    Image { schema_version: u8, config: Descriptor, layers: Vec<Descriptor> },
    Index { schema_version: u8, manifests: Vec<IndexEntry> },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    pub media_type: String,
    pub digest: String,
    #[serde(default)]
    pub size: usize,
    #[serde(default)]
    pub annotations: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct IndexEntry {
    #[serde(default)]
    pub digest: String,
    pub artifact_type: Option<String>,
    pub platform: Option<Platform>,
}

/// What an image runs on, as its config or an index's entry says it.
#[derive(Deserialize)]
pub struct Platform {
    pub os: Option<String>,
    pub architecture: Option<String>,
    pub variant: Option<String>,
}

pub fn digest_of(content: &[u8]) -> String {
    format!("sha256:{}", sha256(content))
}

pub(super) fn verify(body: &[u8], digest: &str) -> Result<(), RegistryError> {
    let matches = match digest.split_once(':') {
        Some(("sha256", sum)) => sha256(body) == sum,
        Some(("sha384", sum)) => hex(&Sha384::digest(body)) == sum,
        Some(("sha512", sum)) => hex(&Sha512::digest(body)) == sum,
        _ => false,
    };
    matches.then_some(()).ok_or(RegistryError::Protocol("the registry's answer has another digest"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_image_has_a_config_and_layers_and_an_index_has_manifests() {
        let blob = json!({"mediaType": "t", "digest": "d", "size": 1, "platform": "not read"});
        let entries = json!([{"platform": {"os": "linux", "architecture": "386"}}, {}]);
        for (document, want) in [
            (json!({"schemaVersion": 2, "config": blob, "layers": []}), "image"),
            (json!({"schemaVersion": 2, "manifests": entries}), "index"),
            (json!({"schemaVersion": 2, "config": blob, "manifests": []}), "index"),
            (json!({"schemaVersion": 2, "config": blob}), "neither"),
            (json!({"schemaVersion": 1, "fsLayers": []}), "neither"),
            (json!({"manifests": []}), "neither"),
        ] {
            let found = match Manifest::deserialize(&document) {
                Ok(Manifest::Image { .. }) => "image",
                Ok(Manifest::Index { .. }) => "index",
                Err(_) => "neither",
            };
            assert_eq!(found, want, "{document}");
        }
    }
}
