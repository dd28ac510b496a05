//! The least that any webhook does: axum and rustls, parse the envelope, reply `allowed`.

use std::sync::Arc;

use axum::{
    Router, body::Bytes, extract::DefaultBodyLimit, http::StatusCode, response::IntoResponse,
    routing::post,
};
use hyper::server::conn::http1;
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review<'a> {
    api_version: &'a str,
    #[serde(borrow)]
    request: Request<'a>,
}

#[derive(Deserialize)]
struct Request<'a> {
    uid: &'a str,
}

async fn allow(body: Bytes) -> Result<impl IntoResponse, StatusCode> {
    let Review { api_version, request: Request { uid } } =
        serde_json::from_slice(&body).map_err(|_| StatusCode::BAD_REQUEST)?;
    let reply = format!(
        r#"{{"apiVersion":"{api_version}","kind":"AdmissionReview","response":{{"uid":"{uid}","allowed":true}}}}"#
    );
    Ok(([("content-type", "application/json")], reply))
}

/// Serves with the certificate in the current folder.
pub async fn serve(port: u16) -> anyhow::Result<()> {
    let (cert, key) =
        (CertificateDer::from_pem_file("tls.crt")?, PrivateKeyDer::from_pem_file("tls.key")?);
    let config = rustls::ServerConfig::builder_with_provider(Arc::new(wadmit::crypto::provider()));
    let config = config.with_safe_default_protocol_versions()?.with_no_client_auth();
    let acceptor = TlsAcceptor::from(Arc::new(config.with_single_cert(vec![cert], key)?));
    let router = Router::new().route("/", post(allow)).layer(DefaultBodyLimit::disable());
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let (acceptor, service) = (acceptor.clone(), TowerToHyperService::new(router.clone()));
        tokio::spawn(async move {
            let stream = TokioIo::new(acceptor.accept(stream).await?);
            anyhow::Ok(http1::Builder::new().serve_connection(stream, service).await?)
        });
    }
}
