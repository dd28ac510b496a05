//! Putting a module in a registry. Nothing in it depends on the time, so its digest does not.

use bytes::Bytes;
use serde_json::{Value, json};
use wadmit_core::config::Pull;
use wadmit_sandbox::About;

use super::{
    error::PullError,
    layout::{CNCF_LAYER, IMAGE_FILE, KUBEWARDEN_LAYER, TITLE},
    pull::Puller,
};
use crate::{
    files::gzip,
    registry::{MEDIA_TYPES, digest_of},
};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Layout {
    /// The CNCF's Wasm artifact
    Cncf,
    /// As `kwctl push` writes it
    Kubewarden,
    /// As `oras push` writes a file
    Oras,
    /// An ordinary image with plugin.wasm, which any registry takes
    Istio,
}

/// Pushes `wasm` to the tag of `to`, and returns the manifest's digest.
pub async fn push(
    to: &Pull,
    wasm: Vec<u8>,
    about: &About,
    layout: Layout,
) -> Result<String, PullError> {
    let (manifest, blobs) = pack(wasm, to.reference.name(), about, layout);
    let (digest, tag) = (digest_of(&manifest), to.reference.tag.as_deref().unwrap_or("latest"));
    Puller::direct().connect(to).await?.push(tag, manifest, blobs).await?;
    Ok(digest)
}

/// The manifest and its blobs.
fn pack(wasm: Vec<u8>, name: &str, about: &About, layout: Layout) -> (Bytes, Vec<Bytes>) {
    let (config_type, config, layer_type, layer) = match layout {
        Layout::Cncf => {
            let config = json!({
                "created": "1970-01-01T00:00:00Z", "architecture": "wasm", "os": "wasip1",
                "layerDigests": [digest_of(&wasm)],
            });
            ("application/vnd.wasm.config.v0+json", config, CNCF_LAYER, wasm)
        }
        Layout::Kubewarden => {
            ("application/vnd.wasm.config.v1+json", json!({}), KUBEWARDEN_LAYER, wasm)
        }
        Layout::Oras => {
            let layer_type = "application/vnd.oci.image.layer.v1.tar";
            ("application/vnd.oci.empty.v1+json", json!({}), layer_type, wasm)
        }
        Layout::Istio => {
            let archive = archive(&wasm).expect("writing to memory cannot fail");
            let rootfs = json!({"type": "layers", "diff_ids": [digest_of(&archive)]});
            let config = json!({"architecture": "amd64", "os": "linux", "rootfs": rootfs});
            let layer_type = "application/vnd.oci.image.layer.v1.tar+gzip";
            ("application/vnd.oci.image.config.v1+json", config, layer_type, gzip(&archive))
        }
    };
    let config = config.to_string().into_bytes();
    let mut manifest = json!({
        "schemaVersion": 2, "mediaType": MEDIA_TYPES[2],
        "config": descriptor(config_type, &config), "layers": [descriptor(layer_type, &layer)],
    });
    if !matches!(layout, Layout::Istio) {
        manifest["layers"][0]["annotations"] = json!({TITLE: format!("{name}.wasm")});
    }
    if matches!(layout, Layout::Oras) {
        manifest["artifactType"] = "application/vnd.unknown.artifact.v1".into();
    }
    for (key, text) in [("version", &about.version), ("description", &about.description)] {
        if let Some(text) = text {
            manifest["annotations"][format!("org.opencontainers.image.{key}")] = json!(text);
        }
    }
    (manifest.to_string().into(), vec![config.into(), layer.into()])
}

fn descriptor(media_type: &str, content: &[u8]) -> Value {
    json!({"mediaType": media_type, "digest": digest_of(content), "size": content.len()})
}

/// A tar that holds the module.
fn archive(wasm: &[u8]) -> std::io::Result<Vec<u8>> {
    let (mut archive, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_ustar());
    header.set_size(wasm.len() as u64);
    header.set_mode(0o644);
    archive.append_data(&mut header, IMAGE_FILE, wasm)?;
    archive.into_inner()
}
