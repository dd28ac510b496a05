//! Certificates.

use std::{net::SocketAddr, sync::Arc};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{
    ClientConfig, RootCertStore,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, pem::PemObject},
};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::objects::unique;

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

#[expect(deprecated, reason = "the host uses ring")]
pub(super) fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Chooses the host's cryptography for this process's HTTP clients.
pub fn install_crypto() {
    // Fails only if it is installed already.
    _ = provider().install_default();
}

/// Whether a new connection that trusts only `bundle` accepts the host's certificate for `name`.
pub async fn handshake(address: SocketAddr, name: &str, bundle: &str) -> std::io::Result<()> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(bundle.as_bytes()).flatten());
    let config = ClientConfig::builder_with_provider(Arc::new(provider()))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let stream = TcpStream::connect(address).await?;
    let name = name.to_owned().try_into().unwrap();
    TlsConnector::from(Arc::new(config)).connect(name, stream).await.map(drop)
}
