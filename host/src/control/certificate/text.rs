//! PEM text that knows where it came from.

use std::path::Path;

use rustls::pki_types::{CertificateDer, pem::PemObject};
use x509_parser::certificate::X509Certificate;

#[derive(Clone, PartialEq, Eq)]
pub struct Pem {
    /// What to call it in an error.
    pub origin: String,
    pub(super) text: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
#[error("{origin}: {problem}")]
pub struct PemError {
    origin: String,
    problem: String,
}

impl Pem {
    pub fn new(origin: impl Into<String>, text: impl AsRef<[u8]>) -> Self {
        // Editors on Windows put a byte order mark before the first line.
        let text = text.as_ref().strip_prefix(b"\xef\xbb\xbf").unwrap_or(text.as_ref());
        Self { origin: origin.into(), text: text.to_vec() }
    }

    /// Reads the file that `flag` named.
    pub fn read(flag: &str, path: &Path) -> Result<Self, PemError> {
        let origin = format!("{flag} {}", path.display());
        match std::fs::read(path) {
            Ok(text) => Ok(Self::new(origin, text)),
            Err(error) => Err(PemError { origin, problem: format!("cannot read it: {error}") }),
        }
    }

    pub fn error(&self, problem: impl std::fmt::Display) -> PemError {
        PemError { origin: self.origin.clone(), problem: problem.to_string() }
    }

    /// At least one.
    pub fn certificates(&self) -> Result<Vec<CertificateDer<'static>>, PemError> {
        match CertificateDer::pem_slice_iter(&self.text).collect::<Result<Vec<_>, _>>() {
            Ok(all) if all.is_empty() => Err(self.error("holds no PEM certificate")),
            Ok(all) if all.iter().all(|der| x509(der).is_some()) => Ok(all),
            _ => Err(self.error("holds a damaged or incomplete PEM certificate")),
        }
    }
}

pub(super) fn x509(der: &[u8]) -> Option<X509Certificate<'_>> {
    x509_parser::parse_x509_certificate(der).ok().map(|(_, certificate)| certificate)
}
