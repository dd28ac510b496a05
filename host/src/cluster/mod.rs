//! What the host does in a cluster besides answering it: certificates and registration.

pub mod doctor;
pub(crate) mod lockout;
pub mod manifests;
