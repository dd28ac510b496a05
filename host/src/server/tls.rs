//! The serving certificate, and whom it is served to.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use jiff::Timestamp;
use rustls::{
    RootCertStore, ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
};

/// A certificate that has been checked against its key, ready for handshakes.
pub struct Tls {
    pub(super) config: Arc<ServerConfig>,
    pub not_after: Timestamp,
}

/// PEM text, and what to call it in an error.
#[derive(Clone, PartialEq, Eq)]
pub struct Pem {
    pub origin: String,
    pub text: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
#[error("{origin}: {problem}")]
pub struct Error {
    origin: String,
    problem: String,
}

/// Where the operator keeps the certificate.
#[derive(Clone, Debug)]
pub struct Files {
    pub cert: PathBuf,
    pub key: PathBuf,
}

impl Pem {
    /// Reads the file that `flag` named.
    pub fn read(flag: &str, path: &Path) -> Result<Self, Error> {
        let origin = format!("{flag} {}", path.display());
        match std::fs::read(path) {
            // Editors on Windows put a byte order mark before the first line.
            Ok(text) => Ok(Self {
                origin,
                text: text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&text).to_vec(),
            }),
            Err(error) => Err(Error { origin, problem: format!("cannot read it: {error}") }),
        }
    }

    fn error(&self, problem: impl std::fmt::Display) -> Error {
        Error { origin: self.origin.clone(), problem: problem.to_string() }
    }

    fn certificates(&self) -> Result<Vec<CertificateDer<'static>>, Error> {
        match CertificateDer::pem_slice_iter(&self.text).collect::<Result<Vec<_>, _>>() {
            Ok(chain) if chain.is_empty() => Err(self.error("holds no PEM certificate")),
            Ok(chain) => Ok(chain),
            Err(_) => Err(self.error("holds a damaged or incomplete PEM certificate")),
        }
    }
}

impl Files {
    pub fn load(&self, client_ca: Option<&Pem>) -> Result<Tls, Error> {
        Tls::new(
            &Pem::read("--tls-cert", &self.cert)?,
            &Pem::read("--tls-key", &self.key)?,
            client_ca,
        )
    }
}

impl Tls {
    /// With a `client_ca`, only clients whose certificate it signed may connect.
    pub fn new(cert: &Pem, key: &Pem, client_ca: Option<&Pem>) -> Result<Self, Error> {
        let chain = cert.certificates()?;
        let parsed = x509_parser::parse_x509_certificate(&chain[0]);
        let (_, leaf) =
            parsed.map_err(|error| cert.error(format!("is not an X.509 certificate: {error}")))?;
        let not_after =
            Timestamp::from_second(leaf.validity().not_after.timestamp()).unwrap_or(Timestamp::MAX);
        if not_after < Timestamp::now() {
            return Err(cert.error(format!("the certificate expired at {not_after}")));
        }
        // The parser's own message might quote the key.
        let private = PrivateKeyDer::from_pem_slice(&key.text);
        let private = private.map_err(|_| key.error("holds no unencrypted PEM private key"))?;

        let provider = Arc::new(crate::crypto::provider());
        let builder = ServerConfig::builder_with_provider(provider.clone());
        let builder =
            builder.with_safe_default_protocol_versions().map_err(|error| cert.error(error))?;
        let builder = match client_ca {
            None => builder.with_no_client_auth(),
            Some(ca) => {
                let mut roots = RootCertStore::empty();
                ca.certificates()?
                    .into_iter()
                    .try_for_each(|root| roots.add(root))
                    .map_err(|error| ca.error(error))?;
                let verifier =
                    WebPkiClientVerifier::builder_with_provider(roots.into(), provider).build();
                builder.with_client_cert_verifier(verifier.map_err(|error| ca.error(error))?)
            }
        };
        let mut config = builder.with_single_cert(chain, private).map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => {
                key.error(format!("the key does not match {}", cert.origin))
            }
            error => key.error(format!("cannot be used with {}: {error}", cert.origin)),
        })?;
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(Self { config: Arc::new(config), not_after })
    }

    /// A certificate that nobody trusts, for trying the host out on loopback.
    pub fn throwaway(client_ca: Option<&Pem>) -> anyhow::Result<Self> {
        let made =
            rcgen::generate_simple_self_signed(["localhost".to_owned(), "127.0.0.1".to_owned()])?;
        let pem =
            |text: String| Pem { origin: "the self-signed certificate".into(), text: text.into() };
        Ok(Self::new(&pem(made.cert.pem()), &pem(made.signing_key.serialize_pem()), client_ca)?)
    }
}
