//! Why a patch is a plugin failure.

use std::fmt::Display;

/// Keys can be megabytes long, and this text goes into a log line.
const SHOWN_PATH_CHARS: usize = 256;

/// A patch that cannot be sent. The text gives the rule and the path, never a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text}")]
pub struct BadPatch {
    text: String,
    /// Whether the patch applies, and it is the result that breaks a rule of Kubernetes.
    pub is_invalid_result: bool,
    /// If it is only the guard's keeping a field that made the object invalid, the pointers that
    /// `allowRemove` lacks.
    pub needs_removal: Vec<String>,
}

impl BadPatch {
    pub(super) fn new(rule: impl Into<String>) -> Self {
        Self { text: rule.into(), is_invalid_result: false, needs_removal: Vec::new() }
    }

    pub(super) fn at(pointer: &str, rule: impl Display) -> Self {
        let mut chars = pointer.chars();
        let shown: String = chars.by_ref().take(SHOWN_PATH_CHARS).collect();
        let more = if chars.next().is_some() { "..." } else { "" };
        let shown = if shown.is_empty() { "the object" } else { &shown };
        Self::new(format!("{}{more}: {rule}", shown.escape_debug()))
    }

    pub(super) fn invalid(pointer: &str, rule: impl Display) -> Self {
        Self { is_invalid_result: true, ..Self::at(pointer, rule) }
    }

    pub(super) fn over(what: &str, limit: usize, unit: &str) -> Self {
        Self::new(format!("{what} would exceed the limit of {limit} {unit}"))
    }

    pub(super) fn in_operation(self, index: usize) -> Self {
        Self::new(format!("operation {index}: {self}"))
    }
}
