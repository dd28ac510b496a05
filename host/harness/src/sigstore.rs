//! Signatures in cosign's two formats, by a key or through a Sigstore of the test's own: a CA, a
//! certificate log and a transparency log, which are only their keys.

use std::time::{SystemTime, UNIX_EPOCH};

use base64::{Engine, prelude::BASE64_STANDARD};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CustomExtension, DnType,
    ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose, PublicKeyData, SanType, SigningKey,
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use wadmit_core::digest::{hex, sha256};

pub const BUNDLE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
pub const LEGACY: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
/// The predicate that makes a statement a signature.
pub const SIGNS: &str = "https://sigstore.dev/cosign/sign/v1";
const IN_TOTO: &str = "application/vnd.in-toto+json";

pub struct Sigstore {
    ca: CertifiedIssuer<'static, KeyPair>,
    certificate_log: KeyPair,
    log: KeyPair,
}

pub struct Signer<'a> {
    pub key: KeyPair,
    /// For a keyless signer.
    certified: Option<(rcgen::Certificate, &'a Sigstore)>,
    /// When the log saw its signatures, in seconds since 1970.
    pub time: u64,
}

fn base64(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

fn p256() -> KeyPair {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap()
}

fn key_id(key: &KeyPair) -> Vec<u8> {
    Sha256::digest(key.subject_public_key_info()).to_vec()
}

/// `bytes` after their length, as TLS writes it in this many bytes.
fn sized(width: usize, bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u64).to_be_bytes()[8 - width..], bytes].concat()
}

impl Sigstore {
    pub fn generate() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        params.distinguished_name.push(DnType::CommonName, "test-fulcio");
        let ca = CertifiedIssuer::self_signed(params, p256()).unwrap();
        Self { ca, certificate_log: p256(), log: p256() }
    }

    /// Its `trusted_root.json`.
    pub fn trusted_root(&self) -> Value {
        let always = json!({"start": "2020-01-01T00:00:00Z"});
        let log = |key: &KeyPair| {
            let raw = base64(key.subject_public_key_info());
            json!([{
                "baseUrl": "https://localhost", "hashAlgorithm": "SHA2_256", "logId": {"keyId": base64(key_id(key))},
                "publicKey": {"rawBytes": raw, "keyDetails": "PKIX_ECDSA_P256_SHA_256", "validFor": always},
            }])
        };
        json!({
            "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
            "tlogs": log(&self.log), "ctlogs": log(&self.certificate_log),
            "certificateAuthorities": [{
                "subject": {"organization": "test", "commonName": "test-fulcio"}, "uri": "https://localhost",
                "certChain": {"certificates": [{"rawBytes": base64(self.ca.der())}]}, "validFor": always,
            }],
        })
    }

    /// Someone who was given a certificate for ten minutes, an hour ago, and signed within them.
    pub fn signer(&self, identity: &str, issuer: &str) -> Signer<'_> {
        self.signer_with(identity, issuer, None)
    }

    /// The same with one more of Fulcio's extensions: the last number of its OID, and its text.
    pub fn signer_with(
        &self,
        identity: &str,
        issuer: &str,
        claim: Option<(u64, &str)>,
    ) -> Signer<'_> {
        let issued = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() - 3600;
        let at =
            |seconds| rcgen::date_time_ymd(1970, 1, 1) + std::time::Duration::from_secs(seconds);
        let (key, mut params) = (p256(), CertificateParams::default());
        (params.not_before, params.not_after) = (at(issued), at(issued + 600));
        params.serial_number = Some(issued.into());
        params.subject_alt_names = vec![SanType::URI(identity.try_into().unwrap())];
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::CodeSigning];
        // Fulcio names the issuer twice. Its extensions are bare text before the eighth, and then DER.
        let extension = CustomExtension::from_oid_content;
        for (number, text) in [(1, issuer), (8, issuer)].into_iter().chain(claim) {
            let der = [&[0x0c], &sized(1, text.as_bytes())[..]].concat();
            let content = if number < 8 { text.into() } else { der };
            params
                .custom_extensions
                .push(extension(&[1, 3, 6, 1, 4, 1, 57264, 1, number], content));
        }
        let stamp = self.timestamp(params.signed_by(&key, &self.ca).unwrap().der(), issued);
        params.custom_extensions.push(extension(&[1, 3, 6, 1, 4, 1, 11129, 2, 4, 2], stamp));
        let certificate = params.signed_by(&key, &self.ca).unwrap();
        Signer { key, certified: Some((certificate, self)), time: issued + 1 }
    }

    /// The certificate log's promise, as the extension that RFC 6962 embeds.
    fn timestamp(&self, certificate: &[u8], seconds: u64) -> Vec<u8> {
        // Two sequences open a certificate, each with a length of two bytes. The inner one is signed.
        let length = usize::from(u16::from_be_bytes([certificate[6], certificate[7]]));
        let (unsigned, time) = (&certificate[4..8 + length], (1000 * seconds).to_be_bytes());
        let entry = [&[0, 1][..], &key_id(self.ca.key()), &sized(3, unsigned)].concat();
        let signature = self.certificate_log.sign(&[&[0, 0], &time[..], &entry, &[0, 0]].concat());
        let (log, signature) = (key_id(&self.certificate_log), sized(2, &signature.unwrap()));
        let stamp = [&[0][..], &log, &time, &[0, 0, 4, 3], &signature].concat();
        [&[0x04], &sized(1, &sized(2, &sized(2, &stamp)))[..]].concat()
    }

    /// The log's promise to include `body`, and what that signs.
    fn receipt(&self, body: &str, time: u64) -> Value {
        let log = hex(&key_id(&self.log));
        let entry =
            json!({"body": base64(body), "integratedTime": time, "logID": log, "logIndex": 0});
        let promise = base64(self.log.sign(entry.to_string().as_bytes()).unwrap());
        json!({"SignedEntryTimestamp": promise, "Payload": entry})
    }

    /// A bundle's entry of a log that holds only `body`.
    fn entry(&self, body: &str, time: u64) -> Value {
        let root = base64(Sha256::digest(format!("\0{body}")));
        let head = format!("localhost - 1\n1\n{root}\n");
        let signature =
            [&key_id(&self.log)[..4], &self.log.sign(head.as_bytes()).unwrap()].concat();
        let checkpoint = format!("{head}\n\u{2014} localhost {}\n", base64(signature));
        json!({
            "logIndex": "0", "logId": {"keyId": base64(key_id(&self.log))},
            "kindVersion": {"kind": "dsse", "version": "0.0.1"},
            "integratedTime": time.to_string(), "canonicalizedBody": base64(body),
            "inclusionPromise": {"signedEntryTimestamp": self.receipt(body, time)["SignedEntryTimestamp"]},
            "inclusionProof": {
                "logIndex": "0", "treeSize": "1", "rootHash": root, "hashes": [],
                "checkpoint": {"envelope": checkpoint},
            },
        })
    }
}

impl Signer<'_> {
    pub fn with_new_key() -> Self {
        Self { key: p256(), certified: None, time: 0 }
    }

    /// A bundle that makes a statement of this type about the manifest with `digest`.
    pub fn bundle(&self, digest: &str, predicate_type: &str) -> Value {
        let statement = json!({
            "_type": "https://in-toto.io/Statement/v1", "predicateType": predicate_type, "predicate": {},
            "subject": [{"digest": {"sha256": digest.strip_prefix("sha256:")}}],
        });
        let statement = statement.to_string();
        let signed = format!("DSSEv1 {} {IN_TOTO} {} {statement}", IN_TOTO.len(), statement.len());
        let signature = base64(self.key.sign(signed.as_bytes()).unwrap());
        let envelope = json!({"payload": base64(&statement), "payloadType": IN_TOTO, "signatures": [{"sig": signature}]});
        let material = match &self.certified {
            None => json!({"publicKey": {"hint": base64(key_id(&self.key))}}),
            Some((certificate, sigstore)) => {
                let body = json!({"apiVersion": "0.0.1", "kind": "dsse", "spec": {
                    "envelopeHash": hash(&envelope.to_string()), "payloadHash": hash(&statement),
                    "signatures": [{"signature": signature, "verifier": base64(certificate.pem())}],
                }});
                let entry = sigstore.entry(&body.to_string(), self.time);
                json!({"certificate": {"rawBytes": base64(certificate.der())}, "tlogEntries": [entry]})
            }
        };
        json!({"mediaType": BUNDLE, "verificationMaterial": material, "dsseEnvelope": envelope})
    }

    /// The layer of a legacy signature, and its annotations.
    pub fn legacy(&self, digest: &str) -> (String, Value) {
        let payload = json!({"critical": {
            "identity": {"docker-reference": "any"}, "image": {"docker-manifest-digest": digest},
            "type": "cosign container image signature",
        }, "optional": null});
        let payload = payload.to_string();
        let signature = base64(self.key.sign(payload.as_bytes()).unwrap());
        let mut annotations = json!({"dev.cosignproject.cosign/signature": signature});
        if let Some((certificate, sigstore)) = &self.certified {
            let body = json!({"apiVersion": "0.0.1", "kind": "hashedrekord", "spec": {
                "data": {"hash": hash(&payload)},
                "signature": {"content": signature, "publicKey": {"content": base64(certificate.pem())}},
            }});
            let receipt = sigstore.receipt(&body.to_string(), self.time);
            annotations["dev.sigstore.cosign/certificate"] = certificate.pem().into();
            annotations["dev.sigstore.cosign/bundle"] = receipt.to_string().into();
        }
        (payload, annotations)
    }
}

fn hash(text: &str) -> Value {
    json!({"algorithm": "sha256", "value": sha256(text.as_bytes())})
}
