//! Certificates and keys that have been read and checked.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use rustls::{
    pki_types::{PrivateKeyDer, pem::PemObject},
    sign::CertifiedKey,
};
use serde::{Deserialize, Serialize};
use x509_parser::{certificate::X509Certificate, extensions::GeneralName, time::ASN1Time};

use super::text::{Pem, PemError, x509};

/// A certificate that the API server is told to trust, as the base64 of its DER.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Ca(String);

impl Ca {
    /// Every certificate in a PEM bundle; at least one.
    pub fn parse_all(pem: &Pem) -> Result<Vec<Self>, PemError> {
        Ok(pem.certificates()?.iter().map(|der| Self(BASE64_STANDARD.encode(der))).collect())
    }

    pub fn bundle<'a>(cas: impl IntoIterator<Item = &'a Self>) -> String {
        let config = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
        let encode = |der| pem::encode_config(&pem::Pem::new("CERTIFICATE", der), config);
        cas.into_iter().filter_map(Self::der).map(encode).collect()
    }

    fn der(&self) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(&self.0).ok()
    }
}

/// A certificate chain with the key that belongs to it.
#[derive(Clone, Debug)]
pub struct Identity {
    pub key: Arc<CertifiedKey>,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
    pub(super) names: Vec<String>,
}

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        self.key.cert == other.key.cert
    }
}

impl Identity {
    pub fn parse(certificate: &Pem, key: &Pem) -> Result<Self, PemError> {
        let chain = certificate.certificates()?;
        // The parser's own message might quote the key.
        let private = PrivateKeyDer::from_pem_slice(&key.text);
        let private = private.map_err(|_| key.error("holds no unencrypted PEM private key"))?;
        let leaf =
            x509(&chain[0]).ok_or_else(|| certificate.error("is not an X.509 certificate"))?;
        let time = |time: ASN1Time| Timestamp::from_second(time.timestamp());
        let not_before = time(leaf.validity().not_before).unwrap_or(Timestamp::MIN);
        let not_after = time(leaf.validity().not_after).unwrap_or(Timestamp::MAX);
        let names = dns_names(&leaf);
        let provider = crate::crypto::provider();
        let origin = &certificate.origin;
        let key =
            CertifiedKey::from_der(chain, private, &provider).map_err(|error| match error {
                rustls::Error::InconsistentKeys(_) => {
                    key.error(format!("the key does not match {origin}"))
                }
                error => key.error(format!("cannot be used with {origin}: {error}")),
            })?;
        Ok(Self { key: Arc::new(key), not_before, not_after, names })
    }

    /// The CA that the API server needs in order to accept this chain.
    pub fn signer<'a>(&self, cas: &'a [Ca]) -> Option<&'a Ca> {
        let chain: Vec<_> = self.key.cert.iter().filter_map(|der| x509(der)).collect();
        cas.iter().find(|ca| {
            let der = ca.der().unwrap_or_default();
            let Some(ca) = x509(&der) else { return false };
            chain.iter().any(|certificate| {
                certificate.as_raw() == der
                    || certificate.verify_signature(Some(ca.public_key())).is_ok()
            })
        })
    }

    pub fn is_valid_at(&self, time: Timestamp) -> bool {
        (self.not_before..self.not_after).contains(&time)
    }

    /// Whether a client that asks for the DNS name `host` accepts this certificate.
    pub fn is_for(&self, host: &str) -> bool {
        let wildcard = host.split_once('.').map(|(_, parent)| format!("*.{parent}"));
        let mut names = self.names.iter().map(|name| name.to_ascii_lowercase());
        names.any(|name| name == host || Some(name) == wildcard)
    }
}

fn dns_names(certificate: &X509Certificate) -> Vec<String> {
    let extension = certificate.subject_alternative_name().ok().flatten();
    let names = extension.iter().flat_map(|extension| &extension.value.general_names);
    names
        .filter_map(|name| match name {
            GeneralName::DNSName(name) => Some((*name).to_owned()),
            _ => None,
        })
        .collect()
}
