//! What a lookup comes to.

use std::sync::Arc;

use crate::limits::LOOKUP_ANSWER_BYTES;

#[derive(Clone, PartialEq, Eq)]
pub enum Answer {
    /// JSON text.
    Found(Arc<str>),
    /// The message is for the guest: it may hold names taken from the request.
    Error(Miss, String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Miss {
    NotFound,
    NotGranted,
    Unavailable,
    TooLarge,
}

impl Answer {
    /// The text that a guest receives.
    pub fn to_json(&self) -> String {
        match self {
            Self::Found(json) => ["{\"found\":", json, "}"].concat(),
            Self::Error(miss, message) => {
                serde_json::json!({"error": miss.as_str(), "message": message}).to_string()
            }
        }
    }
}

/// Shows no content: answers hold Secrets.
impl std::fmt::Debug for Answer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Found(json) => write!(f, "Found({} bytes)", json.len()),
            Self::Error(miss, _) => write!(f, "Error({miss:?})"),
        }
    }
}

impl Miss {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NotFound => "notFound",
            Self::NotGranted => "notGranted",
            Self::Unavailable => "unavailable",
            Self::TooLarge => "tooLarge",
        }
    }

    pub fn because(self, message: impl Into<String>) -> LookupError {
        LookupError { miss: self, message: message.into() }
    }
}

/// The error side of an [`Answer`], in a form that `?` can carry.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct LookupError {
    pub miss: Miss,
    pub message: String,
}

pub type LookupResult<T> = Result<T, LookupError>;

pub fn check_size(bytes: usize) -> LookupResult<()> {
    if bytes <= LOOKUP_ANSWER_BYTES {
        return Ok(());
    }
    Err(Miss::TooLarge.because(format!("the answer is over {} MiB", LOOKUP_ANSWER_BYTES >> 20)))
}

pub fn malformed(cause: impl std::fmt::Display) -> LookupError {
    Miss::NotGranted.because(format!("malformed query: {cause}"))
}

pub fn not_granted(what: &str) -> LookupError {
    Miss::NotGranted.because(format!("this plugin's lookups do not grant {what}"))
}
