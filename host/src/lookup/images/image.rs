//! What a manifest says about an image.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::json;
use wadmit_core::lookup::ImageParts;

use crate::registry::{
    DOCUMENT_BYTES, Manifest, Platform, Reference, RegistryError, Session, digest_of,
};

const CONFIG_TYPES: [&str; 2] =
    ["application/vnd.oci.image.config.v1+json", "application/vnd.docker.container.image.v1+json"];

const INVALID_CONFIG: RegistryError = RegistryError::Protocol("the image's config is invalid");
const NO_CONFIG: RegistryError = RegistryError::Protocol("the registry lacks the image's config");

pub(super) struct Image {
    digest: String,
    /// `{"digest":…,"platforms":[…]}`
    summary: Arc<str>,
    manifest: String,
    /// Only a single image has one.
    pub config: Option<String>,
}

impl Image {
    /// Without a `digest`, it has that of its manifest.
    pub fn new(digest: Option<&str>, platforms: Vec<String>, manifest: String) -> Self {
        let digest = digest.map_or_else(|| digest_of(manifest.as_bytes()), Into::into);
        let summary = json!({"digest": digest, "platforms": BTreeSet::from_iter(platforms)});
        Self { digest, summary: summary.to_string().into(), manifest, config: None }
    }

    /// Gives `held` back if it is still current. Docker Hub counts a GET as a pull, and a HEAD not.
    pub async fn fetch(
        session: &mut Session,
        reference: &Reference,
        with_config: bool,
        held: Option<Arc<Self>>,
    ) -> Result<Arc<Self>, RegistryError> {
        if let Some(held) = held {
            match session.manifest_digest(&reference.version).await {
                Ok(Some(now)) if now == held.digest => return Ok(held),
                Err(error @ RegistryError::Throttled { .. }) => return Err(error),
                // Whatever else is wrong with a HEAD, the GET tells better.
                _ => {}
            }
        }
        let (parsed, manifest) = session.manifest(&reference.version).await?;
        let (platforms, config) = match parsed {
            Manifest::Index { manifests, .. } => {
                (manifests.into_iter().filter_map(|entry| entry.platform).collect(), None)
            }
            Manifest::Image { config, .. }
                if with_config && CONFIG_TYPES.contains(&&*config.media_type) =>
            {
                let config =
                    session.blob(&config.digest, DOCUMENT_BYTES).await?.ok_or(NO_CONFIG)?;
                let config = String::from_utf8(config.bytes).map_err(|_| INVALID_CONFIG)?;
                (vec![serde_json::from_str(&config).map_err(|_| INVALID_CONFIG)?], Some(config))
            }
            // Not wanted, or an artifact such as a chart.
            Manifest::Image { .. } => (Vec::new(), None),
        };
        let platforms = platforms.into_iter().filter_map(platform_name).collect();
        Ok(Arc::new(Self { config, ..Self::new(reference.digest(), platforms, manifest) }))
    }

    pub fn to_json(&self, wanted: ImageParts) -> Arc<str> {
        let summary = match wanted.config {
            true => self.summary.clone(),
            false => json!({"digest": self.digest}).to_string().into(),
        };
        match summary.strip_suffix('}').filter(|_| wanted.manifest) {
            Some(open) => {
                let config = self.config.iter().filter(|_| wanted.config);
                let config = String::from_iter(config.flat_map(|config| [",\"config\":", config]));
                format!("{open},\"manifest\":{}{config}}}", self.manifest).into()
            }
            None => summary,
        }
    }

    pub fn bytes(&self) -> usize {
        self.summary.len() + self.manifest.len() + self.config.as_ref().map_or(0, String::len)
    }
}

/// `None` for the `unknown/unknown` under which builders list attestations. The baseline variants
/// are left out, as container runtimes do, so that `arm64/v8` equals a node's `arm64`.
fn platform_name(platform: Platform) -> Option<String> {
    let (os, architecture) = (&*platform.os?, &*platform.architecture?);
    if [os, architecture].iter().any(|part| matches!(*part, "" | "unknown")) {
        return None;
    }
    Some(match (architecture, platform.variant.as_deref().unwrap_or_default()) {
        (_, "") | ("arm64", "v8") | ("amd64", "v1") => format!("{os}/{architecture}"),
        (_, variant) => format!("{os}/{architecture}/{variant}"),
    })
}
