//! Making a CA and the one serving certificate that it will ever sign.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use time::OffsetDateTime;

use super::{
    identity::{Ca, Identity},
    text::{Pem, PemError},
};

/// How far behind the issuer's clock an API server's may be.
const BACKDATE: SignedDuration = SignedDuration::from_hours(1);

/// P-256. With rcgen's default, P-384, each handshake takes over 2 ms of a thread that serves I/O.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
}

/// A serving certificate and its key, as stored and as used.
#[derive(Clone, PartialEq)]
pub(in crate::control) struct Pair {
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
    pub identity: Identity,
    pub signer: Ca,
}

impl Pair {
    /// The CA's key is dropped here, so whoever reads the Secret cannot mint certificates.
    pub fn issue(host: &str, now: Timestamp, validity: Duration) -> anyhow::Result<Self> {
        let params = |names: Vec<String>, common_name: String| -> anyhow::Result<_> {
            let mut params = CertificateParams::new(names)?;
            params.distinguished_name.push(DnType::CommonName, common_name);
            params.not_before = OffsetDateTime::from_unix_timestamp((now - BACKDATE).as_second())?;
            params.not_after =
                OffsetDateTime::from_unix_timestamp(now.checked_add(validity)?.as_second())?;
            Ok(params)
        };
        // Two CAs share a bundle during a rotation, and some clients tell them apart by name alone.
        let mut ca = params(Vec::new(), format!("wadmit CA {:016x}", fastrand::u64(..)))?;
        ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        ca.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let ca = CertifiedIssuer::self_signed(ca, new_key()?)?;

        let names = vec![host.to_owned(), format!("{host}.cluster.local")];
        let mut leaf = params(names, "wadmit".to_owned())?;
        leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        leaf.use_authority_key_identifier_extension = true;
        let key = new_key()?;
        let certificate = leaf.signed_by(&key, &ca)?.pem();

        let pem = |text: String| Pem::new("the new certificate", text);
        let cas = Ca::parse_all(&pem(ca.pem()))?;
        Ok(Self::parse(pem(certificate), pem(key.serialize_pem()), &cas)?)
    }

    pub fn parse(certificate: Pem, key: Pem, cas: &[Ca]) -> Result<Self, PemError> {
        let identity = Identity::parse(&certificate, &key)?;
        let signer =
            identity.signer(cas).ok_or_else(|| certificate.error("no CA in ca.crt signed it"))?;
        Ok(Self { certificate: certificate.text, key: key.text, signer: signer.clone(), identity })
    }

    /// Whether two thirds of its life have passed. That is its own life, not `--cert-validity`,
    /// so replicas with different flags agree. One that is not valid yet is due too: a wrong clock
    /// made it.
    pub fn is_due(&self, now: Timestamp) -> bool {
        let Identity { not_before, not_after, .. } = self.identity;
        let life = not_after.duration_since(not_before) - BACKDATE;
        now < not_before || not_after.duration_since(now) <= life / 3
    }
}

#[cfg(test)]
pub(super) mod samples {
    use super::*;

    pub const HOST: &str = "wadmit.wadmit.svc";
    pub const VALIDITY: Duration = Duration::from_secs(90 * 86_400);

    pub fn day(day: i64) -> Timestamp {
        Timestamp::from_second(1_800_000_000 + day * 86_400).unwrap()
    }

    /// Issued on day 0, due on day 60, expired on day 90.
    pub fn pair() -> Pair {
        Pair::issue(HOST, day(0), VALIDITY).unwrap()
    }
}

#[test]
fn the_serving_key_is_one_that_handshakes_are_quick_with() {
    let pair = Pair::issue("a.b.svc", Timestamp::now(), Duration::from_secs(3600)).unwrap();
    let key = KeyPair::from_pem(str::from_utf8(&pair.key).unwrap()).unwrap();
    assert_eq!(key.algorithm(), &rcgen::PKCS_ECDSA_P256_SHA256);
}
