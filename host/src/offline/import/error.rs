//! Why policies cannot be imported.

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("found no policies; give a policies.yml or manifests of policies")]
    NoPolicies,
    #[error("found no constraints; give them together with their ConstraintTemplates")]
    NoConstraints,
    /// Every problem, each with its place.
    #[error("{}", .0.join("\n"))]
    Invalid(Vec<String>),
}

/// Why one policy cannot be converted.
#[derive(Clone)]
pub(super) enum PolicyError {
    /// The engine that it comes from would not take it either.
    Invalid(String),
    Unsupported(String),
}
