//! Deciding whether a server's certificate is trusted.
//!
//! One that is itself among the trusted certificates needs no chain, even if it is marked as a CA,
//! as `openssl req -x509` marks it. Every other goes to rustls's own verifiers.

use std::{
    path::PathBuf,
    sync::{Arc, LazyLock},
    time::Duration,
};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use x509_parser::time::ASN1Time;

use crate::crypto;

type Certificates = Vec<CertificateDer<'static>>;

static SYSTEM: LazyLock<Certificates> =
    LazyLock::new(|| rustls_native_certs::load_native_certs().certs);

#[derive(Debug)]
pub struct Verifier {
    trusted: Certificates,
    trusts_system: bool,
    chains: Arc<dyn ServerCertVerifier>,
    file: Option<PathBuf>,
}

impl Verifier {
    pub fn only(trusted: Certificates) -> Result<Self, Error> {
        let mut roots = RootCertStore::empty();
        trusted.iter().try_for_each(|root| roots.add(root.clone()))?;
        let chains =
            WebPkiServerVerifier::builder_with_provider(roots.into(), crypto::provider().into());
        let chains = chains.build().map_err(|error| Error::General(error.to_string()))?;
        Ok(Self { trusted, trusts_system: false, chains, file: None })
    }

    pub fn system_and(trusted: Certificates) -> Result<Self, Error> {
        let chains = rustls_platform_verifier::Verifier::new_with_extra_roots(
            trusted.clone(),
            crypto::provider().into(),
        )?;
        Ok(Self { trusted, trusts_system: true, chains: Arc::new(chains), file: None })
    }

    /// Trusts what `file` holds at each handshake instead, whenever that can be read. The kubelet
    /// rewrites a pod's copy when the cluster's CA is rotated.
    pub fn following(self, file: Option<PathBuf>) -> Self {
        Self { file, ..self }
    }

    /// For a client with no certificate of its own.
    pub fn into_config(self) -> Result<ClientConfig, Error> {
        let builder = ClientConfig::builder_with_provider(crypto::provider().into())
            .with_safe_default_protocol_versions()?;
        Ok(builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(self))
            .with_no_client_auth())
    }

    fn reread(&self) -> Option<Self> {
        let trusted = CertificateDer::pem_file_iter(self.file.as_ref()?).ok()?;
        Self::only(trusted.collect::<Result<_, _>>().ok()?).ok()
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let reread = self.reread();
        let Self { trusted, trusts_system, chains, .. } = reread.as_ref().unwrap_or(self);
        let is_among = |all: &Certificates| all.iter().any(|each| each[..] == leaf[..]);
        if is_among(trusted) {
            return verify_trusted(leaf, name, now);
        }
        match chains.verify_server_cert(leaf, intermediates, name, ocsp, now) {
            Err(_) if *trusts_system && is_among(&SYSTEM) => verify_trusted(leaf, name, now),
            outcome => outcome,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, leaf, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, leaf, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}

/// What Go's `x509.Certificate.Verify` checks of a certificate that is itself a root: critical
/// extensions, dates, names and extended key usage.
fn verify_trusted(
    leaf: &CertificateDer<'_>,
    name: &ServerName<'_>,
    time: UnixTime,
) -> Result<ServerCertVerified, Error> {
    // Parsing refuses a critical extension that it does not know.
    let parsed = ParsedCertificate::try_from(leaf)?;
    let (_, certificate) =
        x509_parser::parse_x509_certificate(leaf).map_err(|_| CertificateError::BadEncoding)?;
    let unix = |time: ASN1Time| {
        UnixTime::since_unix_epoch(Duration::from_secs(time.timestamp().try_into().unwrap_or(0)))
    };
    let validity = certificate.validity();
    let (not_before, not_after) = (unix(validity.not_before), unix(validity.not_after));
    if time < not_before {
        return Err(CertificateError::NotValidYetContext { time, not_before }.into());
    }
    if time > not_after {
        return Err(CertificateError::ExpiredContext { time, not_after }.into());
    }
    verify_server_name(&parsed, name)?;
    let usage = certificate.extended_key_usage().map_err(|_| CertificateError::BadEncoding)?;
    if usage.is_some_and(|usage| !usage.value.server_auth && !usage.value.any) {
        return Err(CertificateError::InvalidPurpose.into());
    }
    Ok(ServerCertVerified::assertion())
}

#[test]
fn a_followed_file_replaces_what_is_trusted_unless_it_is_damaged() {
    let make = || rcgen::generate_simple_self_signed(["a.example".to_owned()]).unwrap().cert;
    let (old, new, file) = (make(), make(), tempfile::NamedTempFile::new().unwrap());
    let verifier = Verifier::only(vec![old.der().clone()]).unwrap();
    let verifier = verifier.following(Some(file.path().into()));
    let accepted = |text: &str| {
        std::fs::write(&file, text).unwrap();
        let name = ServerName::try_from("a.example").unwrap();
        [&old, &new].map(|leaf| {
            verifier.verify_server_cert(leaf.der(), &[], &name, &[], UnixTime::now()).is_ok()
        })
    };
    assert_eq!(accepted(&new.pem()), [false, true]);
    assert_eq!(accepted(&new.pem()[..100]), [true, false]);
}
