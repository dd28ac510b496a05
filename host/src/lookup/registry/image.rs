//! What a manifest says about an image.

use std::{collections::BTreeSet, sync::Arc};

use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha384, Sha512};
use wadmit_core::{
    digest::{hex, sha256},
    lookup::{LookupError, LookupResult, Miss},
};

use super::{
    reference::Reference,
    session::{Session, Trouble, unavailable},
};

const MANIFEST_TYPES: [&str; 4] = [
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
];

const CONFIG_TYPES: [&str; 2] =
    ["application/vnd.oci.image.config.v1+json", "application/vnd.docker.container.image.v1+json"];

#[derive(Deserialize)]
#[serde(untagged)]
enum Manifest {
    Image { config: Descriptor },
    Index { manifests: Vec<Descriptor> },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    media_type: String,
    digest: String,
    platform: Option<Config>,
}

pub(super) struct Image {
    digest: String,
    /// `{"digest":…,"platforms":[…]}`
    summary: Arc<str>,
    manifest: String,
    /// Only a single image has one.
    pub config: Option<String>,
}

/// What an image runs on, as its config or an index's entry says it.
#[derive(Deserialize)]
struct Config {
    os: Option<String>,
    architecture: Option<String>,
    variant: Option<String>,
}

impl Image {
    /// Without a `digest`, it has that of its manifest.
    pub fn new(digest: Option<&str>, platforms: Vec<String>, manifest: String) -> Self {
        let digest =
            digest.map_or_else(|| format!("sha256:{}", sha256(manifest.as_bytes())), Into::into);
        let summary = json!({"digest": digest, "platforms": BTreeSet::from_iter(platforms)});
        Self { digest, summary: summary.to_string().into(), manifest, config: None }
    }

    /// Gives `held` back if it is still current. Docker Hub counts a GET as a pull, and a HEAD not.
    pub async fn fetch(
        session: &mut Session<'_>,
        reference: &Reference,
        held: Option<Arc<Self>>,
    ) -> LookupResult<Arc<Self>> {
        let (path, accept) =
            (format!("manifests/{}", reference.version), MANIFEST_TYPES.join(", "));
        if let Some(held) = held {
            match session.digest(&path, &accept).await {
                Ok(Some(now)) if now == held.digest => return Ok(held),
                Err(error) if matches!(session.trouble, Some(Trouble::Throttled(_))) => {
                    return Err(error);
                }
                // Whatever else is wrong with a HEAD, the GET tells better.
                _ => {}
            }
        }
        let body = session.get(&path, &accept).await?.ok_or_else(not_found)?;
        reference.digest().map_or(Ok(()), |digest| verify(&body, digest))?;
        let unreadable = || unavailable("the registry's answer is no Docker or OCI manifest");
        let manifest = String::from_utf8(body).map_err(|_| unreadable())?;
        let mut config = None;
        let platforms = match serde_json::from_str(&manifest).map_err(|_| unreadable())? {
            Manifest::Index { manifests } => {
                manifests.into_iter().filter_map(|entry| entry.platform?.platform()).collect()
            }
            Manifest::Image { config: descriptor } => {
                config = own_config(session, &descriptor).await?;
                config.as_deref().map(own_platform).transpose()?.into_iter().flatten().collect()
            }
        };
        Ok(Arc::new(Self { config, ..Self::new(reference.digest(), platforms, manifest) }))
    }

    pub fn to_json(&self, with_manifest: bool) -> Arc<str> {
        match self.summary.strip_suffix('}').filter(|_| with_manifest) {
            Some(open) => {
                let config = self.config.iter().flat_map(|config| [",\"config\":", config]);
                let config = String::from_iter(config);
                format!("{open},\"manifest\":{}{config}}}", self.manifest).into()
            }
            None => self.summary.clone(),
        }
    }

    pub fn bytes(&self) -> usize {
        self.summary.len() + self.manifest.len() + self.config.as_ref().map_or(0, String::len)
    }
}

pub(super) fn not_found() -> LookupError {
    Miss::NotFound.because("the registry has no such image")
}

/// A single image's config. An artifact, such as a chart, has none.
async fn own_config(
    session: &mut Session<'_>,
    config: &Descriptor,
) -> LookupResult<Option<String>> {
    if !CONFIG_TYPES.contains(&&*config.media_type) {
        return Ok(None);
    }
    // Whoever pushed the image wrote this, and it is about to become part of a URL.
    if !config.digest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b':') {
        return Err(unavailable("the manifest's config has an invalid digest"));
    }
    let body = session.get(&format!("blobs/{}", config.digest), "*/*").await?;
    let body = body.ok_or_else(|| unavailable("the registry lacks the image's config"))?;
    verify(&body, &config.digest)?;
    String::from_utf8(body).map(Some).map_err(|_| invalid_config())
}

fn invalid_config() -> LookupError {
    unavailable("the image's config is invalid")
}

fn own_platform(config: &str) -> LookupResult<Option<String>> {
    let config: Config = serde_json::from_str(config).map_err(|_| invalid_config())?;
    Ok(config.platform())
}

impl Config {
    fn platform(self) -> Option<String> {
        platform(&self.os?, &self.architecture?, self.variant)
    }
}

/// `None` for the `unknown/unknown` under which builders list attestations. The baseline variants
/// are left out, as container runtimes do, so that `arm64/v8` equals a node's `arm64`.
fn platform(os: &str, architecture: &str, variant: Option<String>) -> Option<String> {
    if [os, architecture].iter().any(|part| matches!(*part, "" | "unknown")) {
        return None;
    }
    Some(match (architecture, variant.as_deref().unwrap_or_default()) {
        (_, "") | ("arm64", "v8") | ("amd64", "v1") => format!("{os}/{architecture}"),
        (_, variant) => format!("{os}/{architecture}/{variant}"),
    })
}

fn verify(body: &[u8], digest: &str) -> LookupResult<()> {
    let matches = match digest.split_once(':') {
        Some(("sha256", sum)) => sha256(body) == sum,
        Some(("sha384", sum)) => hex(&Sha384::digest(body)) == sum,
        Some(("sha512", sum)) => hex(&Sha512::digest(body)) == sum,
        _ => false,
    };
    matches.then_some(()).ok_or_else(|| unavailable("the registry's answer has another digest"))
}
