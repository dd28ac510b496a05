//! Changing what is served while it is being served.
//!
//! Webhooks and certificates have a task each, so that a slow compilation holds up no certificate.
//! Both prepare everything aside and then swap one pointer; neither can make a request wait.

mod certificate;
mod outcomes;
mod retained;
mod trigger;
mod watcher;
mod webhooks;

use std::sync::Arc;

pub use certificate::{CertificateReloader, CertificateSource};
pub use outcomes::{Outcomes, What};
use tokio::sync::watch;
pub use trigger::Trigger;
pub use webhooks::WebhookReloader;

use super::member::{Local, View};
use crate::server::State;

/// A reloader's ties to the rest of the host. With no cluster, `view` stays at its default.
#[derive(Clone)]
pub struct Link {
    pub state: Arc<State>,
    pub outcomes: Arc<Outcomes>,
    pub local: watch::Sender<Local>,
    pub view: watch::Receiver<View>,
}

impl Link {
    /// Tells the cluster what is now served, if that is news.
    fn announce(&self, change: impl FnOnce(&mut Local)) {
        self.local.send_if_modified(|local| {
            let before = local.clone();
            change(local);
            *local != before
        });
    }
}
