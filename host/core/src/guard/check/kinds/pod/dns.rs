//! A pod's names and name resolution.

use crate::guard::check::rule::Rules;

pub const SPEC: Rules = &[];
