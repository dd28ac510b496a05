//! Why a module does not become a guest.

use wadmit_core::{failure::Failure, limits::MODULE_BYTES};

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("cannot read the module: {0}")]
    Read(#[from] std::io::Error),
    #[error("cannot decompress the module; is the file complete? {0}")]
    Gzip(std::io::Error),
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
}

impl LoadError {
    pub(crate) fn invalid(error: impl std::fmt::Display) -> Self {
        Self::Invalid(format!("{error:#}"))
    }
}
