//! From a policy's result to an answer of ABI version 1.

use base64::prelude::*;
use serde_json::json;
use wadmit_core::{
    failure::Failure,
    json::{Document, Kind, Node, most_index_bytes},
    limits::ANSWER_BYTES,
    verdict::malformed,
};
use wasmtime::Store;

use super::{exports::text_at, profile::Mode};
use crate::state::CallState;

/// A tenant can often make the messages long, and must not turn a denial into a failure by that.
const MESSAGE_BYTES: usize = ANSWER_BYTES / 8;

/// `address` holds `[{"result": …}]`, or `[]` if the rule is undefined.
pub(super) async fn respond(
    store: &mut Store<CallState>,
    mode: Mode,
    address: u32,
) -> wasmtime::Result<()> {
    let (text, state) = (text_at(store, address, ANSWER_BYTES)?, store.data_mut());
    let answer = match (mode, text) {
        (Mode::Gatekeeper, None) => Ok(json!({"allowed": false}).to_string()),
        (Mode::Opa, None) => Err(malformed(format!("it has more than {ANSWER_BYTES} bytes"))),
        (_, Some(text)) => {
            let indexed = most_index_bytes(text.as_bytes(), usize::MAX);
            state.limiter.hold_for_now(3 * text.len() + indexed).await?;
            Document::parse(text).map_err(malformed).and_then(|results| {
                let result = results.root().pointer("/0/result");
                match mode {
                    Mode::Gatekeeper => of_violations(result),
                    Mode::Opa => of_review(result),
                }
            })
        }
    };
    state.respond(answer.map_err(wasmtime::Error::new)?.as_bytes()).await
}

pub(super) fn of_violations(violations: Option<Node<'_>>) -> Result<String, Failure> {
    match violations {
        Some(set) if set.kind() != Kind::List => Err(malformed("`violation` must be a set")),
        Some(set) if set.child_count() > 0 => {
            let messages = set.items().filter_map(|it| it.text("msg").or(it.as_str()));
            let mut messages = Vec::from_iter(messages);
            messages.sort_unstable();
            let message = messages.join(", ");
            let message = &message[..message.floor_char_boundary(MESSAGE_BYTES)];
            Ok(json!({"allowed": false, "message": message}).to_string())
        }
        _ => Ok(json!({"allowed": true}).to_string()),
    }
}

pub(super) fn of_review(review: Option<Node<'_>>) -> Result<String, Failure> {
    let response = review.and_then(|review| review.get("response")).ok_or_else(|| {
        malformed("the entrypoint must be named `violation`, or give an AdmissionReview")
    })?;
    let [allowed, message, code, warnings, audit] =
        ["/allowed", "/status/message", "/status/code", "/warnings", "/auditAnnotations"]
            .map(|pointer| response.pointer(pointer).map_or("null", Node::raw));
    let patch = match response.text("patch").filter(|it| allowed == "true" && !it.is_empty()) {
        Some(encoded) => {
            let decoded = BASE64_STANDARD.decode(&*encoded).ok();
            let patch = decoded.and_then(|bytes| Document::from_bytes(bytes).ok());
            patch
                .ok_or_else(|| malformed("`patch` must be JSON in base64"))?
                .root()
                .raw()
                .to_owned()
        }
        None => "null".into(),
    };
    Ok(format!(
        r#"{{"allowed":{allowed},"message":{message},"code":{code},"warnings":{warnings},"auditAnnotations":{audit},"patch":{patch}}}"#
    ))
}
