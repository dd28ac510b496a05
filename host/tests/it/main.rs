//! Integration tests.

pub mod support;

mod chart;
mod control_plane;
mod sandbox;
mod demo;
mod doctor;
mod lockout;
mod manifests;
mod promise;
mod serve;
