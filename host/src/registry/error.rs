//! Why a fetch or a push failed. No message of a fetch names an image, a URL or a credential.

use std::time::Duration;

use http::{StatusCode, header::RETRY_AFTER};
use reqwest::Response;
use wadmit_memory::Exhausted;

use crate::net::BodyError;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum RegistryError {
    #[error("the registry has no such image")]
    NotFound,
    #[error("the registry's answer is over {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("there is no memory for the registry's answer: {0}")]
    NoMemory(Exhausted),
    /// This repository is closed to the login, or to those with none. On many registries that
    /// includes one that is absent.
    #[error("{server} answered {status}")]
    RepositoryClosed { server: &'static str, status: StatusCode },
    #[error("{server} answered {}", StatusCode::TOO_MANY_REQUESTS)]
    Throttled { server: &'static str, pause: Duration },
    #[error("{server} answered {status}")]
    Status { server: &'static str, status: StatusCode },
    /// Only for a push, since the registry's own words may name the image.
    #[error("the registry answered {status}{reason}")]
    Rejected { status: StatusCode, reason: String },
    /// The HTTP client could not be made, as on a system with no CAs.
    #[error("{0}")]
    NoClient(String),
    #[error("the registry cannot be reached: {0}")]
    Unreachable(String),
    #[error("the registry did not answer in time")]
    TimedOut,
    #[error("{with_tls}; over plain HTTP, {plain}")]
    BothSchemes { with_tls: Box<Self>, plain: Box<Self> },
    #[error("the registry points to {host:?}{reason}")]
    UrlRefused { host: String, reason: &'static str },
    #[error("the registry redirects more than {0} times")]
    Redirects(usize),
    /// The registry does not keep to the protocol, or what it holds is damaged.
    #[error("{0}")]
    Protocol(&'static str),
}

impl From<BodyError> for RegistryError {
    fn from(error: BodyError) -> Self {
        match error {
            BodyError::Broken(cause) => Self::Unreachable(cause),
            BodyError::Silent => Self::TimedOut,
            BodyError::TooLarge(most) => Self::TooLarge(most),
            BodyError::NoMemory(cause) => Self::NoMemory(cause),
        }
    }
}

impl RegistryError {
    pub fn is_unreachable(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::TimedOut | Self::BothSchemes { .. })
    }

    /// Whether the registry is down, as opposed to refusing.
    pub fn is_outage(&self) -> bool {
        self.is_unreachable()
            || matches!(self, Self::Status { status, .. } if status.is_server_error())
    }

    /// `login_is_sound` says that a refusal cannot be down to a wrong login, which would concern
    /// every repository.
    pub(super) fn of(server: &'static str, response: &Response, login_is_sound: bool) -> Self {
        let status = response.status();
        match status.as_u16() {
            401 | 403 if login_is_sound => Self::RepositoryClosed { server, status },
            429 => {
                let header = response.headers().get(RETRY_AFTER);
                let seconds = header.and_then(|value| value.to_str().ok()?.parse::<u64>().ok());
                Self::Throttled {
                    server,
                    pause: Duration::from_secs(seconds.unwrap_or(30).min(300)),
                }
            }
            _ => Self::Status { server, status },
        }
    }
}
