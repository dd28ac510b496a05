//! The webhook port: an HTTP request becomes a review, and a reply an HTTP response.

use std::{sync::Arc, time::Duration};

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use http::{HeaderValue, Method, StatusCode, header, request::Parts};
use tokio::time::timeout_at;
use wadmit_core::{limits::LARGE_BYTES, review::Request};

use super::{body, budget::Share, connections::Connection, refusal::Refusal, state::State};

/// A reply up to this size takes about as much as the bookkeeping of its stream.
const SMALL_REPLY_BYTES: usize = 1024;

/// Paths come and go with the config, so they are looked up here and not in a router.
pub(super) async fn handle(
    state: &State,
    connection: &Connection,
    request: http::Request<Body>,
) -> Response {
    let (head, mut body) = request.into_parts();
    let mut response = match judge(state, connection, &head, &mut body).await {
        Ok(response) => response,
        Err(refusal) => {
            body::discard(body);
            state.refusals.answer(&refusal)
        }
    };
    // A connection that the host closed later could be one that the API server is just reusing,
    // and that call would not be retried.
    if state.draining.is_cancelled() && head.version == http::Version::HTTP_11 {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

async fn judge(
    state: &State,
    connection: &Connection,
    head: &Parts,
    body: &mut Body,
) -> Result<Response, Refusal> {
    let path = head.uri.path();
    let webhook = state.webhooks.load().get(path).cloned();
    let webhook = webhook.ok_or_else(|| Refusal::UnknownPath(path.chars().take(256).collect()))?;
    if head.method != Method::POST {
        return Err(Refusal::Method);
    }
    let deadline = webhook.deadline(head.uri.query().and_then(timeout));
    let mut share = Share::new(&state.budget);
    let bytes = timeout_at(deadline, body::read(body, &mut share))
        .await
        .map_err(|_| Refusal::Incomplete)??;
    let _busy = connection.busy();
    let request = if bytes.len() > LARGE_BYTES {
        let parsing = tokio::task::spawn_blocking(move || (Request::parse(bytes), share));
        let parsed;
        (parsed, share) = parsing.await.map_err(|_| Refusal::Incomplete)?;
        parsed?
    } else {
        Request::parse(bytes)?
    };
    share.judge(Arc::as_ptr(&webhook).addr(), request.index_bytes())?;
    connection.trust();

    let request = Arc::new(request);
    let reply = webhook.admit(request.clone(), deadline).await;
    let review = match reply.to_review(&request) {
        Ok(review) if review.len() > SMALL_REPLY_BYTES => {
            drop(share);
            let share = Share::for_reply(&state.budget, review.len(), connection.eviction());
            Bytes::from_owner(Held(review, share))
        }
        Ok(review) => review.into(),
        Err(cause) => {
            return Ok((StatusCode::INTERNAL_SERVER_ERROR, cause.to_owned()).into_response());
        }
    };
    let mut response = Response::new(Body::from(review));
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    Ok(response)
}

/// A reply that is counted until it is sent, in case the client never reads it.
struct Held(String, #[expect(dead_code, reason = "held to be dropped")] Share);

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

/// The `timeout=10s` that the API server puts in the query.
fn timeout(query: &str) -> Option<Duration> {
    let value = query.split('&').find_map(|pair| pair.strip_prefix("timeout="))?;
    wadmit_core::config::duration(value).ok().filter(|timeout| !timeout.is_zero())
}
