//! Whose signature a source asks for, and whether a given one is theirs.

use std::{
    fmt::Display,
    fs,
    path::{Path, PathBuf},
};

use sigstore_verify::{
    VerificationPolicy, Verifier,
    crypto::VerificationKey,
    trust_root::{SIGSTORE_PRODUCTION_TRUSTED_ROOT, TrustedRoot},
    types::{Artifact, DerPublicKey, Sha256Hash, SignatureContent},
};
use wadmit_core::{config::Verify, yaml};

use super::{
    format::{Claim, Signature},
    provider::{self, SCHEMES},
};

pub enum Trust {
    /// Each key under each scheme that it can sign with.
    Keys(Vec<VerificationKey>),
    Keyless {
        verifier: Box<Verifier>,
        identity: String,
        issuer: String,
    },
}

/// Why a module's signatures will not do. A later variant says more than an earlier one.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Refusal {
    #[error("it is not signed: the registry has no cosign signature for it")]
    Unsigned,
    #[error("it is signed by someone else: its signature was not made with the key in `verify`")]
    OtherKey,
    #[error(
        "it is signed by someone else: its signature has no certificate and log entry, as a keyless one has"
    )]
    NotKeyless,
    #[error("it is signed by someone else: the trusted root does not vouch for its signature: {0}")]
    Untrusted(String),
    #[error("it is signed by someone else: {identity:?} of the issuer {issuer:?}")]
    OtherIdentity { identity: String, issuer: String },
    #[error("it carries another module's signature, which is for {0}")]
    OtherModule(String),
}

#[derive(Debug, thiserror::Error)]
#[error("cannot verify signatures with {}: {cause}", file.display())]
pub struct TrustError {
    file: PathBuf,
    cause: String,
}

impl TrustError {
    fn new(file: &Path, cause: impl Display) -> Self {
        Self { file: file.into(), cause: cause.to_string() }
    }
}

impl Trust {
    /// This blocks.
    pub fn read(
        Verify { key, identity, issuer, trusted_root }: &Verify,
    ) -> Result<Self, TrustError> {
        provider::install();
        if let Some(file) = key {
            return keys(file).map(Self::Keys);
        }
        let (file, json) = match trusted_root {
            Some(file) => (&**file, text(file)?),
            None => (Path::new("the built-in root"), SIGSTORE_PRODUCTION_TRUSTED_ROOT.into()),
        };
        let root = TrustedRoot::from_json(&json).map_err(|error| TrustError::new(file, error))?;
        let verifier = Verifier::new(&root).map_err(|error| TrustError::new(file, error))?;
        // With neither, no certificate matches.
        let [identity, issuer] = [identity, issuer].map(|text| text.clone().unwrap_or_default());
        Ok(Self::Keyless { verifier: verifier.into(), identity, issuer })
    }

    /// Whether this is the trusted signer's signature of the manifest with `digest`.
    pub fn check(&self, signature: &Signature, digest: &str) -> Result<(), Refusal> {
        let claim = signature.claim().ok_or(Refusal::Unsigned)?;
        let subject = claim.subjects.first().ok_or(Refusal::Unsigned)?;
        match self {
            Self::Keys(keys) => {
                let is_signer =
                    |key: &VerificationKey| key.verify(&claim.message, &claim.signature).is_ok();
                keys.iter().any(is_signer).then_some(()).ok_or(Refusal::OtherKey)?;
            }
            Self::Keyless { verifier, identity: wanted, issuer: wanted_issuer } => {
                let (identity, issuer) = signer(verifier, &claim, subject)?;
                let is_wanted = match wanted.strip_suffix('*') {
                    Some(start) => identity.starts_with(start),
                    None => identity == *wanted,
                };
                if !is_wanted || issuer != *wanted_issuer {
                    return Err(Refusal::OtherIdentity { identity, issuer });
                }
            }
        }
        let is_for_it = claim.subjects.iter().any(|subject| subject == digest);
        is_for_it.then_some(()).ok_or_else(|| Refusal::OtherModule(subject.clone()))
    }
}

/// The identity and the issuer, once the chain, the logs' promises and the signature have been checked.
fn signer(verifier: &Verifier, claim: &Claim, subject: &str) -> Result<(String, String), Refusal> {
    let bundle = claim.bundle.as_ref().ok_or(Refusal::NotKeyless)?;
    // It is checked against its own subject, so that another module's can be told from a forged one.
    let artifact = match &bundle.content {
        SignatureContent::DsseEnvelope(_) => {
            let hash = Sha256Hash::from_hex(subject.trim_start_matches("sha256:"));
            Artifact::from(hash.map_err(|_| Refusal::Unsigned)?)
        }
        _ => Artifact::from(&claim.message),
    };
    let verify = || {
        verifier
            .verify(artifact, bundle, &VerificationPolicy::any_identity())
            .map_err(|error| Refusal::Untrusted(error.to_string()))
    };
    let verified = provider::knowing(&claim.message, verify)?;
    let (identity, issuer) =
        verified.identity().zip(verified.issuer()).ok_or(Refusal::NotKeyless)?;
    Ok((identity.as_str().into(), issuer.into()))
}

fn keys(file: &Path) -> Result<Vec<VerificationKey>, TrustError> {
    let unfit = || {
        TrustError::new(
            file,
            "expected PEM public keys, as in cosign.pub: P-256, P-384, Ed25519 or RSA",
        )
    };
    let mut keys = Vec::new();
    for block in pem::parse_many(text(file)?).map_err(|_| unfit())? {
        let (key, before) = (DerPublicKey::new(block.into_contents()), keys.len());
        let under =
            |(scheme, _): &(_, _)| VerificationKey::from_spki_with_scheme(&key, *scheme).ok();
        keys.extend(SCHEMES.iter().filter_map(under));
        if keys.len() == before {
            return Err(unfit());
        }
    }
    if keys.is_empty() { Err(unfit()) } else { Ok(keys) }
}

fn text(file: &Path) -> Result<String, TrustError> {
    let bytes = fs::read(file).map_err(|error| TrustError::new(file, error))?;
    yaml::decode(&bytes).map_err(|error| TrustError::new(file, error.message))
}
