//! Serving certificates: making them, sharing them through a Secret, and changing CA without a gap.

mod backup;
mod handover;
pub(super) mod identity;
mod issue;
mod rotation;
mod secret;
pub(super) mod stored;
mod text;
mod trust;

pub use handover::{Candidate, Handover};
pub use identity::{Ca, Identity};
pub(super) use secret::SharedCertificate;
pub use text::{Pem, PemError};
pub(super) use trust::Trust;
