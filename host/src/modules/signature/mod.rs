//! cosign's signatures of a manifest, in both of its formats. Checking one needs no network.

mod find;
mod format;
mod provider;
mod trust;

pub(crate) use find::find;
pub(super) use format::Signature;
pub use trust::{Refusal, TrustError};
pub(crate) use trust::{Root, Trust};
