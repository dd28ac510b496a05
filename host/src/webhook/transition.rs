//! A path whose registration and plugins are both changing.
//!
//! The API server chooses requests by one config's entry, and a replica has another config's plugins.
//! Put together they could do what neither config asks for. So a request goes to the plugins of a
//! config whose own entry matches it.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::time::Instant;
use wadmit_core::{
    config::FailurePolicy,
    limits::LARGE_BYTES,
    matching::{Labels, OpenTests},
    review::{Decision, Notes, Reply, Request},
};
use wadmit_memory::{Account, Purpose};

use super::{chain::Webhook, report::brief};
use crate::traces::Parent;

pub struct Transition {
    /// What the path would be served with otherwise.
    pub served: Arc<Webhook>,
    /// All that the API server may be using, the one that is registered first.
    pub versions: Vec<Version>,
}

/// One version of the path's entry.
pub struct Version {
    pub tests: Arc<OpenTests>,
    /// `None` if this replica does not have the config that it came from.
    pub webhook: Option<Arc<Webhook>>,
    pub standing: Standing,
}

/// In order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Standing {
    Registered,
    /// This replica asks for it, and a peer may have registered it just now.
    Wanted,
    /// This replica asks for it, and the API server has refused it.
    Refused,
    /// It was replaced so recently that some API server may not have heard.
    Replaced,
}

impl Transition {
    /// As [`Webhook::admit_under`].
    pub async fn admit(
        &self,
        trace: Parent,
        request: Arc<Request>,
        account: &Account,
        deadline: Instant,
    ) -> Reply {
        let mut first = None;
        for webhook in self.choose(&request, account, deadline).await {
            let mut reply =
                webhook.admit_under(trace.clone(), request.clone(), account, deadline).await;
            // The entry that sent the request may have another `failurePolicy`.
            if let Decision::Error(cause) = reply.decision {
                reply.decision = match webhook.config.failure_policy {
                    FailurePolicy::Ignore => Decision::Allow(None),
                    FailurePolicy::Fail => Decision::deny(Some(500), cause),
                };
            }
            // That config would leave the request alone, whether its entry matches or not.
            if reply.decision == Decision::Allow(None) && reply.notes.warnings().is_empty() {
                if first.is_some() {
                    // The other config's plugins have left records of what was not sent.
                    let (path, uid) = (&self.served.config.path, request.uid());
                    tracing::info!(path, uid = brief(&uid), "admitted unchanged during an edit");
                }
                return reply;
            }
            first.get_or_insert(reply);
        }
        first.unwrap_or_else(|| {
            self.served.metrics.decisions[0].inc();
            Reply { decision: Decision::Allow(None), notes: Notes::default() }
        })
    }

    /// For `/status`: each version, with the plugins that judge for it.
    pub fn status(&self) -> Value {
        let version = |Version { webhook, standing, .. }: &Version| {
            let plugins = webhook
                .as_ref()
                .map(|it| Value::from_iter(it.plugins.iter().map(|it| it.status())));
            json!({"entry": standing, "plugins": plugins})
        };
        self.versions.iter().map(version).collect()
    }

    /// The webhook that is to judge the request. There is none if some config would not be sent it,
    /// and there are several if it is not known whose entry has sent it.
    async fn choose(
        &self,
        request: &Arc<Request>,
        account: &Account,
        deadline: Instant,
    ) -> Vec<&Arc<Webhook>> {
        let (mut labels, mut senders, mut is_outside_one) = (None, Vec::new(), false);
        for version in &self.versions {
            let matches = self.test(&version.tests, request, &mut labels, account, deadline).await;
            match (matches, &version.webhook) {
                (Some(true), Some(webhook)) => return vec![webhook],
                (Some(false), _) => is_outside_one = true,
                _ if version.standing == Standing::Refused => {}
                _ => senders.push(version),
            }
        }
        // A config with no rules leaves the registration to its user, and judges whatever that sends.
        let mut webhooks = self.versions.iter().filter_map(|it| it.webhook.as_ref());
        if senders.is_empty()
            && let Some(webhook) = webhooks.find(|it| it.config.rules.is_empty())
        {
            return vec![webhook];
        }
        match senders.iter().map(|it| it.webhook.as_ref()).collect::<Option<Vec<_>>>() {
            Some(webhooks) if webhooks.len() == 1 || !is_outside_one => webhooks,
            _ if is_outside_one => Vec::new(),
            // Nothing is known to be right. `Ignore` says that the path would rather miss a request.
            _ => {
                let is_unknown =
                    |it: &&Version| it.standing == Standing::Registered && it.webhook.is_none();
                let may_miss = self.served.config.failure_policy == FailurePolicy::Ignore;
                if may_miss && senders.iter().any(is_unknown) {
                    Vec::new()
                } else {
                    vec![&self.served]
                }
            }
        }
    }

    /// `None` if that cannot be told. `labels` holds those of the namespace once they were asked for.
    async fn test(
        &self,
        tests: &Arc<OpenTests>,
        request: &Arc<Request>,
        labels: &mut Option<Labels>,
        account: &Account,
        deadline: Instant,
    ) -> Option<bool> {
        let rules = tests.rules_match(request);
        let mut selectors = tests.selectors_match(request, &Labels::Unknown);
        if selectors.is_none() && rules != Some(false) {
            if labels.is_none() {
                let (name, namespaces) = (request.namespace(), &self.served.namespaces);
                let read = namespaces.read_or_recall(&name, deadline.into_std()).await;
                *labels = Some(read.unwrap_or(Labels::Unknown));
            }
            selectors = tests.selectors_match(request, labels.as_ref()?);
        }
        if rules == Some(false) || selectors == Some(false) {
            return Some(false);
        }
        let conditions = match tests.condition_bytes(request) {
            0 => tests.conditions_hold(request),
            bytes => {
                let charge = account.take(Purpose::Guard, bytes, deadline).await.ok()?;
                let large = request.json().raw().len() > LARGE_BYTES;
                let (tests, request) = (tests.clone(), request.clone());
                let evaluate = move || (tests.conditions_hold(&request), charge).0;
                self.served.blocking.run(large, deadline, evaluate).await.ok()?
            }
        };
        if conditions == Some(true) { rules.and(selectors) } else { conditions }
    }
}
