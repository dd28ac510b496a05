//! Looking for a module's signatures in the three places where cosign keeps them.

use http::StatusCode;

use super::{
    format::Signature,
    trust::{Refusal, Trust},
};
use crate::registry::{Descriptor, Manifest, RegistryError, Session};

const BUNDLE: &str = "application/vnd.dev.sigstore.bundle";
const LEGACY: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
/// What cosign 3.0 lists a bundle as, where the registry has no referrers API.
const EMPTY: &str = "application/vnd.oci.empty.v1+json";

/// Of the manifests in an index, and of the signatures in all.
const MOST: usize = 64;
/// A larger bundle is an attestation, such as an SBOM.
const SIGNATURE_BYTES: usize = 256 << 10;

type Result<T> = std::result::Result<T, RegistryError>;

/// The first signature of `digest` that `trust` accepts, or the most telling reason for having none.
pub async fn find(
    session: &mut Session,
    digest: &str,
    trust: &Trust,
) -> Result<std::result::Result<Signature, Refusal>> {
    let tag = digest.replace(':', "-");
    let (mut refusal, mut failure, mut left) = (Refusal::Unsigned, None, MOST);
    for tag in [None, Some(tag.clone()), Some(format!("{tag}.sig"))] {
        let search = async {
            let listing = match tag {
                None => session.referrers(digest).await.map_err(absent_without_api),
                Some(tag) => session.manifest(&tag).await.map(|(manifest, _)| manifest),
            };
            let Some(listing) = present(listing)? else { return Ok(None) };
            for layer in layers(session, listing).await?.into_iter().take(left) {
                left -= 1;
                let Some(signature) = download(session, layer).await? else { continue };
                match trust.check(&signature, digest) {
                    Ok(()) => return Ok(Some(signature)),
                    Err(why) if why > refusal => refusal = why,
                    Err(_) => {}
                }
            }
            Result::Ok(None)
        };
        match search.await {
            Ok(Some(signature)) => return Ok(Ok(signature)),
            Ok(None) => {}
            Err(error) if error.is_unreachable() => return Err(error),
            // Trouble in one place must not hide a signature in the next.
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    if refusal == Refusal::Unsigned && failure.is_none() {
        // A mistyped repository or digest has no signature either.
        session.manifest_digest(digest).await?;
    }
    failure.map_or(Ok(Err(refusal)), Err)
}

/// Registries that lack the referrers API answer in many ways. ghcr.io redirects to its web site.
fn absent_without_api(error: RegistryError) -> RegistryError {
    match error {
        RegistryError::Status { status, .. } | RegistryError::RepositoryClosed { status, .. }
            if status.is_client_error() || status == StatusCode::NOT_IMPLEMENTED =>
        {
            RegistryError::NotFound
        }
        RegistryError::Protocol(_) | RegistryError::UrlRefused { .. } => RegistryError::NotFound,
        other => other,
    }
}

fn present(manifest: Result<Manifest>) -> Result<Option<Manifest>> {
    match manifest {
        Err(RegistryError::NotFound) => Ok(None),
        other => other.map(Some),
    }
}

/// The layers that may be signatures, newest first.
async fn layers(session: &mut Session, listing: Manifest) -> Result<Vec<Descriptor>> {
    let may_sign = |layer: &Descriptor| {
        let is_typed = layer.media_type == LEGACY || layer.media_type.starts_with(BUNDLE);
        is_typed && layer.size <= SIGNATURE_BYTES
    };
    let entries = match listing {
        Manifest::Image { layers, .. } => {
            return Ok(layers.into_iter().rev().filter(may_sign).collect());
        }
        Manifest::Index { manifests, .. } => manifests.into_iter().rev(),
    };
    let entries = entries.filter(|entry| {
        let kind = entry.artifact_type.as_deref().unwrap_or(EMPTY);
        kind == EMPTY || kind.starts_with("application/vnd.dev.")
    });
    let mut found = Vec::new();
    for entry in Vec::from_iter(entries.take(MOST)) {
        let manifest = present(session.manifest_by_digest(&entry.digest).await)?;
        if let Some(Manifest::Image { layers, .. }) = manifest {
            // Each manifest could hold megabytes of annotations, and many of them are kept here.
            let is_small =
                |layer: &Descriptor| layer.annotations.to_string().len() <= SIGNATURE_BYTES / 8;
            found.extend(layers.into_iter().find(may_sign).filter(is_small));
        }
    }
    Ok(found)
}

async fn download(session: &mut Session, layer: Descriptor) -> Result<Option<Signature>> {
    let content = session.blob(&layer.digest, SIGNATURE_BYTES).await?;
    let text = content.and_then(|content| String::from_utf8(content.bytes).ok());
    Ok(text.map(|text| match &*layer.media_type {
        LEGACY => Signature::Legacy { payload: text, annotations: layer.annotations },
        _ => Signature::Bundle(text),
    }))
}
