//! The one transport to OCI registries: references, allowed hosts, authentication and redirects,
//! and fetches that are bounded in size and verified. Callers bound the time, and do the caching.
//!
//! The oci-client crate is not used, because it follows any redirect, sends the login to any token
//! realm and reads bodies of any size, with no setting for any of them.

mod client;
mod error;
mod hosts;
mod login;
mod manifest;
mod reference;
mod session;

pub use client::{CaError, Client, check_ca, read_ca};
pub use error::RegistryError;
pub use hosts::canonical_host;
pub use login::login;
pub use manifest::{Manifest, Platform};
pub use reference::{InvalidReference, Reference};
pub use session::Session;
