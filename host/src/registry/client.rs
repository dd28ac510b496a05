//! The connection to one registry. It follows redirects, but only among the allowed hosts.

use std::path::{Path, PathBuf};

use http::{
    HeaderValue, Method,
    header::{ACCEPT, AUTHORIZATION, LOCATION},
};
use reqwest::{Response, Url};
use rustls::pki_types::{CertificateDer, pem::PemObject};

use super::{error::RegistryError, hosts::Hosts};
use crate::{net::with_causes, tls::Verifier};

const REDIRECTS: usize = 5;
/// Each manifest, image config or token reply.
const BODY_BYTES: usize = 4 << 20;

pub struct Client {
    http: reqwest::Client,
    pub(super) hosts: Hosts,
}

impl Client {
    /// Token requests and redirects may also go to `auth_hosts`. `ca` comes from [`read_ca`].
    pub fn new(
        host: &str,
        auth_hosts: &[String],
        ca: Option<&[u8]>,
    ) -> Result<Self, RegistryError> {
        let hosts = Hosts::new(host, auth_hosts, ca.is_some());
        let roots = CertificateDer::pem_slice_iter(ca.unwrap_or_default()).map_while(Result::ok);
        let tls = Verifier::system_and(roots.collect()).and_then(Verifier::into_config);
        let mut tls = tls.map_err(|error| RegistryError::NoClient(error.to_string()))?;
        tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        let builder = reqwest::Client::builder()
            .user_agent(concat!("wadmit/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .tls_backend_preconfigured(tls);
        let builder = if hosts.is_local() { builder.no_proxy() } else { builder };
        let http = builder.build().map_err(|error| RegistryError::NoClient(with_causes(&error)))?;
        Ok(Self { http, hosts })
    }

    /// Credentials stay with the origin that they were for.
    pub(super) async fn send(
        &self,
        method: &Method,
        mut url: Url,
        accept: &str,
        mut auth: Option<&HeaderValue>,
    ) -> Result<Response, RegistryError> {
        let origin = url.origin();
        for _ in 0..=REDIRECTS {
            self.hosts.check(&url)?;
            auth = auth.filter(|_| url.origin() == origin);
            let mut request = self.http.request(method.clone(), url.clone()).header(ACCEPT, accept);
            if let Some(auth) = auth {
                request = request.header(AUTHORIZATION, auth);
            }
            let response = request.send().await.map_err(unreachable)?;
            match response.headers().get(LOCATION).filter(|_| response.status().is_redirection()) {
                Some(to) => {
                    url = to.to_str().ok().and_then(|to| url.join(to).ok()).ok_or(NOT_A_URL)?
                }
                None => return Ok(response),
            }
        }
        Err(RegistryError::Redirects(REDIRECTS))
    }
}

pub(super) const NOT_A_URL: RegistryError =
    RegistryError::Protocol("the registry points to something that is not a URL");

pub(super) async fn read(mut response: Response) -> Result<Vec<u8>, RegistryError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        if body.len() + chunk.len() > BODY_BYTES {
            return Err(RegistryError::TooLarge(BODY_BYTES));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// Without the URL: a redirect's query is often a signed credential.
fn unreachable(error: reqwest::Error) -> RegistryError {
    RegistryError::Unreachable(with_causes(&error.without_url()))
}

#[derive(Debug, thiserror::Error)]
#[error("cannot use caFile {}: {cause}", file.display())]
pub struct CaError {
    file: PathBuf,
    cause: String,
}

/// The file's bytes, once they are known to hold certificates.
pub fn read_ca(file: &Path) -> Result<Vec<u8>, CaError> {
    check_ca(file, std::fs::read(file))
}

/// The same for what came of reading it.
pub fn check_ca(file: &Path, read: std::io::Result<Vec<u8>>) -> Result<Vec<u8>, CaError> {
    let failed = |cause: String| CaError { file: file.into(), cause };
    let pem = read.map_err(|error| failed(error.to_string()))?;
    let certificates = CertificateDer::pem_slice_iter(&pem).map_while(Result::ok);
    match rustls::RootCertStore::empty().add_parsable_certificates(certificates) {
        (1.., 0) => Ok(pem),
        _ => Err(failed("expected PEM certificates".into())),
    }
}
