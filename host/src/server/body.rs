//! Reading request bodies within the memory that all requests share.

use std::{sync::Arc, time::Duration};

use axum::body::{Body, HttpBody};
use http_body_util::BodyExt;
use tokio::sync::Notify;
use wadmit_core::limits::BODY_BYTES;

use super::{budget::Reservation, error::RequestError};

/// Reads `body`, charging for it as it arrives: a client that only announces bytes holds none.
pub(super) async fn read(
    body: &mut Body,
    reservation: &mut Reservation,
) -> Result<Vec<u8>, RequestError> {
    let longest = match body.size_hint().exact() {
        Some(announced) if announced > BODY_BYTES as u64 => return Err(RequestError::TooLarge),
        Some(announced) => announced as usize,
        None => BODY_BYTES,
    };
    let mut bytes = Vec::new();
    let mut displaced: Option<Arc<Notify>> = None;
    loop {
        let frame = match &displaced {
            None => body.frame().await,
            Some(displaced) => tokio::select! {
                frame = body.frame() => frame,
                () = displaced.notified() => return Err(RequestError::Overloaded),
            },
        };
        let Some(frame) = frame else { return Ok(bytes) };
        let Ok(data) = frame.map_err(|_| RequestError::Incomplete)?.into_data() else { continue };
        let needed = bytes.len() + data.len();
        if needed > BODY_BYTES {
            return Err(RequestError::TooLarge);
        }
        if needed > bytes.capacity() {
            let capacity = (needed * 2).min(longest).max(needed);
            reservation.grow(capacity - bytes.capacity())?;
            bytes.reserve_exact(capacity - bytes.len());
        }
        bytes.extend_from_slice(&data);
        // Most bodies come in one piece, and never wait.
        if displaced.is_none() && !body.is_end_stream() {
            reservation.wait(displaced.insert(Arc::default()).clone());
        }
    }
}

/// Throws the rest of a refused body away, for a while. Closing on a client that is still sending
/// would reset the connection, and lose it the reply that says why.
pub(super) fn discard(mut body: Body) {
    let drain = async move {
        let mut left = 2 * BODY_BYTES;
        while left > 0
            && let Some(Ok(frame)) = body.frame().await
        {
            left = left.saturating_sub(frame.data_ref().map_or(0, |data| data.len()));
        }
    };
    tokio::spawn(tokio::time::timeout(Duration::from_secs(5), drain));
}
