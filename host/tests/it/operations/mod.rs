//! Running with no restarts and no cluster: flags and hot reload.

mod flags;
mod last_good;
mod loading;
mod reload;
mod reload_tls;
mod settings_files;
mod transition;

use crate::support::stamping::*;
