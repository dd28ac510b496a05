//! An HTTPS server on loopback that answers as a test says, and records what it was asked.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use bytes::Bytes;
use http::{Request, Response, request::Parts};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde_json::json;
use tokio::{net::TcpListener, sync::watch};

use crate::{
    pki::{Authority, provider},
    site::Site,
};

pub type Reply = Response<Full<Bytes>>;

/// It ends with the test's runtime.
pub struct Mock {
    pub host: String,
    seen: Arc<Mutex<Vec<Parts>>>,
    connections: Arc<AtomicUsize>,
    /// While this is true, requests get no reply.
    pub held: watch::Sender<bool>,
}

impl Mock {
    pub async fn start(
        ca: &Authority,
        answer: impl Fn(&Parts) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let provider = Arc::new(provider());
        let pair = ca.issue(&["127.0.0.1"]);
        let chain = vec![CertificateDer::from_pem_slice(pair.cert.as_bytes()).unwrap()];
        let key = PrivateKeyDer::from_pem_slice(pair.key.as_bytes()).unwrap();
        let tls = rustls::ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(chain, key);
        Self::start_with(tls.unwrap(), answer).await
    }

    pub async fn start_with(
        tls: rustls::ServerConfig,
        answer: impl Fn(&Parts) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let tls = tokio_rustls::TlsAcceptor::from(Arc::new(tls));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (host, (held, gate)) =
            (listener.local_addr().unwrap().to_string(), watch::channel(false));
        let mock = Self { host, seen: Arc::default(), connections: Arc::default(), held };

        let (seen, connections, answer) =
            (mock.seen.clone(), mock.connections.clone(), Arc::new(answer));
        let service = service_fn(move |request: Request<Incoming>| {
            let (mut parts, body) = request.into_parts();
            let (answer, seen, mut gate) = (answer.clone(), seen.clone(), gate.clone());
            async move {
                parts.extensions.insert(body.collect().await?.to_bytes());
                let reply = answer(&parts);
                parts.extensions.clear();
                seen.lock().push(parts);
                _ = gate.wait_for(|held| !held).await;
                Ok::<_, hyper::Error>(reply)
            }
        });
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                connections.fetch_add(1, SeqCst);
                let (tls, service) = (tls.clone(), service.clone());
                tokio::spawn(async move {
                    let Ok(stream) = tls.accept(stream).await else { return };
                    _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
                });
            }
        });
        mock
    }

    /// Writes a kubeconfig into `site` that has this as its API server.
    pub fn kubeconfig(&self, ca: &Authority, site: &Site) -> PathBuf {
        let cluster = json!({"server": format!("https://{}", self.host), "certificate-authority": site.write("ca.crt", ca.pem())});
        let kubeconfig = json!({
            "clusters": [{"name": "c", "cluster": cluster}], "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        });
        site.write("kubeconfig", kubeconfig.to_string())
    }

    pub fn connections(&self) -> usize {
        self.connections.load(SeqCst)
    }

    /// Drops its record of the requests so far.
    pub fn forget(&self) {
        self.seen.lock().clear();
    }

    pub fn methods(&self) -> Vec<String> {
        self.seen.lock().iter().map(|request| request.method.to_string()).collect()
    }

    /// Each request's `Authorization`; empty if it had none.
    pub fn authorizations(&self) -> Vec<String> {
        self.seen.lock().iter().map(|request| authorization(request).into()).collect()
    }
}

pub fn authorization(request: &Parts) -> &str {
    request.headers.get("authorization").map_or("", |value| value.to_str().unwrap())
}

/// The request's body.
pub fn text(request: &Parts) -> &str {
    str::from_utf8(request.extensions.get::<Bytes>().unwrap()).unwrap()
}

pub fn body(status: u16, text: impl ToString) -> Reply {
    Response::builder().status(status).body(text.to_string().into()).unwrap()
}

pub fn redirect(to: &str) -> Reply {
    Response::builder().status(307).header("location", to).body(Full::default()).unwrap()
}

pub fn challenge(text: &str) -> Reply {
    Response::builder().status(401).header("www-authenticate", text).body(Full::default()).unwrap()
}
