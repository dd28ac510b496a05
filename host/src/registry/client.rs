//! The connection to one registry. It follows redirects, but only among the allowed hosts.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use bytes::Bytes;
use http::{
    HeaderValue, Method,
    header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, LOCATION},
};
use http_body_util::BodyExt;
use reqwest::{Response, Url};
use rustls::pki_types::{CertificateDer, pem::PemObject};

use super::{error::RegistryError, hosts::Hosts};
use crate::{
    net::{Charged, read_body, with_causes},
    tls::Verifier,
};

const REDIRECTS: usize = 5;
/// Each manifest, image config or token reply.
pub const DOCUMENT_BYTES: usize = 4 << 20;
/// The longest wait for an answer to begin, and then for each piece of it.
const SILENCE: Duration = Duration::from_secs(15);
/// The same where the request has a body to send first.
const UPLOAD_TIME: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    pub(super) hosts: Hosts,
}

/// A request, but for where it goes and its credentials.
pub(super) struct Call<'a> {
    pub method: Method,
    pub accept: &'a str,
    /// With its media type.
    pub body: Option<(&'a str, Bytes)>,
}

impl<'a> Call<'a> {
    pub fn get(accept: &'a str) -> Self {
        Self { method: Method::GET, accept, body: None }
    }

    pub fn with_body(method: Method, media_type: &'a str, body: Bytes) -> Self {
        Self { method, accept: "*/*", body: Some((media_type, body)) }
    }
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
        call: &Call<'_>,
        mut url: Url,
        mut auth: Option<&HeaderValue>,
    ) -> Result<Response, RegistryError> {
        let origin = url.origin();
        for _ in 0..=REDIRECTS {
            self.hosts.check(&url)?;
            auth = auth.filter(|_| url.origin() == origin);
            let mut request =
                self.http.request(call.method.clone(), url.clone()).header(ACCEPT, call.accept);
            if let Some(auth) = auth {
                request = request.header(AUTHORIZATION, auth);
            }
            if let Some((media_type, body)) = &call.body {
                // It may be a credential too.
                if url.origin() != origin {
                    return Err(RegistryError::Protocol("an upload is redirected to another host"));
                }
                request = request.header(CONTENT_TYPE, *media_type);
                request = request.header(CONTENT_LENGTH, body.len()).body(body.clone());
            }
            let patience = if call.body.is_some() { UPLOAD_TIME } else { SILENCE };
            let sent = tokio::time::timeout(patience, request.send()).await;
            // Without the URL: a redirect's query is often a signed credential.
            let response = (sent.map_err(|_| RegistryError::TimedOut)?)
                .map_err(|error| RegistryError::Unreachable(with_causes(&error.without_url())))?;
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

pub(super) async fn read(response: Response, limit: usize) -> Result<Charged, RegistryError> {
    let body = reqwest::Body::from(response).map_err(reqwest::Error::without_url);
    Ok(read_body(body, limit, SILENCE).await?)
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
