//! cosign's signatures of a manifest, in both of its formats. Checking one needs no network.

mod find;
mod format;
mod provider;
mod trust;

pub(super) use find::find;
pub(super) use format::Signature;
pub(super) use trust::Trust;
pub use trust::{Refusal, TrustError};
