//! Clients that are slow, silent, many or unknown.

use std::sync::Arc;

use futures_util::FutureExt;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use tokio_rustls::{TlsConnector, client::TlsStream};
use wadmit_core::limits::{CONNECTIONS, LARGE_BYTES};

use super::{host_within, plain_host};
use crate::support::*;

async fn connect(host: &Host) -> TlsStream<TcpStream> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(host.authority.pem().as_bytes()).unwrap()).unwrap();
    let config = rustls::ClientConfig::builder_with_provider(Arc::new(wadmit::crypto::provider()));
    let config = config.with_safe_default_protocol_versions().unwrap();
    let config = config.with_root_certificates(roots).with_no_client_auth();
    let stream = TcpStream::connect(host.address).await.unwrap();
    TlsConnector::from(Arc::new(config))
        .connect("localhost".try_into().unwrap(), stream)
        .await
        .unwrap()
}

/// The status line of the reply to these bytes.
async fn status_of(stream: &mut TlsStream<TcpStream>, request: &str) -> String {
    stream.write_all(request.as_bytes()).await.unwrap();
    stream.flush().await.unwrap();
    let mut reply = vec![0; 4096];
    let length = tokio::time::timeout(PATIENCE, stream.read(&mut reply)).await.unwrap().unwrap();
    String::from_utf8_lossy(&reply[..length]).lines().next().unwrap_or_default().to_owned()
}

fn post(query: &str, length: usize, body: &str) -> String {
    format!("POST /p{query} HTTP/1.1\r\nHost: h\r\nContent-Length: {length}\r\n\r\n{body}")
}

#[tokio::test]
async fn a_stalled_or_oversized_request_is_refused_without_waiting_for_the_rest() {
    let host = plain_host().await;
    let endless_header = format!("POST /p HTTP/1.1\r\nHost: {}", "h".repeat(64 << 10));
    for (request, status) in [
        (post("?timeout=1s", 100, "{"), "HTTP/1.1 408 Request Timeout"),
        (post("", 1 << 40, ""), "HTTP/1.1 413 Payload Too Large"),
        (endless_header[..64 << 10].to_owned(), "HTTP/1.1 431 Request Header Fields Too Large"),
    ] {
        assert_eq!(status_of(&mut connect(&host).await, &request).await, status);
    }
}

#[tokio::test]
async fn bodies_that_stall_make_way_for_those_that_arrive() {
    let host = host_within("256Mi").await;
    let almost = post("?timeout=30s", LARGE_BYTES, &" ".repeat(LARGE_BYTES - 1));
    let mut stalled = Vec::new();
    for _ in 0..(160 << 20) / LARGE_BYTES {
        let mut stream = connect(&host).await;
        stream.write_all(almost.as_bytes()).await.unwrap();
        stream.flush().await.unwrap();
        stalled.push(stream);
    }
    assert_eq!(status_of(&mut stalled[0], "").await, "HTTP/1.1 503 Service Unavailable");
    assert!(host.admit("/p", &Review::create(pod("web"))).await.allowed());
}

#[tokio::test]
async fn a_half_finished_handshake_is_closed() {
    let host = plain_host().await;
    let mut stream = TcpStream::connect(host.address).await.unwrap();
    stream.write_all(&[0x16, 0x03, 0x01, 0x02, 0x00, 0x01]).await.unwrap();
    let read = tokio::time::timeout(PATIENCE, stream.read(&mut [0])).await;
    assert_eq!(read.unwrap().unwrap(), 0);
    host.wait_for_log_where(|line| line["reason"] == "slow_handshake").await;
}

#[tokio::test]
async fn a_flood_of_connections_displaces_itself_and_not_the_api_server() {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    let host = plain_host().await;
    let review = Review::create(pod("web")).0.to_string();
    let request = post("", review.len(), &review);
    let mut api_server = connect(&host).await;
    assert_eq!(status_of(&mut api_server, &request).await, "HTTP/1.1 200 OK");

    // One that has finished its handshake has no short timeout to end it.
    let mut oldest = connect(&host).await;
    let mut flood = Vec::new();
    for _ in 3..CONNECTIONS {
        flood.push(TcpStream::connect(host.address).await.unwrap());
    }
    let mut last_to_fit = connect(&host).await;
    assert_eq!(status_of(&mut last_to_fit, &request).await, "HTTP/1.1 200 OK");
    assert!(oldest.read(&mut [0]).now_or_never().is_none(), "closed below the limit");

    for _ in 0..CONNECTIONS {
        flood.push(TcpStream::connect(host.address).await.unwrap());
    }
    assert_eq!(status_of(&mut connect(&host).await, &request).await, "HTTP/1.1 200 OK");
    let closed = tokio::time::timeout(PATIENCE / 4, oldest.read(&mut [0])).await.unwrap();
    assert!(matches!(closed, Ok(0) | Err(_)));
    assert_eq!(status_of(&mut api_server, &request).await, "HTTP/1.1 200 OK");
    assert_eq!(host.admin("/readyz").await.status, 200);
}

#[tokio::test]
async fn with_a_client_ca_only_its_clients_are_served() {
    let (trusted, other) = (
        Authority::generate(),
        Authority::generate_with(|ca| {
            ca.distinguished_name.push(rcgen::DnType::CommonName, "other")
        }),
    );
    let host = Host::with(config([webhook("/p", [scripted(json!({}))])]));
    let host = host
        .file("clients.pem", trusted.pem())
        .args(["--tls-client-ca", "clients.pem"])
        .start()
        .await;
    let call = async |signer: Option<&Authority>| {
        let mut client = host.client_builder(Http::V1);
        if let Some(pair) = signer.map(|signer| signer.issue(&["kube-apiserver"])) {
            client = client
                .identity(reqwest::Identity::from_pem((pair.cert + &pair.key).as_bytes()).unwrap());
        }
        let review = Review::create(pod("web"));
        client.build().unwrap().post(host.url("/p")).json(&review.0).send().await.is_ok()
    };
    assert_eq!(
        [call(Some(&trusted)).await, call(Some(&other)).await, call(None).await],
        [true, false, false]
    );
    host.wait_for_log("TLS handshake failed").await;
}

#[tokio::test]
async fn headers_just_under_the_limit_are_served() {
    let (host, body) = (plain_host().await, Review::create(pod("web")).0.to_string());
    let request = post("", body.len(), &body).replacen(
        "Host: h",
        &format!("Host: {}", "h".repeat(63 << 10)),
        1,
    );
    assert_eq!(status_of(&mut connect(&host).await, &request).await, "HTTP/1.1 200 OK");
}
