//! Integration tests.

pub mod support;

mod bundled;
mod chart;
mod control_plane;
mod demo;
mod doctor;
mod lockout;
mod lookup;
mod manifests;
mod operations;
mod promise;
mod sandbox;
mod lookup;
mod control_plane;
mod sdk;
mod offline;
mod sandbox;
mod serve;
