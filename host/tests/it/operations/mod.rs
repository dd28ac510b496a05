//! Running with no restarts and no cluster: flags and hot reload.

mod flags;
mod reload;
mod reload_tls;

use crate::support::stamping::*;
