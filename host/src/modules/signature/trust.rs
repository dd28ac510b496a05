//! Whose signature is asked for, and whether a given one is theirs.

use std::{
    collections::BTreeMap,
    fmt::Display,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use reqwest::Url;
use serde_json::Value;
use sigstore_verify::{
    VerificationPolicy, Verifier,
    crypto::VerificationKey,
    trust_root::{SIGSTORE_PRODUCTION_TRUSTED_ROOT, TrustedRoot},
    types::{Artifact, DerPublicKey, Sha256Hash, SignatureContent},
};
use wadmit_core::{config::Verify, lookup::Signer, yaml};

use super::{
    format::{Claim, Signature},
    provider::{self, SCHEMES},
};

const GITHUB: &str = "https://github.com/";
const GITHUB_ISSUER: &str = "https://token.actions.githubusercontent.com";
const UNFIT_KEY: &str = "expected PEM public keys, as in cosign.pub: P-256, P-384, Ed25519 or RSA";

pub struct Trust {
    signer: Trusted,
    /// What the signer must have signed along with the digest.
    annotations: BTreeMap<String, String>,
}

enum Trusted {
    /// Each key under each scheme that it can sign with.
    Keys(Vec<VerificationKey>),
    Keyless {
        root: Root,
        identity: Identity,
        issuer: String,
    },
}

enum Identity {
    Exact(String),
    Prefix(String),
    Workflow { owner: String, repository: Option<String> },
}

/// The authorities and logs that vouch for keyless signatures.
#[derive(Clone)]
pub struct Root {
    pub json: Arc<str>,
    verifier: Arc<Verifier>,
}

/// Whom a verified certificate names.
struct Certified {
    identity: String,
    issuer: String,
    /// `owner/name` of the repository that a GitHub workflow ran for. The identity names the one that
    /// holds the workflow's file, which anybody's repository may call.
    repository: Option<String>,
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
    #[error("its signature lacks the annotation {0:?}, or has another value for it")]
    Annotation(String),
}

#[derive(Debug, thiserror::Error)]
#[error("cannot verify signatures with {}: {cause}", file.display())]
pub struct TrustError {
    file: PathBuf,
    cause: String,
}

#[derive(Debug, thiserror::Error)]
pub enum InvalidSigner {
    #[error("a key must be one public key in PEM: P-256, P-384, Ed25519 or RSA")]
    Key,
    #[error("a prefix must be a URL")]
    Prefix,
    #[error(transparent)]
    Root(#[from] TrustError),
}

impl TrustError {
    fn new(file: &Path, cause: impl Display) -> Self {
        Self { file: file.into(), cause: cause.to_string() }
    }
}

impl Root {
    /// The public one, unless a `file` is given. This blocks.
    pub fn read(file: Option<&Path>) -> Result<Self, TrustError> {
        provider::install();
        let (file, json) = match file {
            Some(file) => (file, text(file)?),
            None => (Path::new("the built-in root"), SIGSTORE_PRODUCTION_TRUSTED_ROOT.into()),
        };
        let root = TrustedRoot::from_json(&json).map_err(|error| TrustError::new(file, error))?;
        let verifier = Verifier::new(&root).map_err(|error| TrustError::new(file, error))?;
        Ok(Self { json: json.into(), verifier: verifier.into() })
    }

    /// The public one, which is parsed only once.
    fn public() -> Result<Self, TrustError> {
        static PUBLIC: OnceLock<Root> = OnceLock::new();
        let root = PUBLIC.get().cloned().map_or_else(|| Self::read(None), Ok)?;
        Ok(PUBLIC.get_or_init(|| root).clone())
    }
}

impl Trust {
    /// For a source of modules. This blocks.
    pub fn read(
        Verify { key, identity, issuer, trusted_root }: &Verify,
    ) -> Result<Self, TrustError> {
        // With neither, no certificate matches.
        let [identity, issuer] = [identity, issuer].map(|text| text.clone().unwrap_or_default());
        let identity = match identity.strip_suffix('*') {
            Some(start) => Identity::Prefix(start.into()),
            None => Identity::Exact(identity),
        };
        let signer = match key {
            Some(file) => {
                Trusted::Keys(keys(&text(file)?).ok_or_else(|| TrustError::new(file, UNFIT_KEY))?)
            }
            None => {
                Trusted::Keyless { root: Root::read(trusted_root.as_deref())?, identity, issuer }
            }
        };
        Ok(Self { signer, annotations: BTreeMap::new() })
    }

    /// For a plugin's query. With no `root`, it is the public one.
    pub fn of(
        signer: &Signer,
        annotations: &BTreeMap<String, String>,
        root: Option<&Root>,
    ) -> Result<Self, InvalidSigner> {
        let trust = |signer| Self { signer, annotations: annotations.clone() };
        let (issuer, identity) = match signer.clone() {
            Signer::Key(pem) => {
                // Of several, any one would be enough, and the plugin may have meant all.
                let keys = keys(&pem).filter(|_| pem.matches("-----BEGIN").count() == 1);
                return keys.map(Trusted::Keys).map(trust).ok_or(InvalidSigner::Key);
            }
            Signer::Keyless { issuer, identity } => (issuer, Identity::Exact(identity)),
            Signer::KeylessPrefix { issuer, url } => {
                // The slash keeps …/acme from matching …/acme-evil.
                let url = Url::parse(&url).map_err(|_| InvalidSigner::Prefix)?;
                (issuer, Identity::Prefix(format!("{}/", url.as_str().trim_end_matches('/'))))
            }
            Signer::GithubActions { owner, repository } => {
                (GITHUB_ISSUER.into(), Identity::Workflow { owner, repository })
            }
        };
        let root = root.cloned().map_or_else(Root::public, Ok)?;
        Ok(trust(Trusted::Keyless { root, identity, issuer }))
    }

    /// Whether this is the trusted signer's signature of the manifest with `digest`.
    pub fn check(&self, signature: &Signature, digest: &str) -> Result<(), Refusal> {
        let claim = signature.claim().ok_or(Refusal::Unsigned)?;
        let (subject, _) = claim.subjects.first().ok_or(Refusal::Unsigned)?;
        match &self.signer {
            Trusted::Keys(keys) => {
                let is_signer =
                    |key: &VerificationKey| key.verify(&claim.message, &claim.signature).is_ok();
                keys.iter().any(is_signer).then_some(()).ok_or(Refusal::OtherKey)?;
            }
            Trusted::Keyless { root, identity, issuer } => {
                let signer = signer(&root.verifier, &claim, subject)?;
                if !identity.matches(&signer) || signer.issuer != *issuer {
                    let Certified { identity, issuer, .. } = signer;
                    return Err(Refusal::OtherIdentity { identity, issuer });
                }
            }
        }
        let signed = claim.subjects.iter().find(|(subject, _)| subject == digest);
        let (_, annotations) = signed.ok_or_else(|| Refusal::OtherModule(subject.clone()))?;
        let lacks = |(key, wanted): &(&String, &String)| match &annotations[*key] {
            Value::String(text) => text != *wanted,
            scalar @ (Value::Bool(_) | Value::Number(_)) => {
                wanted.parse::<Value>().ok().as_ref() != Some(scalar)
            }
            _ => true,
        };
        self.annotations
            .iter()
            .find(lacks)
            .map_or(Ok(()), |(key, _)| Err(Refusal::Annotation(key.clone())))
    }
}

impl Identity {
    fn matches(&self, signer: &Certified) -> bool {
        match self {
            Self::Exact(wanted) => signer.identity == *wanted,
            Self::Prefix(start) => signer.identity.starts_with(start),
            Self::Workflow { owner, repository } => {
                let ran_for = signer.repository.as_deref().and_then(|it| it.split_once('/'));
                signer.identity.starts_with(GITHUB)
                    && ran_for.is_some_and(|(its_owner, name)| {
                        its_owner == owner && repository.as_ref().is_none_or(|it| it == name)
                    })
            }
        }
    }
}

/// The signer, once the chain, the logs' promises and the signature have been checked.
fn signer(verifier: &Verifier, claim: &Claim, subject: &str) -> Result<Certified, Refusal> {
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
    let repository = verified.certificate().and_then(|certificate| {
        let claims = &certificate.ci_claims;
        let current =
            claims.source_repository_uri.as_deref().and_then(|it| it.strip_prefix(GITHUB));
        current.or(claims.deprecated_github.workflow_repository.as_deref()).map(String::from)
    });
    Ok(Certified { identity: identity.as_str().into(), issuer: issuer.into(), repository })
}

/// `None` unless there are some, and all can be used.
fn keys(text: &str) -> Option<Vec<VerificationKey>> {
    provider::install();
    let mut keys = Vec::new();
    for block in pem::parse_many(text).ok()? {
        let (key, before) = (DerPublicKey::new(block.into_contents()), keys.len());
        let under =
            |(scheme, _): &(_, _)| VerificationKey::from_spki_with_scheme(&key, *scheme).ok();
        keys.extend(SCHEMES.iter().filter_map(under));
        if keys.len() == before {
            return None;
        }
    }
    Some(keys).filter(|keys| !keys.is_empty())
}

fn text(file: &Path) -> Result<String, TrustError> {
    let bytes = fs::read(file).map_err(|error| TrustError::new(file, error))?;
    yaml::decode(&bytes).map_err(|error| TrustError::new(file, error.message))
}
