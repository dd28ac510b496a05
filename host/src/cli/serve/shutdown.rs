//! Stopping without failing a call.

use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::server::{ServerState, Serving};

pub struct Signals {
    terminate: Signal,
    interrupt: Signal,
}

impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
        })
    }

    /// True for SIGTERM, false for SIGINT.
    async fn next(&mut self) -> bool {
        tokio::select! {
            _ = self.terminate.recv() => true,
            _ = self.interrupt.recv() => false,
        }
    }

    /// Waits for a signal, goes unready, serves on for `delay` and drains. A second signal ends it.
    pub async fn shut_down(mut self, state: &ServerState, serving: Serving, delay: Duration) {
        // Kubernetes sends SIGTERM while the Service still routes here. Nothing routes to Ctrl-C.
        let delay = if self.next().await { delay } else { Duration::ZERO };
        state.hold("shutdown", Some("shutting down".into()));
        state.draining.cancel();
        tracing::info!(delay = ?delay, "shutting down");
        let gracefully = async {
            tokio::time::sleep(delay).await;
            serving.drain().await;
        };
        tokio::select! {
            () = gracefully => tracing::info!("drained"),
            _ = self.next() => tracing::warn!("stopping at once on a second signal"),
        }
    }
}
