//! What came of a request, and of each plugin that saw it.

use std::sync::Arc;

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
    pub fn changed_paths(&self) -> Vec<String> {
        #[derive(Deserialize)]
        struct Operation {
            path: String,
        }
        let Self::Mutated { patch, .. } = self else { return Vec::new() };
        let patch: Vec<Operation> = serde_json::from_str(patch).expect("the guard wrote the patch");
        let mut paths = Vec::from_iter(patch.into_iter().map(|operation| operation.path));
        paths.dedup();
        paths
    }
}
