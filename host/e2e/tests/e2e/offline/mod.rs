//! The offline commands, with a cluster, kubectl or a compiler.

mod audit;
mod build;
mod check;
mod go;
pub mod reports;
mod run;
mod tutorial;
mod workloads;
mod yaml;

use crate::support::parrot::*;
