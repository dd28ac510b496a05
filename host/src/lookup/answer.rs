//! What a lookup comes to.

use std::sync::Arc;

use wadmit_core::limits::LOOKUP_ANSWER_BYTES;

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

    pub(super) fn because(self, message: impl Into<String>) -> Refusal {
        Refusal { miss: self, message: message.into() }
    }
}

/// The error side of an [`Answer`], in a form that `?` can carry.
#[derive(Clone, Debug)]
pub(super) struct Refusal {
    pub miss: Miss,
    pub message: String,
}

pub(super) type Outcome<T> = Result<T, Refusal>;

pub(super) fn check_size(bytes: usize) -> Outcome<()> {
    if bytes <= LOOKUP_ANSWER_BYTES {
        return Ok(());
    }
    Err(Miss::TooLarge.because(format!("the answer is over {} MiB", LOOKUP_ANSWER_BYTES >> 20)))
}

/// An error with its causes, since the outermost of an HTTP client's says little.
pub(super) fn with_causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |error| error.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
