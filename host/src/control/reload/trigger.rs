//! What sets a reload off: a file that has changed, or SIGHUP.

use std::{io, panic::resume_unwind, path::PathBuf, sync::Arc, time::Instant};

use parking_lot::Mutex;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::watcher::{POLL, Watcher};

pub struct Trigger {
    watcher: Arc<Mutex<Watcher>>,
    hangup: Signal,
    rescan: bool,
}

impl Trigger {
    /// From here on SIGHUP no longer ends the process.
    pub fn listen() -> io::Result<Self> {
        Ok(Self { watcher: Arc::default(), hangup: signal(SignalKind::hangup())?, rescan: false })
    }

    /// Watches these files and no others. Call it before reading them.
    pub async fn watch(&self, files: impl IntoIterator<Item = PathBuf>) {
        let files = Vec::from_iter(files);
        self.with(|watcher| watcher.watch(files)).await;
    }

    /// Has the next [`changes`](Self::changes) give every file, as SIGHUP does.
    pub(super) fn rescan(&mut self, wanted: bool) {
        self.rescan = wanted;
    }

    /// Waits one poll, and gives the files to reload: on SIGHUP all of them, and otherwise those
    /// that have come to rest. Files that belong `together` wait for each other.
    pub(super) async fn changes(&mut self, together: bool) -> Vec<PathBuf> {
        self.changes_until(std::future::pending(), together).await
    }

    /// The same, but it waits no longer than for `wake`.
    pub(super) async fn changes_until(
        &mut self,
        wake: impl Future<Output = ()>,
        together: bool,
    ) -> Vec<PathBuf> {
        let wants_all = std::mem::take(&mut self.rescan)
            || tokio::select! {
                hangup = tokio::time::timeout(POLL, self.hangup.recv()) => hangup.is_ok(),
                () = wake => false,
            };
        if wants_all {
            return self.with(Watcher::take_all).await;
        }
        self.with(move |watcher| {
            let now = Instant::now();
            watcher.poll(now);
            if together && !watcher.is_at_rest(now) { Vec::new() } else { watcher.take(now) }
        })
        .await
    }

    /// Runs `work` where a volume that hangs can hold up no request.
    pub(super) async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Watcher) -> T + Send + 'static,
    ) -> T {
        let watcher = self.watcher.clone();
        match tokio::task::spawn_blocking(move || work(&mut watcher.lock())).await {
            Ok(done) => done,
            Err(error) if error.is_panic() => resume_unwind(error.into_panic()),
            // The process is on its way out.
            Err(_) => std::future::pending().await,
        }
    }
}

#[tokio::test]
async fn after_a_rescan_every_file_comes_round_once() {
    let (mut trigger, file) = (Trigger::listen().unwrap(), tempfile::NamedTempFile::new().unwrap());
    trigger.watch([file.path().to_owned()]).await;
    trigger.rescan(true);
    assert_eq!(trigger.changes(false).await, [file.path()]);
    assert!(trigger.changes(false).await.is_empty());
}
