//! What the host does in a cluster besides answering it: certificates and registration.

mod certificate;
mod last_good;
pub(crate) mod lockout;
pub mod manifests;
mod member;
mod options;
mod readiness;
mod registration;
pub mod reload;
mod replicas;
mod status;

pub use certificate::{Identity, Pem, PemError};
pub use last_good::LastGood;
pub use member::{Local, Member, View};
pub use options::{Options, Publish, Timings};
pub use registration::{Broken, break_glass};
use wadmit_core::digest::sha256 as digest;
