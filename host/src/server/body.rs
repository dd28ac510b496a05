//! Reading a request's body within the memory budget.

use std::{sync::Arc, time::Duration};

use axum::body::{Body, HttpBody};
use http_body_util::BodyExt;
use tokio::{sync::Notify, time::Instant};
use wadmit_core::limits::{BODY_BYTES, LARGE_BYTES};
use wadmit_memory::{Account, Idle, Purpose};

use super::error::RequestError;

/// A client has not stalled while it keeps sending this much at a time.
const PROGRESS_BYTES: usize = 256 << 10;

/// Reads `body`, charging `account` for it as it arrives: a client that only announces bytes holds
/// none. It waits for memory until `wait_until`.
pub(super) async fn read(
    body: &mut Body,
    account: &Account,
    wait_until: impl Fn() -> Instant,
) -> Result<Vec<u8>, RequestError> {
    // With long steps, bodies that must wait do so before they hold much.
    let (longest, step) = match body.size_hint().exact() {
        Some(announced) if announced > BODY_BYTES as u64 => return Err(RequestError::TooLarge),
        Some(announced) if announced > LARGE_BYTES as u64 => {
            account.mark_large();
            (announced as usize, 8)
        }
        Some(announced) => (announced as usize, 2),
        None => (BODY_BYTES, 2),
    };
    let (mut charge, mut bytes) = (account.charge(Purpose::Bodies), Vec::new());
    let mut idle: Option<(Arc<Notify>, Idle)> = None;
    loop {
        let frame = match &idle {
            None => body.frame().await,
            Some((evicted, _)) => tokio::select! {
                frame = body.frame() => frame,
                () = evicted.notified() => return Err(RequestError::Stalled),
            },
        };
        let Some(frame) = frame else {
            charge.keep();
            return Ok(bytes);
        };
        let Ok(data) = frame.map_err(|_| RequestError::Incomplete)?.into_data() else { continue };
        let needed = bytes.len() + data.len();
        if needed > BODY_BYTES {
            return Err(RequestError::TooLarge);
        }
        if needed > bytes.capacity() {
            idle = None;
            let capacity = (needed * step).min(longest).max(needed);
            charge.grow_to(capacity, wait_until()).await?;
            bytes.reserve_exact(capacity - bytes.len());
        }
        if needed / PROGRESS_BYTES > bytes.len() / PROGRESS_BYTES {
            idle = None;
        }
        bytes.extend_from_slice(&data);
        // Most bodies come in one piece, and never wait.
        if idle.is_none() && !body.is_end_stream() {
            let evicted = Arc::new(Notify::new());
            idle = Some((evicted.clone(), account.idle(move || evicted.notify_one())));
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
