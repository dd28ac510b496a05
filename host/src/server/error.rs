//! Requests that get no review in reply, and connections that are closed to make room. The API
//! server applies `failurePolicy` to each call that it loses so.

use axum::response::{IntoResponse, Response};
use http::{StatusCode, header};
use prometheus_client::{
    metrics::{counter::Counter, family::Family},
    registry::Registry,
};
use wadmit_core::{json, limits::BODY_BYTES, review::Malformed};
use wadmit_memory::Exhausted;

use super::connections::Eviction;
use crate::throttle::Throttle;

#[derive(Debug, thiserror::Error)]
pub(super) enum RequestError {
    #[error("no webhook is configured at the path {0:?}")]
    UnknownPath(String),
    #[error("wrong method: an AdmissionReview is sent with POST")]
    Method,
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error("the body is too large: the limit is {BODY_BYTES} bytes")]
    TooLarge,
    #[error("the body did not arrive whole before the deadline")]
    Incomplete,
    #[error("overloaded: {0}")]
    Overloaded(#[from] Exhausted),
    #[error("overloaded: the body was slow to arrive, and other requests need its memory")]
    Stalled,
}

const REASONS: [(&str, StatusCode); 6] = [
    ("unknown_path", StatusCode::NOT_FOUND),
    ("method", StatusCode::METHOD_NOT_ALLOWED),
    ("malformed", StatusCode::BAD_REQUEST),
    ("too_large", StatusCode::PAYLOAD_TOO_LARGE),
    ("incomplete", StatusCode::REQUEST_TIMEOUT),
    // With no Retry-After, which would have the API server call again until its timeout.
    ("overloaded", StatusCode::SERVICE_UNAVAILABLE),
];

pub(super) struct ErrorResponses([Counter; REASONS.len()], Throttle);

impl ErrorResponses {
    pub fn new(registry: &mut Registry) -> Self {
        let family = Family::<[(&str, &str); 1], Counter>::default();
        registry.register(
            "refused_requests",
            "Requests refused before any plugin saw them",
            family.clone(),
        );
        Self(
            REASONS.map(|(reason, _)| family.get_or_create_owned(&[("reason", reason)])),
            Throttle::default(),
        )
    }

    pub fn answer(&self, error: &RequestError) -> Response {
        let index = match error {
            RequestError::UnknownPath(_) => 0,
            RequestError::Method => 1,
            RequestError::Malformed(Malformed::Json(json::Error::TooManyValues(_))) => 3,
            RequestError::Malformed(_) => 2,
            RequestError::TooLarge => 3,
            RequestError::Incomplete => 4,
            RequestError::Overloaded(_) | RequestError::Stalled => 5,
        };
        let (reason, status) = REASONS[index];
        self.0[index].inc();
        let line = if reason == "overloaded" { self.1.pass() } else { Some(None) };
        if let Some(skipped) = line {
            tracing::warn!(reason, detail = error.to_string(), skipped, "request refused");
        }
        let allow = matches!(error, RequestError::Method).then_some([(header::ALLOW, "POST")]);
        (status, allow, format!("{error}\n")).into_response()
    }
}

/// In the order of [`Eviction`].
const EVICTIONS: [&str; 4] = ["idle", "no_review", "unread_reply", "slow_handshake"];

pub(super) struct ShedConnections([(Counter, Throttle); EVICTIONS.len()]);

impl ShedConnections {
    pub fn new(registry: &mut Registry) -> Self {
        let family = Family::<[(&str, &str); 1], Counter>::default();
        registry.register("shed_connections", "Connections closed to make room", family.clone());
        let counter = |reason| family.get_or_create_owned(&[("reason", reason)]);
        Self(EVICTIONS.map(|reason| (counter(reason), Throttle::default())))
    }

    pub fn report(&self, eviction: Eviction) {
        let (counter, throttle) = &self.0[eviction as usize];
        counter.inc();
        if let Some(skipped) = throttle.pass() {
            tracing::warn!(reason = EVICTIONS[eviction as usize], skipped, "connection shed");
        }
    }
}
