//! Reading either format of signature into one shape. Nothing here is verified yet.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sigstore_verify::types::{Bundle, Sha256Hash, SignatureBytes, SignatureContent};

/// As the registry holds it, and as the cache keeps it.
#[derive(Serialize, Deserialize)]
pub enum Signature {
    /// A Sigstore bundle, in JSON.
    Bundle(String),
    /// What cosign wrote before version 3: the signature is among the layer's annotations.
    Legacy { payload: String, annotations: Value },
}

/// A statement that someone signed the manifest of some digest.
pub(in crate::modules) struct Claim {
    /// The digests that the signed message names, each with the signer's annotations.
    pub subjects: Vec<(String, Value)>,
    pub message: Vec<u8>,
    pub signature: SignatureBytes,
    /// With the signer's certificate and the log's receipt, if it is keyless.
    pub bundle: Option<Bundle>,
}

impl Signature {
    /// `None` for anything else, such as an attestation, which says something other than "I sign this".
    pub(in crate::modules) fn claim(&self) -> Option<Claim> {
        match self {
            Self::Bundle(json) => from_bundle(Bundle::from_json(json).ok()?),
            Self::Legacy { payload, annotations } => from_legacy(payload, annotations),
        }
    }
}

fn from_bundle(bundle: Bundle) -> Option<Claim> {
    let SignatureContent::DsseEnvelope(envelope) = &bundle.content else { return None };
    let statement: Value = serde_json::from_slice(envelope.payload.as_bytes()).ok()?;
    if envelope.payload_type != "application/vnd.in-toto+json"
        || statement["predicateType"] != "https://sigstore.dev/cosign/sign/v1"
    {
        return None;
    }
    let subjects = statement["subject"].as_array()?.iter();
    let subjects = subjects.filter_map(|it| {
        Some((format!("sha256:{}", it["digest"]["sha256"].as_str()?), it["annotations"].clone()))
    });
    Some(Claim {
        subjects: subjects.collect(),
        message: envelope.pae(),
        signature: envelope.signature.sig.clone(),
        bundle: bundle.signing_certificate().is_some().then_some(bundle),
    })
}

fn from_legacy(payload: &str, annotations: &Value) -> Option<Claim> {
    let signed: Value = serde_json::from_str(payload).ok()?;
    let (critical, optional) = (&signed["critical"], signed["optional"].clone());
    if critical["type"] != "cosign container image signature" {
        return None;
    }
    let signature = annotations["dev.cosignproject.cosign/signature"].as_str()?;
    Some(Claim {
        subjects: vec![(critical["image"]["docker-manifest-digest"].as_str()?.into(), optional)],
        message: payload.into(),
        signature: SignatureBytes::new(BASE64_STANDARD.decode(signature).ok()?),
        bundle: as_bundle(signature, annotations),
    })
}

/// The first version of the bundle holds the same things as a legacy keyless signature's annotations.
fn as_bundle(signature: &str, annotations: &Value) -> Option<Bundle> {
    let text = |key: &str| annotations[format!("dev.sigstore.cosign/{key}")].as_str();
    let certificate = BASE64_STANDARD.encode(pem::parse(text("certificate")?).ok()?.contents());
    let receipt: Value = serde_json::from_str(text("bundle")?).ok()?;
    let entry = &receipt["Payload"];
    let log = Sha256Hash::from_hex(entry["logID"].as_str()?).ok()?;
    let bundle = json!({
        "mediaType": "application/vnd.dev.sigstore.bundle+json;version=0.1",
        "messageSignature": {"signature": signature},
        "verificationMaterial": {
            "x509CertificateChain": {"certificates": [{"rawBytes": certificate}]},
            "tlogEntries": [{
                "logIndex": entry["logIndex"].to_string(),
                "logId": {"keyId": BASE64_STANDARD.encode(log.as_bytes())},
                "kindVersion": {"kind": "hashedrekord", "version": "0.0.1"},
                "integratedTime": entry["integratedTime"].to_string(),
                "inclusionPromise": {"signedEntryTimestamp": receipt["SignedEntryTimestamp"]},
                "canonicalizedBody": entry["body"],
            }],
        },
    });
    Bundle::from_json(&bundle.to_string()).ok()
}
