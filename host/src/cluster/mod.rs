//! What the host does in a cluster besides answering it: certificates and registration.

mod lockout;
pub mod manifests;
