//! A pod's volumes.

use crate::guard::check::rule::Rules;

pub const SPEC: Rules = &[];
