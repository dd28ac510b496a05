//! ConfigMaps and Secrets.

use crate::guard::check::rule::Rules;

pub const CONFIG_MAP: Rules = &[];
pub const SECRET: Rules = &[];
