//! The entries of a registration that this host keeps, for a replica to hold its own config against.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use k8s_openapi::api::admissionregistration::v1::MutatingWebhook;
use serde_json::json;
use wadmit_core::config::Webhook;

use super::entry::Entry;
use crate::control::{
    manifests::{self, Target},
    replicas::{Route, Want},
};

/// A validating entry has the fields of a mutating one, but for one.
pub struct Written {
    pub(in crate::control) read_at: Instant,
    pub(in crate::control) entries: BTreeMap<Want, MutatingWebhook>,
    /// What this replica asks for and the API server will not take.
    pub(in crate::control) refused: BTreeSet<Want>,
    /// How long an API server may go on using an entry that has been replaced.
    pub(in crate::control) settle_time: Duration,
    pub(super) target: Target,
}

impl Written {
    /// The entry that would be written for `webhook`.
    pub(in crate::control) fn entry_of(&self, webhook: &Webhook) -> (Want, MutatingWebhook) {
        let entry = manifests::mutating(webhook, &self.target);
        let route = Route::new(&webhook.path, webhook.kind);
        (Want { route, entry: Entry(json!(entry)).digest() }, entry)
    }
}
