//! The offline commands, with a cluster, kubectl or a compiler.

mod audit;
mod build;
mod check;
mod go;
mod run;
mod tutorial;
mod yaml;

use crate::support::parrot::*;
