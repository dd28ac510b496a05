//! One request's way through admission: mutating webhooks in order, then validating ones.

use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;
use wadmit_core::{
    config::WebhookType,
    matching::{Input, Match, Mismatch},
    review::Request,
};

use super::{
    call::Call,
    registration::{Registration, describe_unknown},
    request::SimulatedRequest,
};
use crate::webhook::Webhook;

pub enum Event {
    /// With what could not be evaluated in choosing the webhook, and was taken to hold.
    Called { call: Box<Call>, assumed: Vec<String> },
    Skipped {
        path: String,
        why: String,
        /// Whether its rules cover the request, so that something else left it out.
        is_covered: bool,
    },
}

pub struct AdmissionTrace {
    /// With every change so far.
    pub request: SimulatedRequest,
    /// The object as it came.
    pub original: Value,
    pub events: Vec<Event>,
}

impl AdmissionTrace {
    fn new(request: SimulatedRequest) -> Self {
        Self { original: request.object().clone(), request, events: Vec::new() }
    }

    /// Through this webhook alone, whatever its rules say.
    pub async fn direct(webhook: &Arc<Webhook>, request: SimulatedRequest) -> Result<Self> {
        let mut trace = Self::new(request);
        if !trace.is_outside_ceiling(webhook, &trace.request.parse_attributes()?) {
            trace.call(webhook, Vec::new()).await?;
        }
        Ok(trace)
    }

    /// Through those of `registrations` that the API server would send it to.
    pub async fn routed(
        registrations: impl Iterator<Item = &Registration> + Clone,
        request: SimulatedRequest,
    ) -> Result<Self> {
        let mut trace = Self::new(request);
        let of_type = |kind| registrations.clone().filter(move |it| it.webhook.config.kind == kind);
        // A webhook is owed a second call once another changes the object after its first.
        let (mut called, mut owed) = (Vec::new(), Vec::new());
        for again in [false, true] {
            for registration in of_type(WebhookType::Mutating) {
                let config = &registration.webhook.config;
                if again && !owed.contains(&&config.path) {
                    continue;
                }
                let Some(call) = trace.call_if_matched(registration).await? else {
                    continue;
                };
                if call.refuses() {
                    return Ok(trace);
                }
                if call.changed.is_some() {
                    owed.append(&mut called);
                }
                if config.reinvocation_policy.as_deref() == Some("IfNeeded") {
                    called.push(&config.path);
                }
            }
        }
        for registration in of_type(WebhookType::Validating) {
            trace.call_if_matched(registration).await?;
        }
        Ok(trace)
    }

    async fn call_if_matched(&mut self, registration: &Registration) -> Result<Option<&Call>> {
        let Registration { webhook, matcher } = registration;
        let attributes = &self.request.parse_attributes()?;
        let mut matched = matcher.match_rules(attributes);
        if !matches!(matched, Match::No(_)) {
            if self.is_outside_ceiling(webhook, attributes) {
                return Ok(None);
            }
            let request = &self.request.as_sent(webhook.config.kind).parse()?;
            let namespace_labels = &self.request.namespace_labels;
            matched = matcher.matches(&Input { request, namespace_labels, object_labels: None });
        }
        let assumed = match matched {
            Match::Yes => Vec::new(),
            Match::Maybe(unknowns) => unknowns.into_iter().map(describe_unknown).collect(),
            Match::No(why) => {
                let is_covered = !matches!(why, Mismatch::Rules);
                let why = registration.describe_mismatch(why, &self.request);
                self.events.push(Event::Skipped {
                    path: webhook.config.path.clone(),
                    why,
                    is_covered,
                });
                return Ok(None);
            }
        };
        self.call(webhook, assumed).await?;
        Ok(self.calls().last())
    }

    /// If so, it also notes that the webhook is passed over.
    fn is_outside_ceiling(&mut self, webhook: &Webhook, request: &Request) -> bool {
        let Some(team) = webhook.config.team.as_ref().filter(|team| !team.covers(request)) else {
            return false;
        };
        let why = format!("the request is outside the ceiling of team {}", team.name);
        self.events.push(Event::Skipped {
            path: webhook.config.path.clone(),
            why,
            is_covered: true,
        });
        true
    }

    async fn call(&mut self, webhook: &Arc<Webhook>, assumed: Vec<String>) -> Result<()> {
        let call = Call::make(webhook, &self.request).await?;
        if let Some(object) = &call.changed {
            self.request.set_object(object.clone());
        }
        self.events.push(Event::Called { call: call.into(), assumed });
        Ok(())
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.events.iter().filter_map(|event| match event {
            Event::Called { call, .. } => Some(&**call),
            Event::Skipped { .. } => None,
        })
    }

    pub fn matches_a_rule(&self) -> bool {
        self.events.iter().any(|it| !matches!(it, Event::Skipped { is_covered: false, .. }))
    }

    pub fn is_changed(&self) -> bool {
        *self.request.object() != self.original
    }

    pub fn is_refused(&self) -> bool {
        self.calls().any(Call::refuses)
    }
}
