//! Reading request bodies within the memory that all requests share.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::body::{Body, HttpBody};
use http_body_util::BodyExt;

use super::refusal::Refusal;
use crate::limits::{BODY_BYTES, BUFFERED_BYTES, LARGE_BYTES, RESERVED_BYTES};

#[derive(Default)]
pub(super) struct Budget(AtomicUsize);

/// One request's part of the [`Budget`], given back when it is dropped.
pub(super) struct Share {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Share {
    pub fn new(budget: &Arc<Budget>) -> Self {
        Self { budget: budget.clone(), bytes: 0 }
    }

    /// Never waits: a request that waited for memory would hold what it has meanwhile.
    pub fn grow(&mut self, more: usize) -> Result<(), Refusal> {
        let large = self.bytes + more > LARGE_BYTES;
        let limit = BUFFERED_BYTES - if large { RESERVED_BYTES } else { 0 };
        let add = |held: usize| Some(held + more).filter(|total| *total <= limit);
        self.budget.0.fetch_update(Relaxed, Relaxed, add).map_err(|_| Refusal::Overloaded)?;
        self.bytes += more;
        Ok(())
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.budget.0.fetch_sub(self.bytes, Relaxed);
    }
}

/// Reads `body`, charging for it as it arrives: a client that only announces bytes holds none.
pub(super) async fn read(body: &mut Body, share: &mut Share) -> Result<Vec<u8>, Refusal> {
    let longest = match body.size_hint().exact() {
        Some(announced) if announced > BODY_BYTES as u64 => return Err(Refusal::TooLarge),
        Some(announced) => announced as usize,
        None => BODY_BYTES,
    };
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        let Ok(data) = frame.map_err(|_| Refusal::Incomplete)?.into_data() else { continue };
        let needed = bytes.len() + data.len();
        if needed > BODY_BYTES {
            return Err(Refusal::TooLarge);
        }
        if needed > bytes.capacity() {
            let capacity = (needed * 2).min(longest).max(needed);
            share.grow(capacity - bytes.capacity())?;
            bytes.reserve_exact(capacity - bytes.len());
        }
        bytes.extend_from_slice(&data);
    }
    Ok(bytes)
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

#[test]
fn large_requests_cannot_take_what_is_kept_for_small_ones() {
    let budget = Arc::default();
    let mut large = Share::new(&budget);
    assert!(large.grow(BUFFERED_BYTES - RESERVED_BYTES).is_ok());
    assert!(large.grow(1).is_err());
    let small = || {
        let mut share = Share::new(&budget);
        share.grow(LARGE_BYTES).ok().map(|()| share)
    };
    let held: Vec<_> = std::iter::from_fn(small).collect();
    assert_eq!(held.len(), RESERVED_BYTES / LARGE_BYTES);
    assert!(Share::new(&budget).grow(1).is_err());
    drop((large, held));
    assert_eq!(budget.0.load(Relaxed), 0);
}
