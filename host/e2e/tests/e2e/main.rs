//! Tests that need a control plane, kubectl, Helm, Prometheus, a registry, Go or a cargo build.

pub mod support;

mod bundled;
mod chart;
mod demo;
mod dist;
mod explain;
mod guard;
mod kubewarden;
mod languages;
mod lockout;
mod lookup;
mod manifests;
mod modules;
mod offline;
mod operations;
mod promise;
mod rego;
mod tools;
