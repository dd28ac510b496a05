//! Why a source of lookups, or a grant, cannot be used.

use crate::{manifest_files::FileError, modules::signature::TrustError, registry::CaError};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{origin}: {cause}")]
    Object { origin: String, cause: String },
    #[error(
        "a grant of secrets must name its namespaces: {{resource: secrets, namespaces: [...]}}"
    )]
    SecretsEverywhere,
    #[error(transparent)]
    Pointer(#[from] wadmit_core::lookup::QueryError),
    #[error(transparent)]
    CaFile(#[from] CaError),
    #[error(transparent)]
    TrustedRoot(#[from] TrustError),
}
