//! Certificates.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::unique;

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// In PEM.
pub struct KeyAndCert {
    pub key: String,
    pub cert: String,
}

impl Authority {
    pub fn generate() -> Self {
        Self::generate_with(|_| {})
    }

    pub fn generate_with(edit: impl FnOnce(&mut CertificateParams)) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, unique("test-ca"));
        edit(&mut params);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// A server's or client's certificate for these DNS names and IP addresses.
    pub fn issue(&self, names: &[&str]) -> KeyAndCert {
        let names: Vec<_> = names.iter().map(ToString::to_string).collect();
        let key = KeyPair::generate().unwrap();
        let cert = CertificateParams::new(names).unwrap().signed_by(&key, &self.0).unwrap();
        KeyAndCert { key: key.serialize_pem(), cert: cert.pem() }
    }
}
