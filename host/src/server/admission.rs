//! The webhook port: an HTTP request becomes a review, and a reply an HTTP response.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension, Router,
    body::{Body, HttpBody},
    extract,
    response::{IntoResponse, Response},
    routing::any,
};
use bytes::Bytes;
use http::{HeaderValue, Method, StatusCode, header, request::Parts};
use tokio::time::{Instant, timeout_at};
use wadmit_core::{
    json,
    limits::{BODY_VALUES, LARGE_BYTES},
    review::Request,
};
use wadmit_memory::{Account, Exhausted, Idle, Purpose};

use super::{body, connections::Connection, error::RequestError, state::ServerState};
use crate::{
    traces::Span,
    webhook::{Webhook, describe_request},
};

/// While a body waits for memory over HTTP/2, it fills the window that its connection's other
/// requests need.
const HTTP2_WAIT: Duration = Duration::from_millis(250);

/// A reply up to this size takes about as much as the bookkeeping of its stream.
const SMALL_REPLY_BYTES: usize = 1024;

/// Paths come and go with the config, so the routes take them all and the handler looks each up.
/// The listener gives every request its [`Connection`] as an extension.
pub(super) fn router(state: Arc<ServerState>) -> Router {
    Router::new()
        .route("/", any(handle))
        .route("/{*path}", any(handle))
        .fallback(handle)
        .with_state(state)
}

async fn handle(
    extract::State(state): extract::State<Arc<ServerState>>,
    Extension(connection): Extension<Arc<Connection>>,
    request: extract::Request,
) -> Response {
    let (head, mut body) = request.into_parts();
    let mut is_unread = false;
    let mut response = match judge(&state, &connection, &head, &mut body).await {
        Ok(response) => response,
        Err(error) => {
            // The rest of the body may never be read, and the connection then ends.
            is_unread = !body.is_end_stream();
            body::discard(body);
            state.errors.answer(&error)
        }
    };
    // A connection that the host closed later could be one that the API server is just reusing,
    // and that call would not be retried.
    let closing = is_unread || state.draining.is_cancelled() || connection.is_wanted();
    if closing && head.version == http::Version::HTTP_11 {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

async fn judge(
    state: &ServerState,
    connection: &Connection,
    head: &Parts,
    body: &mut Body,
) -> Result<Response, RequestError> {
    let path = head.uri.path();
    let webhook = state.webhook(path).await;
    let (webhook, transition) =
        webhook.ok_or_else(|| RequestError::UnknownPath(path.chars().take(256).collect()))?;
    if head.method != Method::POST {
        return Err(RequestError::Method);
    }
    let mut span = Span::of_request(path, &head.headers);
    let deadline = webhook.deadline(head.uri.query().and_then(timeout));
    let account = webhook.memory.account();
    let wait_until = || match head.version {
        http::Version::HTTP_2 => deadline.min(Instant::now() + HTTP2_WAIT),
        _ => deadline,
    };
    let bytes = timeout_at(deadline, body::read(body, &account, wait_until)).await;
    let bytes = bytes.map_err(|_| RequestError::Incomplete).flatten();
    let bytes = bytes.inspect_err(|_| span.fail("refused"))?;
    let _busy = connection.busy();
    let request = parse(&webhook, bytes, &account, deadline).await;
    let request = Arc::new(request.inspect_err(|_| span.fail("refused"))?);
    connection.trust();

    let trace = span.as_parent();
    let reply = match transition {
        None => webhook.admit_under(trace, request.clone(), &account, deadline).await,
        Some(transition) => {
            Box::pin(transition.admit(trace, request.clone(), &account, deadline)).await
        }
    };
    describe_request(&mut span, &request, &reply.decision);
    let review = match reply.to_review(&request) {
        Ok(review) if review.len() > SMALL_REPLY_BYTES => {
            // It exists already and may be a denial, so it is never refused.
            let unread = webhook.memory.account();
            unread.charge(Purpose::Objects).keep_results(review.len());
            let eviction = connection.eviction();
            Bytes::from_owner(CountedReply(review, unread.idle(move || eviction.notify_one())))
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

async fn parse(
    webhook: &Webhook,
    bytes: Vec<u8>,
    account: &Account,
    deadline: Instant,
) -> Result<Request, RequestError> {
    let most = json::most_index_bytes(&bytes, BODY_VALUES);
    let mut charge = account.take(Purpose::Objects, most, deadline).await?;
    if bytes.len() <= LARGE_BYTES {
        charge.keep();
        return Ok(Request::parse(bytes)?);
    }
    let parse = move || {
        let request = Request::parse(bytes)?;
        charge.set(request.index_bytes());
        charge.keep();
        Ok(request)
    };
    webhook.blocking.run(true, deadline, parse).await.map_err(|_| Exhausted::Busy)?
}

/// A reply that is counted until it is sent, in case the client never reads it.
struct CountedReply(String, #[expect(dead_code, reason = "held to be dropped")] Idle);

impl AsRef<[u8]> for CountedReply {
    fn as_ref(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

/// The `timeout=10s` that the API server puts in the query.
fn timeout(query: &str) -> Option<Duration> {
    let value = query.split('&').find_map(|pair| pair.strip_prefix("timeout="))?;
    wadmit_core::config::duration(value).ok().filter(|timeout| !timeout.is_zero())
}
