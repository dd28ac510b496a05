//! Why policies cannot be imported.

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("found no policies; give a policies.yml or manifests of policies")]
    NoPolicies,
    /// Every problem, each with its place.
    #[error("{}", .0.join("\n"))]
    Invalid(Vec<String>),
}

/// Why one policy cannot be converted.
pub(super) enum PolicyError {
    /// Kubewarden would not take it either.
    Invalid(String),
    Unsupported(String),
}
