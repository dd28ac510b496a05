//! The two ports: reviews over TLS, and probes and metrics over plain HTTP.

mod admin;
mod admission;
mod body;
mod connections;
mod error;
mod listener;
mod memory_metrics;
mod state;

pub use listener::{Listener, Serving, most_waiting_calls, reserve_files};
pub use state::{ServerState, Tls};
