//! Why a source of lookups, or a grant, cannot be used.

use crate::registry::CaError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Objects(String),
    #[error(
        "a grant of secrets must name its namespaces: {{resource: secrets, namespaces: [...]}}"
    )]
    SecretsEverywhere,
    #[error(transparent)]
    CaFile(#[from] CaError),
}
