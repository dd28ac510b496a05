//! The client side of TLS, for the API server and registries. It takes the certificates that Go's
//! clients take and rustls alone does not, since users try theirs with kubectl and docker.

mod advice;
mod identity;
mod verifier;

pub use advice::advice;
pub use identity::{IdentityError, client_identity};
pub use verifier::Verifier;
