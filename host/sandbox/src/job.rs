//! A step of loading that runs in the background for as long as anything wants its result.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use tokio::sync::watch;

use crate::error::LoadError;

/// Dropping the last clone stops the work.
#[derive(Clone)]
pub struct Job<T>(watch::Receiver<Option<Result<T, LoadError>>>);

impl<T: Clone + Send + Sync + 'static> Job<T> {
    pub fn spawn(work: impl Future<Output = Result<T, LoadError>> + Send + 'static) -> Self {
        let (sender, receiver) = watch::channel(None);
        tokio::spawn(async move {
            tokio::select! {
                () = sender.closed() => {}
                result = AssertUnwindSafe(work).catch_unwind() => {
                    sender.send_replace(Some(result.unwrap_or(Err(LoadError::Panicked))));
                }
            }
        });
        Self(receiver)
    }

    /// `None` while it runs.
    pub fn result(&self) -> Option<Result<T, LoadError>> {
        self.0.borrow().clone()
    }

    pub async fn wait(&self) -> Result<T, LoadError> {
        _ = self.0.clone().wait_for(Option::is_some).await;
        self.result().unwrap_or_else(|| Err(LoadError::unavailable("the host is stopping")))
    }
}

/// Runs `work` on a thread that serves no request.
pub async fn blocking<T: Send + 'static, E: From<LoadError> + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, E> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|_| Err(LoadError::Panicked.into()))
}
