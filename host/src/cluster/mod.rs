//! What the host does in a cluster besides answering it: certificates and registration.

mod api;
mod certificate;
pub mod doctor;
mod last_good;
pub(crate) mod lockout;
pub mod manifests;
mod member;
mod options;
mod readiness;
mod registration;
mod replicas;
mod status;

pub use certificate::{Ca, Handover, Identity, Offer, Pem, PemError};
pub use last_good::LastGood;
pub use member::{Local, Member, Registered, View};
pub use options::{Options, Publish, Timings};
pub use registration::{Broken, break_glass};
pub use replicas::Route;

use crate::crypto::sha256 as digest;
