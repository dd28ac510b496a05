//! Read-only requests to the API server, each bounded in time and size.

use std::time::Duration;

use bytes::Bytes;
use kube::client::Body;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use wadmit_memory::Exhausted;

use crate::net::{BodyError, read_body, with_causes};

const REQUEST_TIME: Duration = Duration::from_secs(30);
/// One page or one watch event. No single object reaches this, even with every byte escaped.
pub(super) const BODY_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ApiError {
    #[error("the API server answered {code}: {message}")]
    Status {
        code: u16,
        message: String,
        /// Where a list whose version has expired may go on, at the newest version.
        resume: Option<String>,
    },
    #[error("the API server cannot be reached: {0}")]
    Unreachable(String),
    /// By a proxy that ends idle connections, perhaps, so the server may never have been away.
    #[error("the watch was cut off: {0}")]
    CutOff(String),
    #[error("the API server's answer is over {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("there is no memory for the API server's answer: {0}")]
    NoMemory(#[from] Exhausted),
    /// Without the parser's message, which can quote the object.
    #[error("the API server's answer is not what was asked for")]
    Malformed,
}

impl From<BodyError> for ApiError {
    fn from(error: BodyError) -> Self {
        match error {
            BodyError::Broken(cause) => Self::Unreachable(cause),
            BodyError::Silent => Self::timeout(),
            BodyError::TooLarge(most) => Self::TooLarge(most),
            BodyError::NoMemory(cause) => Self::NoMemory(cause),
        }
    }
}

impl ApiError {
    pub fn timeout() -> Self {
        Self::Unreachable("it did not answer in time".into())
    }

    /// Whether the same request may well succeed in a moment.
    pub fn may_pass(&self) -> bool {
        matches!(
            self,
            Self::Unreachable(_) | Self::NoMemory(_) | Self::Status { code: 429 | 500.., .. }
        )
    }

    /// From a Status object, which a proxy's error page is not.
    pub fn from_status(code: Option<u16>, body: &[u8]) -> Self {
        let status: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
        let code = code.or_else(|| status["code"].as_u64()?.try_into().ok()).unwrap_or(500);
        Self::Status {
            code,
            message: status["message"].as_str().unwrap_or("no cause given").into(),
            resume: status["metadata"]["continue"]
                .as_str()
                .filter(|token| !token.is_empty())
                .map(Into::into),
        }
    }
}

#[derive(Clone)]
pub struct Reader(pub kube::Client);

impl Reader {
    /// The body of a successful GET, still to be read.
    pub async fn open(&self, url: &str) -> Result<Body, ApiError> {
        let request = http::Request::get(url).header(http::header::ACCEPT, "application/json");
        let request = request.body(Body::empty()).map_err(|_| ApiError::Malformed)?;
        in_time(REQUEST_TIME, async {
            let response = self.0.send(request).await;
            let response = response.map_err(|error| ApiError::Unreachable(with_causes(&error)))?;
            match response.status() {
                status if status.is_success() => Ok(response.into_body()),
                status => {
                    let body = read_body(response.into_body(), BODY_BYTES, REQUEST_TIME).await?;
                    Err(ApiError::from_status(Some(status.as_u16()), &body.bytes))
                }
            }
        })
        .await
    }

    pub async fn get(&self, url: &str) -> Result<Bytes, ApiError> {
        self.get_within(url, BODY_BYTES).await
    }

    pub async fn get_within(&self, url: &str, bytes: usize) -> Result<Bytes, ApiError> {
        let read = async {
            Ok(Bytes::from_owner(read_body(self.open(url).await?, bytes, REQUEST_TIME).await?))
        };
        in_time(REQUEST_TIME, read).await
    }

    pub async fn get_if_there(&self, url: &str) -> Result<Option<Bytes>, ApiError> {
        match self.get(url).await {
            Err(ApiError::Status { code: 404, .. }) => Ok(None),
            other => other.map(Some),
        }
    }
}

pub(super) fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

pub(super) fn escape(text: &str) -> impl std::fmt::Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, RESERVED)
}

pub(super) fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, ApiError> {
    serde_json::from_slice(body).map_err(|_| ApiError::Malformed)
}

pub async fn in_time<T, E: From<ApiError>>(
    time: Duration,
    request: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    tokio::time::timeout(time, request).await.map_err(|_| ApiError::timeout())?
}
