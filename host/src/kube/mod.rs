//! Access to the API server: one client, and the helpers that everything else goes through.
//!
//! The kube crate supplies the credentials and the typed calls in [`api`]. Other
//! people's objects are read with [`Reader`] instead: kube's typed requests and its watcher stop at
//! 128 levels of nesting, bound no sizes, and do not tell when a broken watch is open again.

pub(crate) mod api;
mod client;
mod clock;
mod collection;
mod discovery;
mod inventory;
mod reader;
mod schema_cache;
mod schemas;
mod transport;
mod version;
mod watch;

pub use client::{ConnectError, connect, connect_as_kubectl};
pub(crate) use clock::ServerClock;
pub(crate) use collection::{Collection, Scope};
pub use inventory::{Inventory, Listable, Unlisted};
pub(crate) use reader::{ApiError, Reader, in_time};
pub use schemas::Schemas;
pub(crate) use watch::Change;
