//! What a case expects, against what happened.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::offline::{changes, diff};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Verdict {
    #[default]
    Allowed,
    Denied,
    Failed,
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Denied => "denied",
            Self::Failed => "failed",
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "expect")]
pub(super) struct Expect {
    /// `failed` is a plugin that gave no decision, whatever its onFailure.
    pub verdict: Verdict,
    /// A part of the denial's or the failure's text.
    pub message: Option<String>,
    /// New values by JSON pointer. The result must have these changes and no others.
    pub changes: Option<Map<String, Value>>,
    /// An object, or the path of a file that holds one.
    #[schemars(extend("type" = ["object", "string"]))]
    pub object: Option<Value>,
    /// Every warning, in order, each by a part of its text.
    pub warnings: Option<Vec<String>>,
    /// The JSON pointers of the removals that the guard drops. By default there must be none.
    pub dropped: Vec<String>,
}

pub(super) struct Observed {
    pub verdict: Verdict,
    /// Empty if it was allowed.
    pub message: String,
    pub before: Value,
    pub after: Value,
    pub warnings: Vec<String>,
    pub dropped: Vec<String>,
}

impl Expect {
    /// Each way in which `seen` is not what was expected.
    pub fn mismatches(&self, seen: &Observed) -> Vec<String> {
        if seen.verdict != self.verdict {
            let (expected, found) = (self.verdict.as_str(), seen.verdict.as_str());
            let colon = if seen.message.is_empty() { "" } else { ": " };
            return vec![format!("expected {expected}, but it was {found}{colon}{}", seen.message)];
        }
        let mut found = Vec::from_iter(self.object_mismatch(seen));
        if let Some(part) = self.message.as_ref().filter(|_| !self.has_message(seen)) {
            found.push(format!("expected a message with {part:?}, but it was {:?}", seen.message));
        }
        if let Some(parts) = self.warnings.as_ref().filter(|_| !self.has_warnings(seen)) {
            found.push(format!(
                "expected the warnings {parts:?}, but they were {:?}",
                seen.warnings
            ));
        }
        if self.dropped != seen.dropped {
            found.push(format!(
                "the guard dropped the removal of {:?}, and `dropped` expects {:?}; \
                 `allowRemove` in the config permits a removal",
                seen.dropped, self.dropped
            ));
        }
        found
    }

    pub fn has_message(&self, seen: &Observed) -> bool {
        self.message.as_ref().is_some_and(|part| seen.message.contains(part))
    }

    pub fn has_warnings(&self, seen: &Observed) -> bool {
        self.warnings.as_ref().is_some_and(|parts| {
            parts.len() == seen.warnings.len()
                && parts.iter().zip(&seen.warnings).all(|(part, warning)| warning.contains(part))
        })
    }

    pub fn object_mismatch(&self, seen: &Observed) -> Option<String> {
        let expected = match (&self.object, &self.changes) {
            (Some(object), _) => object.clone(),
            (None, changes) => match changes::apply(seen.before.clone(), changes.as_ref()?) {
                Ok(object) => object,
                Err(path) => {
                    return Some(format!(
                        "`changes` has {path}, which the object has no place for"
                    ));
                }
            },
        };
        (expected != seen.after).then(|| {
            format!(
                "the object differs (- expected, + actual):\n{}",
                diff::unified(&expected, &seen.after)
            )
        })
    }
}
