//! The three answers to whether a webhook matches a request.

#[derive(Debug, PartialEq, Eq)]
pub enum Match {
    Yes,
    No(Mismatch),
    /// Nothing that is known rules it out, and these would settle it.
    Maybe(Vec<Unknown>),
}

/// The first test that a request failed.
#[derive(Debug, PartialEq, Eq)]
pub enum Mismatch {
    /// The API server calls no webhook for these, so that a broken one can always be removed.
    AdmissionRegistration,
    Rules,
    /// With the namespace's name.
    NamespaceSelector(String),
    ObjectSelector,
    /// With the condition's name.
    Condition(String),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Unknown {
    /// Whether the resource converts to the version that a rule names.
    Conversion,
    /// With the namespace's name.
    NamespaceLabels(String),
    ObjectLabels,
    /// A condition reads a key that is not there, which is an error in CEL.
    MissingKey {
        condition: String,
        key: String,
    },
    /// The condition of this name is invalid, or needs what only Kubernetes has, such as `authorizer`.
    Condition(String),
}

impl Match {
    /// Both must match. `next` is not evaluated after a mismatch.
    pub fn and(self, next: impl FnOnce() -> Self) -> Self {
        if matches!(self, Self::No(_)) {
            return self;
        }
        match (self, next()) {
            (Self::Maybe(first), Self::Maybe(second)) => {
                Self::Maybe(first.into_iter().chain(second).collect())
            }
            (first, Self::Yes) => first,
            (_, second) => second,
        }
    }
}

impl From<Unknown> for Match {
    fn from(unknown: Unknown) -> Self {
        Self::Maybe(vec![unknown])
    }
}
