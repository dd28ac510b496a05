//! The lack of a decision.

/// The kind of a failure: all that a client or a metric is told about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Trap,
    Timeout,
    Memory,
    Stack,
    Answer,
    Error,
    LogFlood,
    BadPatch,
    Removal,
    Overload,
    NotLoaded,
}

impl Cause {
    pub const ALL: [Self; 11] = [
        Self::Trap,
        Self::Timeout,
        Self::Memory,
        Self::Stack,
        Self::Answer,
        Self::Error,
        Self::LogFlood,
        Self::BadPatch,
        Self::Removal,
        Self::Overload,
        Self::NotLoaded,
    ];

    /// The name in metrics, logs and audit annotations.
    pub fn as_str(self) -> &'static str {
        self.words().0
    }

    /// What the plugin did, to follow "it".
    pub fn describe(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Trap => ("trap", "trapped or panicked"),
            Self::Timeout => ("timeout", "ran out of time"),
            Self::Memory => ("memory", "went past its memory limit"),
            Self::Stack => ("stack", "overflowed its stack"),
            Self::Answer => ("bad_answer", "gave no valid answer"),
            Self::Error => ("error", "reported an error"),
            Self::LogFlood => ("log_flood", "logged too much"),
            Self::BadPatch => ("bad_patch", "wrote a patch that Kubernetes would refuse"),
            Self::Removal => ("removal", "tried to remove what allowRemove does not cover"),
            Self::Overload => {
                ("overload", "had too many calls waiting, or no memory was left for it")
            }
            Self::NotLoaded => ("not_loaded", "did not load"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub cause: Cause,
    /// The host's own description, which holds no object values.
    pub detail: String,
    /// The plugin's own words, such as a panic's message. They may hold anything it has read.
    pub guest_text: Option<String>,
    /// What to change in the config. The client is told too, so it holds paths and no values.
    pub advice: Option<String>,
}

impl Failure {
    pub fn new(cause: Cause, detail: impl Into<String>) -> Self {
        Self { cause, detail: detail.into(), guest_text: None, advice: None }
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.detail)?;
        self.guest_text.iter().try_for_each(|text| write!(f, ": {text}"))?;
        self.advice.iter().try_for_each(|advice| write!(f, "; {advice}"))
    }
}

impl std::error::Error for Failure {}
