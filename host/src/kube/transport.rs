//! The connection under the client. kube's own builder has no place for a certificate verifier.

use std::{path::PathBuf, sync::Arc, time::Duration};

use base64::prelude::*;
use http::{HeaderValue, Uri};
use hyper::rt::{Read, Write};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::connect::{
        Connect, Connection, HttpConnector,
        proxy::{SocksV5, Tunnel},
    },
    rt::{TokioExecutor, TokioTimer},
};
use kube::{
    Client, Config,
    client::{Body, ConfigExt, retry::RetryPolicy},
};
use rustls::{ClientConfig, pki_types::ServerName, sign::SingleCertAndKey};
use secrecy::ExposeSecret;
use tower::{BoxError, Service, ServiceBuilder};

use crate::tls::{IdentityError, Verifier, client_identity};

#[derive(Debug, thiserror::Error)]
pub(super) enum TransportError {
    #[error(transparent)]
    Kube(#[from] kube::Error),
    #[error(transparent)]
    Identity(#[from] IdentityError),
    #[error("its CAs cannot be used")]
    Roots(#[from] rustls::Error),
    #[error("cannot read its {0}")]
    Unreadable(&'static str, #[source] BoxError),
    #[error("it has only one of client-certificate and client-key")]
    HalfAnIdentity,
    #[error("its tls-server-name is not a DNS name or an IP address")]
    ServerName,
    /// Without the URL, which may hold a password.
    #[error("the proxy's URL must start with http://, https:// or socks5://")]
    ProxyScheme,
}

pub(super) fn client(mut config: Config) -> Result<Client, TransportError> {
    crate::crypto::install();
    let name = config.tls_server_name.clone().map(ServerName::try_from).transpose();
    let tls =
        Tls { name: name.map_err(|_| TransportError::ServerName)?, config: tls(&mut config)? };
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_connect_timeout(config.connect_timeout);
    let Some(proxy) = config.proxy_url.clone() else { return over(tls.wrap(tcp), config) };
    match proxy.scheme_str() {
        Some("socks5" | "socks5h") => over(tls.wrap(SocksV5::new(proxy, tcp)), config),
        Some("http" | "https") => over(tls.wrap(tunnel(proxy, tls.wrap(tcp))), config),
        _ => Err(TransportError::ProxyScheme),
    }
}

fn over(
    connector: impl Connect + Clone + Send + Sync + 'static,
    config: Config,
) -> Result<Client, TransportError> {
    let http = hyper_util::client::legacy::Builder::new(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build::<_, Body>(connector);
    // kube's default retries a 429, 503 or 504 for minutes, so the caller sees only its own timeout.
    let retries = RetryPolicy::new(Duration::from_millis(50), Duration::from_secs(1), 2, true);
    let service = ServiceBuilder::new()
        .retry(retries.expect("the shortest delay is below the longest"))
        .buffer(1024)
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(http);
    Ok(Client::new(service, config.default_namespace))
}

fn tunnel<C>(proxy: Uri, connector: C) -> Tunnel<C> {
    let login = proxy.authority().and_then(|authority| authority.as_str().rsplit_once('@'));
    let header = login.and_then(|(login, _)| {
        let login = Vec::from_iter(percent_encoding::percent_decode_str(login));
        HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(login))).ok()
    });
    header.into_iter().fold(Tunnel::new(proxy, connector), Tunnel::with_auth)
}

struct Tls {
    config: ClientConfig,
    name: Option<ServerName<'static>>,
}

impl Tls {
    fn wrap<C: Service<Uri, Response: Connection + Read + Write>>(
        &self,
        connector: C,
    ) -> HttpsConnector<C> {
        let mut builder =
            HttpsConnectorBuilder::new().with_tls_config(self.config.clone()).https_or_http();
        if let Some(name) = self.name.clone() {
            builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name));
        }
        builder.enable_http1().wrap_connector(connector)
    }
}

/// Takes the client certificate out of `config`, where kube would refuse one of version 1.
fn tls(config: &mut Config) -> Result<ClientConfig, TransportError> {
    let user = &mut config.auth_info;
    let (data, file) = (user.client_certificate_data.take(), user.client_certificate.take());
    let certificate = load("client-certificate", data.as_deref(), file)?;
    let (data, file) = (user.client_key_data.take(), user.client_key.take());
    let key = load("client-key", data.as_ref().map(ExposeSecret::expose_secret), file)?;

    let mut tls = config.rustls_client_config()?;
    match (certificate, key) {
        // An exec plugin has given one.
        _ if tls.client_auth_cert_resolver.has_certs() => {}
        (Some(certificate), Some(key)) => {
            let identity = client_identity(&certificate, &key)?;
            tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity));
        }
        (None, None) => {}
        _ => return Err(TransportError::HalfAnIdentity),
    }
    if !config.accept_invalid_certs {
        let verifier = match config.root_cert.take() {
            Some(roots) => Verifier::only(roots.into_iter().map(Into::into).collect())?,
            None => Verifier::system_and(Vec::new())?,
        };
        let verifier = verifier.following(config.root_cert_file.take());
        tls.dangerous().set_certificate_verifier(Arc::new(verifier));
    }
    Ok(tls)
}

/// A kubeconfig's `KEY-data`, else the file at `KEY`.
fn load(
    key: &'static str,
    data: Option<&str>,
    file: Option<impl Into<PathBuf>>,
) -> Result<Option<Vec<u8>>, TransportError> {
    let read = match (data.filter(|data| !data.is_empty()), file.map(Into::into)) {
        (Some(data), _) => {
            let data: String = data.split_whitespace().collect();
            BASE64_STANDARD.decode(data).map_err(|_| "the data is not base64".into())
        }
        (None, Some(file)) => {
            std::fs::read(&file).map_err(|error| format!("{}: {error}", file.display()).into())
        }
        (None, None) => return Ok(None),
    };
    read.map(Some).map_err(|cause| TransportError::Unreadable(key, cause))
}
