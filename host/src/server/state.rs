//! What is being served, behind handles that can be swapped while requests are in flight.

use std::{collections::BTreeMap, sync::Arc};

use arc_swap::{ArcSwap, ArcSwapOption};
use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use rustls::ServerConfig;
use serde_json::Value;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::error::{ErrorResponses, ShedConnections};
use crate::webhook::{Transition, Webhook, Webhooks};

/// Ready for handshakes.
pub struct Tls {
    pub config: Arc<ServerConfig>,
    pub not_after: Timestamp,
}

pub struct ServerState {
    pub webhooks: ArcSwap<Webhooks>,
    /// True until every path of the first config has loaded. It is also sent when `webhooks` changes.
    pub starting: watch::Sender<bool>,
    /// While there is none, handshakes are refused and the host is not ready.
    pub tls: ArcSwapOption<Tls>,
    /// Names registered here gain the prefix `wadmit_`.
    pub registry: Mutex<Registry>,
    /// Cancelled when the host is told to stop, which is some seconds before it does.
    pub draining: CancellationToken,
    holds: Mutex<BTreeMap<&'static str, String>>,
    sections: Mutex<BTreeMap<&'static str, Value>>,
    pub(super) errors: ErrorResponses,
    pub(super) shed: ShedConnections,
}

impl ServerState {
    /// Starts unready, until the hold called `plugins` is released.
    pub fn new() -> Arc<Self> {
        let mut registry = Registry::with_prefix("wadmit");
        Arc::new(Self {
            webhooks: ArcSwap::default(),
            starting: watch::Sender::new(true),
            tls: ArcSwapOption::empty(),
            errors: ErrorResponses::new(&mut registry),
            shed: ShedConnections::new(&mut registry),
            registry: Mutex::new(registry),
            holds: Mutex::new([("plugins", "plugins are loading".to_owned())].into()),
            draining: CancellationToken::new(),
            sections: Mutex::default(),
        })
    }

    pub fn serve(&self, webhooks: Webhooks) {
        self.webhooks.store(Arc::new(webhooks));
        self.starting.send_modify(|_| ());
    }

    /// The webhook at `path`. While the host starts, this waits for one that may be loading.
    pub(super) async fn webhook(
        &self,
        path: &str,
    ) -> Option<(Arc<Webhook>, Option<Arc<Transition>>)> {
        let find = || {
            let webhooks = self.webhooks.load();
            let webhook = webhooks.get(path)?.clone();
            let transition = webhooks.transitions.get(&webhook.config.path).cloned();
            Some((webhook, transition))
        };
        if let Some(webhook) = find() {
            return Some(webhook);
        }
        _ = self.starting.subscribe().wait_for(|starting| !starting || find().is_some()).await;
        find()
    }

    /// Keeps the host unready for `reason` until the same `name` is held with `None`.
    pub fn hold(&self, name: &'static str, reason: Option<String>) {
        match reason {
            Some(reason) => self.holds.lock().insert(name, reason),
            None => self.holds.lock().remove(name),
        };
    }

    /// Why the host is not ready; empty if it is.
    pub fn unready(&self) -> Vec<String> {
        let no_certificate =
            self.tls.load().is_none().then(|| "there is no certificate yet".to_owned());
        self.holds.lock().values().cloned().chain(no_certificate).collect()
    }

    /// Shows `value` in `/status` under `key`.
    pub fn report(&self, key: &'static str, value: Value) {
        self.sections.lock().insert(key, value);
    }

    pub(super) fn sections(&self) -> BTreeMap<&'static str, Value> {
        self.sections.lock().clone()
    }
}
