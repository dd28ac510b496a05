//! One case: what wadmit answers, and what the API server makes of that.
//!
//! wadmit gets the review that the API server once sent for the subject. If it answers with a
//! patch, the API server gets that patch from a webhook in a dry run. If it fails the plugin, the
//! API server gets the plugin's own patch, which shows whether that was right. If it sends nothing,
//! the request is the unpatched one, which is known to be admitted.

use serde_json::Value;

use super::cases::Case;
use crate::guard::{
    Response,
    oracle::{applied, survives},
    server::Server,
    webhooks::{Answer, Guarded, Route},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Applied,
    NoChange,
    RemovalsDropped,
    LeftOut,
    /// The API server stores no `""`, `0` or `false` in most fields.
    Blanked,
    Cleared,
    Skipped,
    NotStrictPatch,
    ChangesIdentity,
    /// In a custom resource's metadata the API server drops the whole field, with all its labels.
    WrongType,
    NeedsRemoval,
    TooStrict,
    Rejected,
    Lost,
}

impl Outcome {
    /// Whether wadmit failed the plugin.
    pub fn is_failure(self) -> bool {
        (Self::Skipped..=Self::TooStrict).contains(&self)
    }
}

pub struct Trial<'a> {
    pub case: Case<'a>,
    pub outcome: Outcome,
    /// The API server's, if it rejected the request.
    pub message: String,
}

impl<'a> Trial<'a> {
    pub async fn run(case: Case<'a>, wadmit: &Guarded, server: &Server) -> Self {
        let answer = wadmit.ask(case.route, &case.subject.review, case.seed, &case.patch).await;
        let (outcome, message) = match &answer.patch {
            _ if answer.is_failure() => (failed(&case, &answer, wadmit, server).await, None),
            None => (admitted(&answer, Outcome::NoChange), None),
            Some(patch) => match relay(&case, patch, server).await {
                response if response.is_admitted() => {
                    let loss = loss(&case, patch, response.body);
                    (loss.unwrap_or(admitted(&answer, Outcome::Applied)), None)
                }
                response => (Outcome::Rejected, response.body["message"].as_str().map(Into::into)),
            },
        };
        Self { case, outcome, message: message.unwrap_or_default() }
    }
}

async fn relay(case: &Case<'_>, patch: &str, server: &Server) -> Response {
    Route::Unguarded.send(server, &case.subject.call, patch).await
}

fn admitted(answer: &Answer, otherwise: Outcome) -> Outcome {
    match &answer.warnings {
        text if text.contains("left out changes") => Outcome::LeftOut,
        text if text.contains("dropped removals") => Outcome::RemovalsDropped,
        _ => otherwise,
    }
}

fn ops(patch: &str) -> Vec<Value> {
    serde_json::from_str(patch).unwrap()
}

/// What is missing after wadmit's patch, on the route where no removal is allowed.
fn loss(case: &Case<'_>, patch: &str, mut stored: Value) -> Option<Outcome> {
    fn has_zero(value: &Value) -> bool {
        match value {
            Value::Object(map) => map.is_empty() || map.values().any(has_zero),
            Value::Array(items) => items.is_empty() || items.iter().any(has_zero),
            _ => value.is_null() || value == "" || value == 0 || value == false,
        }
    }
    if case.route != Route::Guarded {
        return None;
    }
    let (subject, ops) = (case.subject, ops(patch));
    if !survives(&subject.given, &applied(&subject.given, &ops).expect("wadmit's patch applies")) {
        return Some(Outcome::Lost);
    }
    stored["metadata"]["managedFields"].take();
    let is_blanking = ops.iter().any(|op| has_zero(&op["value"]));
    let outcome = if is_blanking { Outcome::Blanked } else { Outcome::Cleared };
    (!survives(&subject.unpatched, &stored)).then_some(outcome)
}

/// Why wadmit was right to fail the plugin, if it was. The guard's own reason is not consulted.
async fn failed(case: &Case<'_>, answer: &Answer, wadmit: &Guarded, server: &Server) -> Outcome {
    if !relay(case, &case.patch, server).await.is_admitted() {
        return Outcome::Skipped;
    }
    let subject = case.subject;
    let Some(wanted) = applied(&subject.given, &ops(&case.patch)) else {
        return Outcome::NotStrictPatch;
    };
    let is_update = subject.call.method == "PUT";
    let fixed = ["namespace", "uid", "resourceVersion", "deletionTimestamp"].into_iter();
    let fixed =
        fixed.chain(["name", "deletionGracePeriodSeconds"].into_iter().filter(|_| is_update));
    let identity = |object: &Value| {
        let values = fixed.clone().map(|key| &object["metadata"][key]);
        let values = values.chain([&object["apiVersion"], &object["kind"]]);
        Vec::from_iter(
            values.map(|value| Some(value.clone()).filter(|it| !it.is_null() && it != "")),
        )
    };
    if identity(&wanted) != identity(&subject.given) {
        return Outcome::ChangesIdentity;
    }
    if !case.schema.has_types(&wanted) && case.schema.has_types(&subject.given) {
        return Outcome::WrongType;
    }
    if case.route == Route::Guarded && answer.warnings.contains("allowRemove") {
        let kept = wadmit.ask(Route::Unchecked, &subject.review, case.seed, &case.patch).await;
        if let Some(patch) = kept.patch
            && !relay(case, &patch, server).await.is_admitted()
        {
            return Outcome::NeedsRemoval;
        }
    }
    Outcome::TooStrict
}
