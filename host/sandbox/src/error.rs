//! Why a module does not become a guest.

use std::{fmt::Display, io, sync::Arc};

use wadmit_core::{failure::Failure, limits::MODULE_BYTES};

#[derive(Clone, Debug, thiserror::Error)]
pub enum LoadError {
    #[error("cannot read the module: {0}")]
    Read(Arc<io::Error>),
    /// The caller could not get the module's bytes, or would not trust them. It `may_pass` if the
    /// cause is an outage or a busy host.
    #[error("{cause}")]
    Fetch { cause: String, may_pass: bool },
    #[error("cannot decompress the module; is the file complete? {0}")]
    Gzip(Arc<io::Error>),
    #[error("the module is larger than {MODULE_BYTES} bytes")]
    TooLarge,
    #[error("the module's sha256 is {found}, but the config asks for {wanted}")]
    Digest { wanted: String, found: String },
    #[error("not a WebAssembly module: {0}")]
    NotWasm(&'static str),
    #[error("invalid WebAssembly; is the file complete? {0}")]
    Invalid(String),
    #[error("{0}")]
    Unsupported(String),
    #[error("the module failed as it started ({cause}): {0}", cause = .0.cause.as_str())]
    Initialize(Failure),
    #[error("the plugin rejects its settings: {0}")]
    Settings(String),
    #[error("cannot read {}: {why}", file.display())]
    SettingsFile { file: std::path::PathBuf, why: String },
    /// No fault of the module's, so it is worth compiling again.
    #[error("cannot load the module for now: {0}")]
    Unavailable(String),
    #[error("the host panicked while loading the module")]
    Panicked,
}

impl From<io::Error> for LoadError {
    fn from(error: io::Error) -> Self {
        Self::Read(error.into())
    }
}

impl LoadError {
    pub(crate) fn invalid(error: impl Display) -> Self {
        Self::Invalid(format!("{error:#}"))
    }

    pub(crate) fn unfit(what: impl Display) -> Self {
        Self::Unsupported(format!("the module does not fit the ABI: {what:#}"))
    }

    pub(crate) fn no_memory() -> Self {
        Self::unfit("`memory` is not a memory")
    }

    pub(crate) fn unavailable(error: impl Display) -> Self {
        Self::Unavailable(format!("{error:#}"))
    }
}
