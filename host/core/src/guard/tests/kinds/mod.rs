//! The rules of the built-in kinds. The differential test holds them to a real API server.

mod apps;
mod batch;
mod config;
mod containers;
mod metadata;
mod network;
mod pod_updates;
mod pods;
mod scheduling;
mod volumes;
