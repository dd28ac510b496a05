//! Write Kubernetes admission plugins for wadmit.
//!
//! A plugin is a settings type, one function and one macro:
//!
//! ```
//! use wadmit_sdk::{Request, Result, allow};
//!
//! #[derive(serde::Deserialize)]
//! struct Settings {
//!     team: String,
//! }
//!
//! fn admit(request: &Request, settings: &Settings) -> Result {
//!     request.object().labels().get("team").set(&settings.team)?;
//!     allow()
//! }
//!
//! wadmit_sdk::plugin!(admit);
//! ```
//!
//! | To | See |
//! |---|---|
//! | Learn who asks for what | [`Request`] |
//! | Read and edit the object | [`Field`] |
//! | Decide | [`allow`], [`deny`], [`Request::warn`] |
//! | Read the cluster or a registry | [`Lookup`], [`Query`], [`Needs`] |
//! | Handle Kubernetes' small languages | [`Image`], [`Quantity`], [`Selector`], [`Pattern`] |
//! | Test with `cargo test` | [`testing`] |

#![warn(missing_docs)]

#[cfg(target_arch = "wasm32")]
#[doc(hidden)]
pub mod abi;
mod error;
mod field;
#[cfg(any(test, all(target_arch = "wasm32", target_os = "unknown", feature = "allocator")))]
mod heap;
mod host;
mod image;
mod lookup;
mod needs;
mod pattern;
mod plugin;
mod pod;
mod quantity;
mod query;
mod request;
#[cfg(not(target_arch = "wasm32"))]
mod select;
mod selector;
mod settings;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
#[cfg(not(feature = "fuzzing"))]
mod text;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod text;
mod tree;
mod verdict;

#[cfg(feature = "k8s-openapi")]
pub use k8s_openapi;
pub use serde_json::{Value, json};

pub use crate::{
    error::Error,
    field::{Field, Key, Owner},
    host::Level,
    image::Image,
    lookup::{Lookup, LookupError, Miss},
    needs::Needs,
    pattern::Pattern,
    quantity::Quantity,
    query::Query,
    request::{Operation, Request},
    selector::Selector,
    settings::{NoSettings, or_default},
    verdict::{Result, Verdict, allow, deny, deny_with_code},
};

/// What the host shares with plugins, so that both read the same syntax. Not a public interface.
#[doc(hidden)]
pub mod __syntax {
    #[cfg(not(target_arch = "wasm32"))]
    pub use crate::select::{Cached, Condition, Fields, Pointer, QueryError, Scalar, Selection};
    pub use crate::{
        quantity::Notation,
        selector::{Operator, Requirement},
    };
}

#[cfg(doctest)]
#[doc = include_str!("manual.md")]
struct Manual;
