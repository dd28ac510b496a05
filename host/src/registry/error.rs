//! Why a fetch failed. No message names an image, a URL or a credential.

use std::time::Duration;

use http::StatusCode;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum RegistryError {
    #[error("the registry has no such image")]
    NotFound,
    #[error("the registry's answer is over {} MiB", .0 >> 20)]
    TooLarge(usize),
    /// This repository is closed to the login, or to those with none. On many registries that
    /// includes one that is absent.
    #[error("{server} answered {status}")]
    RepositoryClosed { server: &'static str, status: StatusCode },
    #[error("{server} answered {}", StatusCode::TOO_MANY_REQUESTS)]
    Throttled { server: &'static str, pause: Duration },
    #[error("{server} answered {status}")]
    Status { server: &'static str, status: StatusCode },
    /// The HTTP client could not be made, as on a system with no CAs.
    #[error("{0}")]
    NoClient(String),
    #[error("the registry cannot be reached: {0}")]
    Unreachable(String),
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
