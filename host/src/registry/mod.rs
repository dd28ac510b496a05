//! The one transport to OCI registries: references, allowed hosts, authentication and redirects,
//! pushes, and fetches that are bounded in size and verified. Callers bound the whole time, and cache.
//!
//! The oci-client crate is not used, because it follows any redirect, sends the login to any token
//! realm and reads bodies of any size, with no setting for any of them.

mod auth;
mod client;
mod error;
mod hosts;
mod login;
mod manifest;
mod reference;
mod session;

pub use client::{CaError, Client, DOCUMENT_BYTES, check_ca, read_ca};
pub use error::RegistryError;
pub use login::{Login, docker_login, login};
pub use manifest::{Descriptor, IndexEntry, MEDIA_TYPES, Manifest, Platform, digest_of};
pub use reference::{InvalidReference, Reference};
pub use session::Session;
