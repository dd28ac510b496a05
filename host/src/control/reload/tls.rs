//! The TLS settings for a certificate, and whom it is served to.

use std::sync::Arc;

use rustls::{
    RootCertStore, ServerConfig,
    server::{WebPkiClientVerifier, danger::ClientCertVerifier},
    sign::SingleCertAndKey,
};

use crate::{
    control::certificate::{Identity, Pem, PemError},
    crypto,
    server::Tls,
};

/// Who may connect.
#[derive(Clone)]
pub struct Clients(Arc<dyn ClientCertVerifier>);

impl Clients {
    pub fn anyone() -> Self {
        Self(WebPkiClientVerifier::no_client_auth())
    }

    pub fn signed_by(ca: &Pem) -> Result<Self, PemError> {
        let mut roots = RootCertStore::empty();
        for root in ca.certificates()? {
            roots.add(root).map_err(|error| ca.error(error))?;
        }
        WebPkiClientVerifier::builder_with_provider(roots.into(), Arc::new(crypto::provider()))
            .build()
            .map(Self)
            .map_err(|error| ca.error(error))
    }

    pub fn served(&self, identity: &Identity) -> Tls {
        let mut config = ServerConfig::builder_with_provider(Arc::new(crypto::provider()))
            .with_safe_default_protocol_versions()
            .expect("the provider has cipher suites for TLS 1.2 and 1.3")
            .with_client_cert_verifier(self.0.clone())
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(identity.key.clone())));
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Tls { config: Arc::new(config), not_after: identity.not_after }
    }
}
