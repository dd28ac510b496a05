//! What came of a request, and of each plugin that saw it.

use std::sync::Arc;

use wadmit_core::{failure::Failure, guard::LeftOut, json::Document, review::Reply};
use wadmit_sandbox::LogLine;

#[derive(Debug)]
pub struct Outcome {
    pub reply: Reply,
    /// The object with the reply's patch applied, if there is one.
    pub object: Option<Arc<Document>>,
    /// Filled in by [`Webhook::explain`](super::Webhook::explain) alone.
    pub steps: Vec<Step>,
}

/// One plugin's part. A shadow plugin's is what it would have done.
#[derive(Debug)]
pub struct Step {
    pub plugin: String,
    pub shadow: bool,
    pub result: StepResult,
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
}

impl StepResult {
    pub(super) const NAMES: [&str; 4] = ["allowed", "mutated", "denied", "failed"];

    /// This result's place in [`Self::NAMES`].
    pub(super) fn index(&self) -> usize {
        match self {
            Self::Allowed => 0,
            Self::Mutated { .. } => 1,
            Self::Denied { .. } => 2,
            Self::Failed(_) => 3,
        }
    }

    pub fn as_str(&self) -> &'static str {
        Self::NAMES[self.index()]
    }
}
