//! Integration tests.

pub mod support;

mod bundled;
mod chart;
mod control_plane;
mod demo;
mod doctor;
mod guard;
mod kubewarden;
mod lockout;
mod lookup;
mod manifests;
mod offline;
mod operations;
mod project;
mod promise;
mod sandbox;
mod sdk;
mod serve;
mod tools;
