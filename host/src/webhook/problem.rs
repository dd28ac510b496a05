//! What is found wrong while a config is loaded.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// A plugin did not load.
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub severity: Severity,
    /// `file:line`.
    pub place: String,
    pub message: String,
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.place, self.message)
    }
}

impl Problem {
    pub fn log(&self) {
        match self.severity {
            Severity::Error => tracing::error!(problem = self.to_string(), "plugin did not load"),
            Severity::Warning => tracing::warn!(problem = self.to_string(), "config warning"),
        }
    }
}
