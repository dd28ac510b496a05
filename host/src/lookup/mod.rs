//! What a plugin may read beyond its request: Kubernetes objects, users' rights, and images.
//!
//! [`Lookups`] is where answers come from, and an [`Access`] is one plugin's view of it. Each grant
//! becomes one or more watched resources, shared between plugins: a cache of exactly what was
//! granted, filled by a watch or from files.

mod access;
mod access_reviews;
mod cache;
mod cluster;
mod error;
mod files;
mod granted;
mod images;
mod index;
mod metrics;
mod namespace_reader;
mod namespaces;
mod needs;
mod owners;
mod platforms;
mod rbac;
mod scopes;
mod single_flight;
mod sources;
mod status;
mod store;
#[cfg(test)]
mod tests;
mod watched;

pub use self::owners::Owners;
pub use access::Access;
pub use error::Error;
pub use namespaces::Namespaces;
pub use needs::Unmet;
pub use rbac::rbac_rules;
pub use sources::Lookups;
pub use status::{GrantState, GrantStatus};
pub use wadmit_core::lookup::{Answer, Miss};
