//! One request's way through admission: mutating webhooks in order, then validating ones.

use std::sync::Arc;

use anyhow::Result;
use wadmit_core::config::WebhookType;

use super::{attempt::Attempt, call::Call, catalog::Catalog, matching};
use crate::webhook::Webhook;

pub enum Event {
    /// With what could not be evaluated in choosing the webhook, and was taken to hold.
    Called {
        call: Call,
        assumed: Vec<String>,
    },
    Skipped {
        path: String,
        why: String,
    },
}

pub struct Passage {
    /// With every change so far.
    pub attempt: Attempt,
    pub events: Vec<Event>,
}

impl Passage {
    /// Through this webhook alone, whatever its rules say.
    pub async fn direct(webhook: &Arc<Webhook>, attempt: Attempt) -> Result<Self> {
        let mut passage = Self { attempt, events: Vec::new() };
        passage.call(webhook, Vec::new()).await?;
        Ok(passage)
    }

    /// Through those of `webhooks` that the API server would send it to.
    pub async fn routed(
        webhooks: &[Arc<Webhook>],
        attempt: Attempt,
        catalog: &Catalog,
    ) -> Result<Self> {
        let mut passage = Self { attempt, events: Vec::new() };
        let of_type = |kind| webhooks.iter().filter(move |webhook| webhook.config.kind == kind);
        // A webhook is owed a second call once another changes the object after its first.
        let (mut called, mut owed) = (Vec::new(), Vec::new());
        for again in [false, true] {
            for webhook in of_type(WebhookType::Mutating) {
                let config = &webhook.config;
                if again && !owed.contains(&&config.path) {
                    continue;
                }
                let Some(call) = passage.offer(webhook, catalog).await? else { continue };
                if call.refuses() {
                    return Ok(passage);
                }
                if call.changed.is_some() {
                    owed.append(&mut called);
                }
                if config.reinvocation_policy.as_deref() == Some("IfNeeded") {
                    called.push(&config.path);
                }
            }
        }
        for webhook in of_type(WebhookType::Validating) {
            passage.offer(webhook, catalog).await?;
        }
        Ok(passage)
    }

    async fn offer(&mut self, webhook: &Arc<Webhook>, catalog: &Catalog) -> Result<Option<&Call>> {
        match matching::check(&webhook.config, &self.attempt, catalog) {
            Ok(assumed) => {
                self.call(webhook, assumed).await?;
                Ok(self.calls().last())
            }
            Err(why) => {
                self.events.push(Event::Skipped { path: webhook.config.path.clone(), why });
                Ok(None)
            }
        }
    }

    async fn call(&mut self, webhook: &Arc<Webhook>, assumed: Vec<String>) -> Result<()> {
        let call = Call::make(webhook, &self.attempt).await?;
        if let Some(object) = &call.changed {
            self.attempt.set_object(object.clone());
        }
        self.events.push(Event::Called { call, assumed });
        Ok(())
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.events.iter().filter_map(|event| match event {
            Event::Called { call, .. } => Some(call),
            Event::Skipped { .. } => None,
        })
    }

    pub fn is_refused(&self) -> bool {
        self.calls().any(Call::refuses)
    }
}
