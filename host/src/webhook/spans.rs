//! What the spans of a request, a plugin and a lookup say.

use wadmit_core::{
    lookup::{Answer, Miss, Query, ResourceRef},
    review::{Decision, Request},
};

use super::{
    metrics::DECISIONS,
    outcome::{Step, StepResult},
};
use crate::traces::Span;

pub fn describe_request(span: &mut Span, request: &Request, decision: &Decision) {
    if !span.is_recording() {
        return;
    }
    span.set("wadmit.request.uid", &request.uid());
    span.set("wadmit.request.operation", request.operation().as_str());
    span.set("wadmit.request.kind", &request.kind()[2]);
    span.set("wadmit.request.namespace", &request.namespace());
    span.set("wadmit.request.name", &request.display_name());
    span.set("wadmit.decision", DECISIONS[decision.index()]);
    if let Decision::Error(_) = decision {
        span.fail("plugin_failed");
    }
}

pub(super) fn describe_step(span: &mut Span, step: &Step, sha256: Option<&str>) {
    span.set("wadmit.plugin.name", &step.plugin);
    span.set("wadmit.plugin.sha256", sha256.unwrap_or_default());
    span.set("wadmit.plugin.mode", step.mode.as_str());
    span.set("wadmit.decision", step.result.as_str());
    if let StepResult::Failed(failure) = &step.result {
        span.fail(failure.cause.as_str());
    }
}

pub(super) fn describe_lookup(span: &mut Span, query: &[u8], answer: &Answer) {
    if !span.is_recording() {
        return;
    }
    let miss = if let Answer::Error(miss, _) = answer { Some(*miss) } else { None };
    span.set("wadmit.lookup.result", miss.map_or("found", Miss::as_str));
    if let Some(miss) = miss.filter(|miss| *miss != Miss::NotFound) {
        span.fail(miss.as_str());
    }
    // A query is the plugin's text, and may quote a Secret. What it found has a granted name.
    match Query::parse(query) {
        Ok(Query::Get { of, .. } | Query::List { of, .. }) if miss.is_none() => {
            let (ResourceRef::Resource(name) | ResourceRef::Kind { kind: name, .. }) = of;
            span.set("wadmit.lookup.of", &name);
        }
        Ok(Query::Platforms(_)) => span.set("wadmit.lookup.of", "platforms"),
        Ok(Query::Image { .. }) => span.set("wadmit.lookup.of", "image"),
        Ok(Query::Signatures { .. }) => span.set("wadmit.lookup.of", "signatures"),
        Ok(Query::AccessReview { .. }) => span.set("wadmit.lookup.of", "accessReview"),
        Ok(Query::Get { .. } | Query::List { .. }) | Err(_) => {}
    }
}
