//! Why a module could not be pulled or pushed.

use wadmit_core::lookup::LookupError;
use wadmit_memory::Exhausted;
use wadmit_sandbox::LoadError;

use super::signature::{Refusal, TrustError};
use crate::{
    kube::api,
    registry::{CaError, RegistryError},
};

#[derive(Debug, thiserror::Error)]
pub enum PullError {
    #[error(transparent)]
    Registry(#[from] RegistryError),
    #[error(transparent)]
    Ca(#[from] CaError),
    #[error("cannot log in: {}", .0.message)]
    Secret(LookupError),
    #[error(transparent)]
    Trust(#[from] TrustError),
    #[error(transparent)]
    Signature(#[from] Refusal),
    #[error("it holds no module: {0}")]
    NoModule(&'static str),
    #[error("there is no memory for it: {0}")]
    NoMemory(Exhausted),
    #[error("cannot agree with the other replicas on what its tag means: {0}")]
    Tags(#[from] api::Error),
    #[error(transparent)]
    Module(#[from] LoadError),
}

impl From<PullError> for LoadError {
    fn from(error: PullError) -> Self {
        let may_pass = match &error {
            PullError::NoMemory(cause) | PullError::Registry(RegistryError::NoMemory(cause)) => {
                *cause == Exhausted::Busy
            }
            PullError::Registry(error) => error.is_outage(),
            PullError::Secret(_) | PullError::Tags(_) => true,
            _ => false,
        };
        Self::Fetch { cause: error.to_string(), may_pass }
    }
}
