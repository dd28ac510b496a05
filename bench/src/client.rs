//! HTTP/1.1 over TLS with keep-alive, as the API server calls a Service. Every reply is checked.

use std::{sync::OnceLock, time::Duration};

use anyhow::{Context, ensure};
use base64::prelude::*;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};

use crate::server::Server;

/// A request, and what its reply must say.
pub struct Call {
    bytes: Vec<u8>,
    expected: Expected,
    /// A reply that has passed. Comparing with it keeps the check from taking the server's CPU.
    passed: OnceLock<Vec<u8>>,
}

enum Expected {
    Text(&'static str),
    Review { review: Value, object: Value, failure: Option<&'static str> },
}

impl Call {
    /// A review that must be allowed, unchanged and with no warning.
    pub fn review(path: &str, review: &Value) -> Self {
        let body = review.to_string();
        let head = format!(
            "POST {path}?timeout=10s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
        );
        let bytes = format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).into();
        let object = review["request"]["object"].clone();
        let expected = Expected::Review { review: review.clone(), object, failure: None };
        Self { bytes, expected, passed: OnceLock::new() }
    }

    /// The same, but the first container's image must become this.
    pub fn giving_image(mut self, image: &str) -> Self {
        if let Expected::Review { object, .. } = &mut self.expected {
            object["spec"]["containers"][0]["image"] = image.into();
        }
        self
    }

    /// The same, but its one plugin must fail open for a cause that is among `causes`.
    pub fn failing(mut self, causes: &'static str) -> Self {
        if let Expected::Review { failure, .. } = &mut self.expected {
            *failure = Some(causes);
        }
        self
    }

    pub fn probe(path: &str) -> Self {
        let bytes = format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").into();
        Self { bytes, expected: Expected::Text("ok\n"), passed: OnceLock::new() }
    }

    fn check(&self, reply: &[u8]) -> anyhow::Result<()> {
        if self.passed.get().is_none_or(|passed| passed != reply) {
            self.expected
                .check(reply)
                .with_context(|| format!("wrong reply: {:.500}", String::from_utf8_lossy(reply)))?;
            self.passed.get_or_init(|| reply.to_vec());
        }
        Ok(())
    }
}

impl Expected {
    fn check(&self, reply: &[u8]) -> anyhow::Result<()> {
        let (review, object, failure) = match self {
            Self::Text(text) => return (reply == text.as_bytes()).then_some(()).context("not ok"),
            Self::Review { review, object, failure } => (review, object, failure),
        };
        let response = serde_json::from_slice::<Value>(reply)?["response"].take();
        ensure!(
            response["uid"] == review["request"]["uid"] && response["allowed"] == json!(true),
            "not allowed"
        );
        let cause = response["auditAnnotations"]
            .as_object()
            .and_then(|notes| notes.values().next()?.as_str());
        match (failure, cause) {
            (None, _) => ensure!(response["warnings"].is_null(), "it has warnings"),
            (Some(causes), cause) => {
                ensure!(cause.is_some_and(|cause| causes.contains(cause)), "not {causes}")
            }
        }
        let mut patched = review["request"]["object"].clone();
        if let Some(patch) = response["patch"].as_str() {
            json_patch::patch(
                &mut patched,
                &serde_json::from_slice::<json_patch::Patch>(&BASE64_STANDARD.decode(patch)?)?,
            )?;
        }
        ensure!(patched == *object, "the patch gives another object");
        Ok(())
    }
}

trait Stream: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Stream for T {}

pub struct Connection {
    stream: Box<dyn Stream>,
    buffer: Vec<u8>,
}

async fn connect(port: u16) -> std::io::Result<TcpStream> {
    let stream = TcpStream::connect(("127.0.0.1", port)).await?;
    stream.set_nodelay(true).map(|()| stream)
}

impl Connection {
    pub async fn open(server: &Server) -> anyhow::Result<Self> {
        let stream =
            server.tls.connect("localhost".try_into()?, connect(server.port).await?).await?;
        Ok(Self { stream: Box::new(stream), buffer: Vec::with_capacity(4096) })
    }

    pub async fn admin(server: &Server) -> anyhow::Result<Self> {
        Ok(Self {
            stream: Box::new(connect(server.admin_port).await?),
            buffer: Vec::with_capacity(4096),
        })
    }

    pub async fn call(&mut self, call: &Call) -> anyhow::Result<()> {
        let body = timeout(Duration::from_secs(10), self.exchange(&call.bytes))
            .await
            .context("no reply in 10 s")??;
        call.check(&self.buffer[body..])
    }

    /// Leaves the reply in the buffer, and returns where its body starts.
    async fn exchange(&mut self, request: &[u8]) -> anyhow::Result<usize> {
        self.stream.write_all(request).await?;
        self.stream.flush().await?;
        self.buffer.clear();
        loop {
            ensure!(self.stream.read_buf(&mut self.buffer).await? > 0, "the connection was closed");
            let mut headers = [httparse::EMPTY_HEADER; 16];
            let mut head = httparse::Response::new(&mut headers);
            let httparse::Status::Complete(body) = head.parse(&self.buffer)? else { continue };
            ensure!(head.code == Some(200), "{}", String::from_utf8_lossy(&self.buffer));
            let length = head
                .headers
                .iter()
                .find(|header| header.name.eq_ignore_ascii_case("content-length"));
            if self.buffer.len() - body
                >= str::from_utf8(length.context("no length")?.value)?.parse()?
            {
                return Ok(body);
            }
        }
    }
}
