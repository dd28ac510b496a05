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

/// The outcome of a call that got what it should.
pub const RIGHT: &str = "right";

/// The API server's default, which every call names in its query.
const PATIENCE: Duration = Duration::from_secs(10);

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
    pub fn giving_image(self, image: &str) -> Self {
        self.giving(|object| object["spec"]["containers"][0]["image"] = image.into())
    }

    /// The same, but the patch must do what `edit` does.
    pub fn giving(mut self, edit: impl FnOnce(&mut Value)) -> Self {
        if let Expected::Review { object, .. } = &mut self.expected {
            edit(object);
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

/// Where a server listens.
pub struct Endpoint {
    pub port: u16,
    pub admin_port: u16,
    pub tls: tokio_rustls::TlsConnector,
}

pub struct Connection {
    stream: Box<dyn Stream>,
    /// The last reply, and what its head said.
    buffer: Vec<u8>,
    head: Head,
}

#[derive(Default)]
struct Head {
    length: usize,
    status: u16,
    closes: bool,
}

async fn connect(port: u16) -> std::io::Result<TcpStream> {
    let stream = TcpStream::connect(("127.0.0.1", port)).await?;
    stream.set_nodelay(true).map(|()| stream)
}

impl Connection {
    fn over(stream: impl Stream + 'static) -> Self {
        Self { stream: Box::new(stream), buffer: Vec::with_capacity(4096), head: Head::default() }
    }

    pub async fn open(server: &Endpoint) -> anyhow::Result<Self> {
        let stream = connect(server.port).await?;
        Ok(Self::over(server.tls.connect("localhost".try_into()?, stream).await?))
    }

    pub async fn admin(server: &Endpoint) -> anyhow::Result<Self> {
        Ok(Self::over(connect(server.admin_port).await?))
    }

    pub async fn call(&mut self, call: &Call) -> anyhow::Result<()> {
        timeout(PATIENCE, self.exchange(&call.bytes)).await.context("no reply in time")??;
        self.recheck(call)
    }

    /// Whether the last reply is the right one for `call`.
    pub fn recheck(&self, call: &Call) -> anyhow::Result<()> {
        ensure!(self.head.status == 200, "{}", String::from_utf8_lossy(&self.buffer));
        call.check(&self.buffer[self.head.length..])
    }

    pub async fn get(&mut self, path: &str) -> anyhow::Result<&str> {
        self.exchange(&Call::probe(path).bytes).await?;
        Ok(str::from_utf8(&self.buffer[self.head.length..])?)
    }

    /// Sends `call` on the `kept` connection or a new one, and names how it ended: [`RIGHT`], or one
    /// of the ways in which an overloaded host may shed it. Any other reply is an error.
    pub async fn send(
        kept: &mut Option<Self>,
        server: &Endpoint,
        call: &Call,
    ) -> anyhow::Result<&'static str> {
        let exchange = async {
            let mut connection = match kept.take() {
                Some(connection) => connection,
                None => Self::open(server).await?,
            };
            connection.exchange(&call.bytes).await.map(|()| connection)
        };
        let connection = match timeout(PATIENCE, exchange).await {
            Ok(Ok(connection)) => connection,
            Ok(Err(_)) => return Ok("closed"),
            Err(_) => return Ok("unanswered"),
        };
        let reply = String::from_utf8_lossy(&connection.buffer);
        let failed = |cause: &&str| reply.contains(&format!("failed ({cause})"));
        let outcome = match ["overload", "timeout"].into_iter().find(failed) {
            _ if connection.head.status == 503 => return Ok("503"),
            Some(cause) => cause,
            None => connection.recheck(call).map(|()| RIGHT)?,
        };
        *kept = Some(connection).filter(|connection| !connection.head.closes);
        Ok(outcome)
    }

    /// Leaves the reply in the buffer.
    async fn exchange(&mut self, request: &[u8]) -> anyhow::Result<()> {
        self.buffer.clear();
        self.head = Head::default();
        self.stream.write_all(request).await?;
        self.stream.flush().await?;
        loop {
            ensure!(self.stream.read_buf(&mut self.buffer).await? > 0, "the connection was closed");
            let mut headers = [httparse::EMPTY_HEADER; 16];
            let mut head = httparse::Response::new(&mut headers);
            let httparse::Status::Complete(length) = head.parse(&self.buffer)? else { continue };
            let header = |name: &str| {
                let mut headers = head.headers.iter();
                headers.find(|it| it.name.eq_ignore_ascii_case(name)).map(|it| it.value)
            };
            let body = str::from_utf8(header("content-length").context("no length")?)?.parse()?;
            if self.buffer.len() - length >= body {
                let closes = header("connection") == Some(b"close");
                self.head = Head { length, status: head.code.unwrap_or_default(), closes };
                return Ok(());
            }
        }
    }
}
