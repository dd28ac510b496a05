//! What came of a request, and of each plugin that saw it.

use std::{borrow::Cow, sync::Arc};

use serde::Deserialize;
use wadmit_core::{
    config::Mode, failure::Failure, guard::LeftOut, json::Document, matching::Basis, review::Reply,
};
use wadmit_sandbox::LogLine;

#[derive(Debug)]
pub struct Outcome {
    pub reply: Reply,
    /// The object with the reply's patch applied, if there is one.
    pub object: Option<Arc<Document>>,
    /// Filled in by [`Webhook::explain`](super::Webhook::explain) alone.
    pub steps: Vec<Step>,
}

/// One plugin's part. Unless it is enforced, that is what it would have done.
#[derive(Debug)]
pub struct Step {
    pub plugin: String,
    /// Its mode for this request.
    pub mode: Mode,
    /// Whether that is its own mode or an override's.
    pub basis: Basis,
    /// The `reason` of that override.
    pub reason: Option<String>,
    pub result: StepResult,
    /// What it changed, as its decision record shows that. Empty until it is reported.
    pub paths: String,
    /// Whether its failure is skipped despite `onFailure`, because the cluster needs the request.
    pub waived: bool,
    /// The removals that the guard dropped, as pointers that `allowRemove` would take.
    pub dropped: Vec<String>,
    /// The changes that were not sent, as they would set a controller looping.
    pub left_out: Option<LeftOut>,
    pub warnings: Vec<String>,
    pub audit_annotations: Vec<(String, String)>,
    /// Empty if the plugin's text is withheld.
    pub logs: Vec<LogLine>,
    /// Whether the plugin's own text is left out of `logs` and failures, as it might hold a Secret.
    pub withheld: bool,
    /// Instructions run, if the engine counts them.
    pub fuel: Option<u64>,
    /// For a group, the steps of the members that ran.
    pub members: Vec<Step>,
}

impl Step {
    /// The steps in which modules ran: a group's members', or else this one.
    pub fn calls(&self) -> &[Self] {
        if self.members.is_empty() { std::slice::from_ref(self) } else { &self.members }
    }
}

#[derive(Debug)]
pub enum StepResult {
    Allowed,
    /// With the guarded patch, and, in a step that is explained, the object that results.
    Mutated {
        patch: String,
        object: String,
    },
    Denied {
        message: Option<String>,
        code: Option<i64>,
    },
    Failed(Failure),
    /// Its mode is `skip`, so it did not run.
    Skipped,
}

impl StepResult {
    pub(super) const NAMES: [&str; 5] = ["allowed", "mutated", "denied", "failed", "skipped"];

    /// This result's place in [`Self::NAMES`].
    pub(super) fn index(&self) -> usize {
        match self {
            Self::Allowed => 0,
            Self::Mutated { .. } => 1,
            Self::Denied { .. } => 2,
            Self::Failed(_) => 3,
            Self::Skipped => 4,
        }
    }

    pub fn as_str(&self) -> &'static str {
        Self::NAMES[self.index()]
    }

    /// The JSON pointers that its patch writes to, without the values.
    ///
    /// A patch can be long, so they are read only as they are asked for.
    pub fn changed_paths(&self) -> impl Iterator<Item = Cow<'_, str>> {
        #[derive(Deserialize)]
        struct Operation<'a> {
            #[serde(borrow)]
            path: Cow<'a, str>,
        }
        let mut rest = if let Self::Mutated { patch, .. } = self { &**patch } else { "" };
        std::iter::from_fn(move || {
            // The guard writes no spaces.
            rest = rest.strip_prefix(['[', ','])?;
            let mut next = serde_json::Deserializer::from_str(rest).into_iter::<Operation<'_>>();
            let operation = next.next()?.ok()?;
            rest = &rest[next.byte_offset()..];
            Some(operation.path)
        })
    }
}
